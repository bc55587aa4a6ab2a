import * as E from 'fp-ts/lib/Either.js'
import type { PendingAttempt, TargetCall } from '../../domain/delivery/call.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import { enrichedRecordsOf, failingFollowers, failuresOfEntries } from '../../domain/pipes/answers.js'
import { receivedRecordOf, sourceTypeOf, type PipeRecord } from '../../domain/pipes/records.js'
import {
  BATCH_BYTES_MAX,
  isSynchronous,
  StageRenderer,
  TRANSFORMED,
  type RenderedRecord,
  type Stage,
} from '../../domain/pipes/stage.js'
import { targetRowOf } from '../../domain/pipes/targets.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import type { AttemptResult, EnrichmentResult, Failure } from '../../domain/targets/attempt-result.js'
import { extraBytesOf } from '../../domain/targets/invocation.js'
import { Renderer } from '../../domain/targets/renderer.js'
import { writeResolved } from '../../domain/targets/resolved.js'
import type { CallControl } from '../delivery/effect-runner.js'
import type { PreparedRequest } from '../delivery/sender.js'
import type { ApiDestinationTarget, Send } from '../delivery/targets/api-destinations/api-destination-target.js'
import type { ServiceTargets } from '../delivery/targets/services/service-targets.js'
import type { BusEventLog } from '../runtime/bus-event-log.js'
import type { Context } from '../runtime/context.js'
import { memoize } from '../support/memoize.js'
import { Redactor } from './redactor.js'
import type { Poller } from './poller.js'

/** One batch's enrichment and target together may take this long. */
const EXECUTION_MS_MAX = 300_000
const GATEWAY_TIMEOUT_MS = 29_000

/** Masking the credential would change the data, and sending it would put it in the ledger. */
const QUOTES_CREDENTIAL: Failure = {
  code: 'CUSTOMER_VALIDATION',
  message:
    "The enrichment's answer quotes a credential of its connection, and the target is a bus of this ledger, which " +
    "would store it. Leave it out with the target's InputTemplate.",
}

interface Renderers {
  readonly records: StageRenderer
  readonly calls: Renderer
}

/** One record's part of a call. */
interface Entry extends RenderedRecord {
  /** The id by which the target can report it as failed. */
  readonly id: string
  readonly busEvent: BusEvent
  /** The whole request, if the stage is an API destination. */
  readonly send?: Send
}

export interface PreparedRecord extends PreparedRequest {
  /** It is rendered for the pipe's first stage. */
  readonly entry?: Entry
  readonly receiptHandle?: string
}

/** One run of a batch through the pipe. */
interface Execution {
  readonly subscription: Subscription
  readonly startedMs: number
  readonly control: CallControl
  readonly redactor: Redactor
}

/** What one call to a stage came to, with a result for each entry. */
interface StageCall {
  readonly results: readonly AttemptResult[]
  readonly body: Uint8Array
}

/** Makes a pipe's delivery attempts. One call takes a batch through the enrichment, if there is one, and the target. */
export class PipeSender {
  readonly #renderers = new WeakMap<Stage, Renderers>()
  /** The size of each enrichment's last answer for one record, for which the node's byte budget keeps room. */
  readonly #answerBytes = new WeakMap<Stage, number>()

  constructor(
    private readonly context: Context,
    private readonly busEvents: BusEventLog,
    private readonly apiDestinations: ApiDestinationTarget,
    private readonly services: ServiceTargets,
  ) {}

  async prepare(
    { subscription, delivery: { sequence, redrive } }: PendingAttempt,
    poller: Poller | undefined,
  ): Promise<PreparedRecord> {
    const { id: pipeId, roleArn } = subscription
    const { sourceArn, isStream, enrichment, target } = subscription.pipe!
    const busEvent = this.busEvents.cached(pipeId, sequence) ?? (await this.busEvents.load(pipeId, sequence))
    const held = poller?.held(busEvent)
    if (!held && !redrive) return { isReleased: true, bytes: 0, extraBytes: 0 }
    const { id } = busEvent.entry.sourceRecord!
    const arrivedMs = isStream ? busEvent.entry.sourceRecord!.arrivedMs : undefined
    const receiptHandle = held?.receiptHandle
    const stage = enrichment ?? target
    const { records } = this.#renderersOf(subscription, stage)
    const record = receivedRecordOf(busEvent, { sourceArn, roleArn }, receiptHandle)
    const rendered = records.render(record, this.context.clock.nowMs())
    if (E.isLeft(rendered)) return { failure: rendered.left, bytes: 0, extraBytes: 0, arrivedMs }
    const { payload, parameters } = rendered.right
    const entry = { id, busEvent, payload, parameters }
    return {
      entry: { ...entry, send: await this.#prepareCall(subscription, stage, entry) },
      receiptHandle,
      arrivedMs,
      bytes: payload.length,
      extraBytes: extraBytesOf(records.capabilities, parameters),
      // An answer is held as it came, as records, as the target's payloads, and as the copies that are recorded.
      keptBytes: busEvent.payload.length + payload.length + 5 * (this.#answerBytes.get(stage) ?? 0),
    }
  }

  async call(call: TargetCall<PreparedRecord>, control: CallControl): Promise<AttemptResult[] | undefined> {
    const { subscription, attempts, startedMs } = call
    const entries = attempts.flatMap(({ prepared }) => prepared.entry ?? [])
    const redactor = new Redactor(attempts.flatMap(({ prepared }) => prepared.receiptHandle || []))
    const execution = { subscription, startedMs, control, redactor }
    const { enrichment } = subscription.pipe!
    let results: AttemptResult[] | undefined = []
    if (entries.length > 0)
      results = await (enrichment ? this.#enrich(execution, enrichment, entries) : this.#deliver(execution, entries))
    if (!results) return undefined
    let taken = 0
    return failingFollowers(
      attempts.map(({ prepared: { failure } }) => (failure ? { failure } : results[taken++]!)),
      attempts.map(({ pending }) => pending.delivery.group),
    )
  }

  /** Calls the target of a pipe that has no enrichment. */
  async #deliver(execution: Execution, entries: readonly Entry[]) {
    const { target } = execution.subscription.pipe!
    const called = await this.#callStage(execution, target, entries, execution.control.isWanted)
    return (
      called &&
      this.#targetResults(execution.subscription, entries, called).map((result, index) =>
        execution.redactor.result({
          ...result,
          body: entries[index]!.payload,
          parameters: result.parameters ?? resolvedOf(target, entries[index]!),
        }),
      )
    )
  }

  /** Calls the enrichment, and then the target with what it answered. */
  async #enrich(execution: Execution, stage: Stage, entries: readonly Entry[]): Promise<AttemptResult[] | undefined> {
    const { subscription, startedMs, control, redactor } = execution
    const { sourceArn, target } = subscription.pipe!
    const { clock } = this.context
    const called = await this.#callStage(execution, stage, entries, control.isWanted)
    if (!called) return undefined
    const answered = called.results[0]!
    const { request, status, output } = answered
    this.#answerBytes.set(stage, Math.ceil((output?.bytes.length ?? 0) / entries.length))
    // The answer may quote the enrichment's credentials, and so may whatever is made of it.
    redactor.addMask(output?.mask)
    const records = enrichedRecordsOf(answered, sourceTypeOf(sourceArn)!, targetRowOf(target.arn).batchSizeMax)
    let enrichment: EnrichmentResult = {
      request,
      status,
      durationMs: clock.nowMs() - startedMs,
      body: request && redactor.bytes(called.body),
      parameters: redactor.bytes(answered.parameters ?? resolvedOf(stage, entries[0]!)),
      answer: redactor.bytes(output?.bytes),
      recordCount: E.isRight(records) ? records.right.length : undefined,
    }
    const forAll = (failure?: Failure) =>
      Array<AttemptResult>(entries.length).fill(redactor.result({ failure, enrichment }))
    if (E.isLeft(records)) return forAll(records.left)
    if (records.right.length === 0) return forAll()
    const enriched = this.#renderEnriched(subscription, entries, records.right)
    if (E.isLeft(enriched)) return forAll(enriched.left)

    // A batch that has been enriched is finished even if the pipe is stopped or changed meanwhile.
    for (;;) {
      const send = await this.#prepareCall(subscription, target, enriched.right[0]!)
      const turnMs = await control.takeTurn()
      if (turnMs === undefined) return undefined
      enrichment = { ...enrichment, waitMs: turnMs - startedMs - enrichment.durationMs || undefined }
      const sent = send ? [{ ...enriched.right[0]!, send }] : enriched.right
      const delivered = await this.#callStage(execution, target, sent, () => true)
      // An API destination that changed during the wait needs a new request.
      if (!delivered && send) continue
      if (!delivered) return undefined
      const shared = { enrichment, body: delivered.body, bytes: Math.ceil(delivered.body.length / entries.length) }
      const results = this.#targetResults(subscription, sent, delivered).map((result, index) => ({
        ...result,
        ...shared,
        parameters: result.parameters ?? resolvedOf(target, sent[index]!),
      }))
      return traced(entries, sent, results).map((result) => redactor.result(result))
    }
  }

  /** Renders what an enrichment answered. A record that no longer has its source's id is given one that no source has. */
  #renderEnriched(subscription: Subscription, sources: readonly Entry[], records: readonly PipeRecord[]) {
    const renderer = this.#renderersOf(subscription, subscription.pipe!.target).records
    const byId = new Map(sources.map((source) => [source.id, source]))
    const nowMs = this.context.clock.nowMs()
    return E.traverseArrayWithIndex((index, record: PipeRecord) => {
      const source = sources.length === 1 ? sources[0] : byId.get(record.id ?? '')
      const origin = { id: source?.id ?? `#${index}`, busEvent: (source ?? sources[0]!).busEvent }
      return E.map((rendered: RenderedRecord): Entry => ({ ...rendered, ...origin }))(renderer.render(record, nowMs))
    })(records)
  }

  #targetResults(subscription: Subscription, entries: readonly Entry[], { results }: StageCall): AttemptResult[] {
    const { records } = this.#renderersOf(subscription, subscription.pipe!.target)
    const failures = failuresOfEntries(
      records,
      entries.map(({ id }) => id),
      results,
    )
    return results.map((result, index) => ({ ...result, failure: failures[index] }))
  }

  /** Does the slow work before a call is due. For an API destination, it gives the whole request. */
  async #prepareCall(
    subscription: Subscription,
    stage: Stage,
    { id, payload, parameters }: Entry,
  ): Promise<Send | undefined> {
    const deliveryRef = { subscriberArn: subscription.arn, targetArn: stage.arn, eventIds: [id] }
    if (!this.#renderersOf(subscription, stage).calls.plansRequest) return void (await this.services.load(deliveryRef))
    // What paths found is a record's content, so it is kept among the payloads, and the request shows the paths.
    const recordedAs = parameters === stage.parameters ? undefined : stage.parameters.HttpParameters
    const outputBytesMax = stage === subscription.pipe!.enrichment ? BATCH_BYTES_MAX : undefined
    return this.apiDestinations.prepare(deliveryRef, parameters.HttpParameters, payload, { recordedAs, outputBytesMax })
  }

  /** Resolves with `undefined` if no call was made after all. */
  async #callStage(
    { subscription, startedMs, redactor }: Execution,
    stage: Stage,
    entries: readonly Entry[],
    isWanted: () => boolean,
  ): Promise<StageCall | undefined> {
    const { send, payload } = entries[0]!
    if (send) return send().then((result) => result && { results: [result], body: payload })
    const { calls } = this.#renderersOf(subscription, stage)
    const nowMs = this.context.clock.nowMs()
    // A function gets a list even if the batch size is 1, and a target names failed records by their sources' ids.
    const config = { ...subscription, targetArn: stage.arn, batching: { MaxBatchSize: Infinity } }
    // A bus of this ledger stores what it is sent.
    const isStored = this.services.isForwarded({ subscriberArn: subscription.arn, targetArn: stage.arn })
    if (isStored && entries.some((entry) => redactor.quotesCredential(entry.payload)))
      return { results: entries.map(() => ({ failure: QUOTES_CREDENTIAL })), body: payload }
    const events = entries.map(({ id, busEvent, payload, parameters }) => ({
      payload: isStored ? redactor.withoutHandles(payload) : payload,
      parameters,
      busEvent,
      entryId: id,
    }))
    const rendered = calls.renderCall(config, events, [])
    if (E.isLeft(rendered)) return { results: entries.map(() => ({ failure: rendered.left })), body: payload }
    const isAwaited = isSynchronous(stage)
    const isEnrichment = stage === subscription.pipe!.enrichment
    const usualMs = calls.capabilities.type === 'api-gateway' ? GATEWAY_TIMEOUT_MS : rendered.right.invocation.timeoutMs
    const invocation = {
      ...rendered.right.invocation,
      timeoutMs: Math.max(1, Math.min(startedMs + EXECUTION_MS_MAX - nowMs, isAwaited ? Infinity : usualMs)),
      outputBytesMax: isAwaited || isEnrichment ? BATCH_BYTES_MAX : undefined,
      isEnrichment,
    }
    const results = await this.services.callRendered({ ...rendered.right, invocation }, subscription, events, isWanted)
    return results && { results, body: invocation.body }
  }

  #renderersOf({ arn, pipe }: Subscription, stage: Stage): Renderers {
    return memoize(this.#renderers, stage, () => ({
      records: new StageRenderer(stage, arn, pipe!),
      calls: new Renderer(stage.arn, TRANSFORMED, this.services.isRouted({ subscriberArn: arn, targetArn: stage.arn })),
    }))
  }
}

/** Returns the parameters as they are recorded, if paths resolved them. A bus's are in its event. */
const resolvedOf = (stage: Stage, { parameters }: Entry): Uint8Array | undefined =>
  parameters === stage.parameters || Object.keys(parameters).length === 0 ? undefined : writeResolved({ parameters })

/** Gives each source record the result of what was made of it. A failure that names no source record fails them all. */
const traced = (
  sources: readonly Entry[],
  sent: readonly Entry[],
  results: readonly AttemptResult[],
): AttemptResult[] => {
  const ids = new Set(sources.map(({ id }) => id))
  const byId = new Map<string, AttemptResult>()
  for (const [index, { id }] of sent.entries()) if (!byId.get(id)?.failure) byId.set(id, results[index]!)
  const untraced = [...byId].find(([id, { failure }]) => failure && !ids.has(id))?.[1]
  // A record that the enrichment left out succeeds if the target took any other.
  const usual = results.find(({ failure }) => !failure) ?? results[0]!
  return sources.map(({ id }) => (byId.get(id)?.failure ? byId.get(id) : (untraced ?? byId.get(id))) ?? usual)
}
