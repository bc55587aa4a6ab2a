// A pipe has one or two stages: its enrichment, if any, and its target. Each applies its template and its dynamic
// parameters to one record at a time. The `Renderer` then makes a call of the results, as it does for any subscription.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn, parseResourceArn } from '../aws/arn.js'
import { readTime } from '../support/iso-time.js'
import { readJson } from '../support/json/document.js'
import type { Failure } from '../targets/attempt-result.js'
import { shortened } from '../targets/http/mask.js'
import { logTimeMsOf } from '../targets/log-event.js'
import type { TargetParameters } from '../targets/parameter-blocks.js'
import { capabilitiesOf, type TargetCapabilities } from '../targets/target-types.js'
import { compileDynamicParameters, type DynamicParameters } from '../targets/transform/dynamic-parameters.js'
import { PathSubject } from '../targets/transform/path.js'
import type { PipeRecord } from './records.js'
import { compileInputTemplate, type TemplateInput } from './templates.js'

/** The most that a batch of records, or an enrichment's answer, may come to. */
export const BATCH_BYTES_MAX = 6 * 1024 * 1024

/** A stage has done the transforming, so the `Renderer` is left only to make the call. */
export const TRANSFORMED = { transformer: { Type: 'JSONATA' }, parameters: {} } as const

export interface Stage {
  readonly arn: string
  readonly template?: string
  /** These are in the form that the targets' adapters take, except that a bus's go into each event. */
  readonly parameters: TargetParameters & {
    readonly EventBridgeEventBusParameters?: {
      readonly Source?: string
      readonly DetailType?: string
      readonly Resources?: readonly string[]
      readonly Time?: string
    }
  }
}

/** What a pipe's subscription has that others do not. */
export interface PipeFlow {
  readonly sourceArn: string
  /** A stream's batch holds records of one shard, and is retried as it is. */
  readonly isStream: boolean
  readonly batchBytesMax: number
  readonly enrichment?: Stage
  readonly target: Stage
}

/** What a stage made of one record. */
export interface RenderedRecord {
  readonly payload: Uint8Array
  readonly parameters: TargetParameters
}

/** Whether the stage is a function or a state machine whose answer is waited for. */
export const isSynchronous = ({ parameters }: Stage): boolean =>
  (parameters.LambdaParameters ?? parameters.StepFunctionsParameters)?.InvocationType === 'REQUEST_RESPONSE'

const untransformable = (reason: string): E.Either<Failure, never> =>
  E.left({ code: 'INPUT_TRANSFORMATION_FAILURE', message: shortened(`No request was sent: ${reason}.`) })

export class StageRenderer {
  readonly capabilities: TargetCapabilities
  readonly #fill: ReturnType<typeof compileInputTemplate> | undefined
  readonly #resolve: DynamicParameters<Stage['parameters']> | undefined
  readonly #arns: TemplateInput['arns']

  constructor(
    readonly stage: Stage,
    pipeArn: string,
    { sourceArn, enrichment, target }: PipeFlow,
  ) {
    this.capabilities = capabilitiesOf(stage.arn)
    this.#fill = stage.template === undefined ? undefined : compileInputTemplate(stage.template)
    this.#resolve = compileDynamicParameters(stage.parameters)
    this.#arns = { pipe: pipeArn, source: sourceArn, enrichment: enrichment?.arn, target: target.arn }
  }

  render(record: PipeRecord, nowMs: number): E.Either<Failure, RenderedRecord> {
    const subject = new PathSubject(record.parsedJson)
    const resolved = this.#resolve?.(subject) ?? E.right(this.stage.parameters)
    if (E.isLeft(resolved)) return untransformable(resolved.left)
    const parameters = resolved.right
    const { Timestamp } = parameters.CloudWatchLogsParameters ?? {}
    if (Timestamp !== undefined && Number.isNaN(logTimeMsOf(Timestamp)))
      return untransformable('Timestamp is not a time')

    let { payload } = record
    if (this.#fill) {
      const filled = this.#fill({ record, subject, nowMs, arns: this.#arns })
      if (filled === undefined) return untransformable('the template made more than any target takes')
      payload = Buffer.from(filled)
    }
    if (this.capabilities.type === 'classic-bus') return this.#asEvent(payload, parameters)
    if (this.capabilities.takesJsonList && !readJson(payload))
      return untransformable('a function or a state machine takes only JSON')
    return E.right({ payload, parameters })
  }

  /** Puts the payload in an envelope, from which the bus's PutEvents entry is made. */
  #asEvent(payload: Uint8Array, parameters: Stage['parameters']): E.Either<Failure, RenderedRecord> {
    const detail = readJson(payload)?.text
    if (!detail?.trimStart().startsWith('{')) return untransformable("an event's detail must be a JSON object")
    const {
      Source: source = `Pipe ${parseResourceArn(this.#arns.pipe).name}`,
      DetailType = `Event from aws:${parseArn(this.#arns.source).service}`,
      Resources: resources,
      Time: time,
    } = parameters.EventBridgeEventBusParameters ?? {}
    if (time !== undefined && Number.isNaN(readTime(time))) return untransformable('Time is not a time')
    const head = JSON.stringify({ source, 'detail-type': DetailType, resources, time })
    return E.right({ payload: Buffer.from(`${head.slice(0, -1)},"detail":${detail}}`), parameters: {} })
  }
}
