// Renders a bus event for a rule's target. Nothing here is evaluated in a sandbox, and a payload is never stored, since
// the same event and settings always give the same one.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../aws/shape.js'
import type { BusEvent } from '../publishing/bus-event.js'
import { readJson } from '../support/json/document.js'
import type { Failure } from './attempt-result.js'
import { unsendable } from './http/failures.js'
import type { RenderedEvent } from './invocation.js'
import { logTimeMsOf } from './log-event.js'
import type { TargetParameters } from './parameter-blocks.js'
import type { TargetType } from './target-types.js'
import { compileDynamicParameters, type DynamicParameters } from './transform/dynamic-parameters.js'
import { compileInput, MatchedEvent, type RuleTransformer } from './transform/rule-input.js'
import { FILLED_LENGTH_MAX, isWellFormed } from './transform/template.js'

/** The message is AWS's own. */
const MALFORMED: Failure = { code: 'INVALID_JSON', message: 'Invalid input for target.' }

const TOO_LARGE: Failure = {
  code: 'REQUEST_TOO_LARGE',
  message: `The input template gave more than ${FILLED_LENGTH_MAX} characters.`,
}

const NO_LOG_EVENT = unsendable('the input for a log group must be {"timestamp": a time, "message": a string}')

/** An input setting for a log group gives the log event's two fields, and not its text alone. */
const asLogEvent = ({ busEvent, payload }: RenderedEvent): E.Either<Failure, RenderedEvent> => {
  const input = readJson(payload)?.value
  if (!isMap(input) || typeof input.message !== 'string') return E.left(NO_LOG_EVENT)
  const Timestamp = typeof input.timestamp === 'number' ? String(input.timestamp) : input.timestamp
  if (typeof Timestamp !== 'string' || Number.isNaN(logTimeMsOf(Timestamp))) return E.left(NO_LOG_EVENT)
  return E.right({
    busEvent,
    payload: Buffer.from(input.message),
    parameters: { CloudWatchLogsParameters: { Timestamp } },
  })
}

/** The part of the `Renderer` that serves a rule's target. It compiles the target's paths and template once. */
export class RuleRendering {
  readonly #input: ReturnType<typeof compileInput>
  readonly #resolve: DynamicParameters<TargetParameters> | undefined

  constructor(
    private readonly type: TargetType,
    private readonly transformer: RuleTransformer,
    private readonly parameters: TargetParameters,
  ) {
    this.#input = compileInput(transformer)
    this.#resolve = compileDynamicParameters(parameters)
  }

  /** Returns what the input setting gives, even if it is malformed. If that is too large, it returns the event. */
  payloadOf(busEvent: BusEvent): Uint8Array {
    const input = this.#input(new MatchedEvent(busEvent)) ?? busEvent.payload
    return typeof input === 'string' ? Buffer.from(input) : input
  }

  render(busEvent: BusEvent, uuid: () => string): E.Either<Failure, RenderedEvent> {
    const event = new MatchedEvent(busEvent)
    const input = this.#input(event)
    if (input === undefined) return E.left(TOO_LARGE)
    if (typeof input === 'string' && !isWellFormed(input)) return E.left(MALFORMED)
    const resolved = this.#resolve?.(event.envelope)
    if (resolved && E.isLeft(resolved)) return E.left(unsendable(resolved.left))
    const payload = typeof input === 'string' ? Buffer.from(input) : input
    const rendered = { busEvent, payload, parameters: this.#completed(resolved?.right ?? this.parameters, event, uuid) }
    return this.type === 'logs' && this.transformer.Type !== 'MATCHED_EVENT' ? asLogEvent(rendered) : E.right(rendered)
  }

  /** Adds the parameters that AWS sets by itself, and that no path could give. */
  #completed(parameters: TargetParameters, event: MatchedEvent, uuid: () => string): TargetParameters {
    if (this.type === 'step-functions') {
      const eventId = event.envelope.select(['id'])?.slice(1, -1) ?? event.busEvent.entry.id
      return { StepFunctionsParameters: { Name: `${eventId}_${uuid()}` } }
    }
    const { traceHeader } = event.busEvent.entry
    if (this.type !== 'sqs' || traceHeader === undefined) return parameters
    const MessageSystemAttributes = { AWSTraceHeader: { DataType: 'String', StringValue: traceHeader } }
    return { SqsParameters: { ...parameters.SqsParameters, MessageSystemAttributes } }
  }
}
