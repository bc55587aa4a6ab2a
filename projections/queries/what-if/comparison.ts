// Compares two sets of subscriptions over retained bus events, keeping only counts and a few examples. The events are
// read and parsed once, however many subscriptions there are.
import * as E from 'fp-ts/lib/Either.js'
import type { ErrorCode, Failure } from '../../../domain/targets/attempt-result.js'
import type { JsonDocument } from '../../../domain/support/json/document.js'
import type { Evidence } from '../on-aws/capture.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import { compileFilter, type CompiledFilter } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { type Subscription, isAddressedTo } from '../../../domain/delivery/subscription.js'
import { getsList } from '../../../domain/targets/invocation.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { readBusEvents, revisionsIn } from '../readers/bus-events.js'
import type { QueryContext } from '../context/query.js'
import type { Period } from '../context/period.js'
import { shownEvent, type ShownEvent } from '../search/shown-event.js'
import type { Difference } from './differences.js'
import { differencesBetween, previewerOf, sentOf, type Previewer, type RenderResult, type Target } from './rendering.js'
import { partialParserFor } from './partial-parse.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { FilterIndex } from '../../../domain/pattern/indexing/filter-index.js'

/** Evaluations that are requested together go to the evaluator in one batch, of at most this size. */
const BATCH_EVENTS_MAX = 512
const BATCH_BYTES_MAX = 4 * 1024 * 1024
const DIFFERENCES_MAX = 20

export interface Counts {
  readonly matchedBefore: number
  readonly matchedAfter: number
  readonly newlyMatched: number
  readonly noLongerMatched: number
  /** Events that both match, and that would be sent with another body or other target parameters. */
  readonly payloadChanged: number
  /** Events sent as the same JSON in other bytes. That matters only to a receiver that signs or hashes them. */
  readonly reformatted: number
  /** Events that would match, and fail before being sent. If the rendering is unchanged, only new matches are tried. */
  readonly transformFailures: number
  /** Those of `transformFailures` that fail under the current configuration too. */
  readonly alreadyFailing: number
  /** Events that fail before being sent under the current configuration, and would no longer. */
  readonly noLongerFailing: number
}

/** `targetId` says which of a rule's targets the example is of. A comparison of set-ups gives `targetArn`. */
export type Example = ShownEvent & { readonly targetId?: string; readonly targetArn?: string }

type Failing = Example & { readonly code: ErrorCode; readonly failure: string }

/** The earliest events of each kind. */
export interface Examples {
  readonly newlyMatched: readonly Example[]
  readonly noLongerMatched: readonly Example[]
  readonly payloadChanged: readonly (Example & {
    readonly differences: readonly Difference[]
    readonly hasMoreDifferences: boolean
  })[]
  readonly transformFailures: readonly Failing[]
  readonly noLongerFailing: readonly Failing[]
}

type Outcome = Exclude<keyof Counts, 'alreadyFailing'> | 'newlyFailing'

/** Counts the bus events that have each outcome. They must come in order, and one that is noted again counts once. */
export class Findings {
  readonly examples: { [Kind in keyof Examples]: Examples[Kind][number][] } = {
    newlyMatched: [],
    noLongerMatched: [],
    payloadChanged: [],
    transformFailures: [],
    noLongerFailing: [],
  }
  readonly #tallies = new Map<Outcome, { count: number; last: BusEvent }>()

  constructor(private readonly examplesMax: number) {}

  note(outcome: Outcome, busEvent: BusEvent, details?: () => object): void {
    const tally = this.#tallies.get(outcome)
    if (tally?.last === busEvent) return
    if (tally) [tally.count, tally.last] = [tally.count + 1, busEvent]
    else this.#tallies.set(outcome, { count: 1, last: busEvent })
    if (!details || (tally?.count ?? 1) > this.examplesMax) return
    const examples: Example[] = this.examples[outcome as keyof Examples]
    examples.push({ ...shownEvent(busEvent), ...details() })
  }

  get counts(): Counts {
    const countOf = (outcome: Outcome): number => this.#tallies.get(outcome)?.count ?? 0
    return {
      matchedBefore: countOf('matchedBefore'),
      matchedAfter: countOf('matchedAfter'),
      newlyMatched: countOf('newlyMatched'),
      noLongerMatched: countOf('noLongerMatched'),
      payloadChanged: countOf('payloadChanged'),
      reformatted: countOf('reformatted'),
      transformFailures: countOf('transformFailures'),
      alreadyFailing: countOf('transformFailures') - countOf('newlyFailing'),
      noLongerFailing: countOf('noLongerFailing'),
    }
  }
}

const firstOf = <A>(items: Iterable<A>, count: number): A[] => {
  const taken: A[] = []
  for (const item of items) if (taken.push(item) === count) break
  return taken
}

interface Candidate {
  readonly busEvent: BusEvent
  readonly deliveryType: DeliveryType
  readonly wasMatched: boolean
  readonly trial: Pick<Trial, 'current' | 'proposed' | 'note'>
}

interface Compared {
  readonly busEvent: BusEvent
  /** Absent for an event that is newly matched. */
  readonly before?: RenderResult
  readonly after: RenderResult
}

/**
 * Renders a bus event under both configurations. `$uuid()`, `$random()` and `$shuffle()` are replaced by repeatable
 * stand-ins, so that chance does not show as a difference.
 */
const compare = async ({ busEvent, deliveryType, wasMatched, trial }: Candidate): Promise<Compared> => {
  const [current, proposed] = [trial.current, trial.proposed!]
  if (!wasMatched || !current) return { busEvent, after: await proposed.render(busEvent, deliveryType) }
  const both = async (how: 'render' | 'renderWithoutRandomness') => {
    const [before, after] = await Promise.all([
      current[how](busEvent, deliveryType),
      proposed[how](busEvent, deliveryType),
    ])
    return { busEvent, before, after, fails: E.isLeft(before) || E.isLeft(after) }
  }
  const repeatable = await both('renderWithoutRandomness')
  if (!repeatable.fails || !(current.usesRandom || proposed.usesRandom)) return repeatable
  // A stand-in may have caused the failure, so the expressions are tried again as they were written.
  const asWritten = await both('render')
  if (!asWritten.fails) return asWritten
  // If an expression fails both ways, the failure as written is reported: the stand-ins shift the position it gives.
  const reported = (side: 'before' | 'after') =>
    E.isLeft(repeatable[side]) && E.isLeft(asWritten[side]) ? asWritten[side] : repeatable[side]
  return { busEvent, before: reported('before'), after: reported('after') }
}

/** Only a subscriber imported from AWS can have a filter that does not compile. */
const filtersOf = ({ arn, filters }: Subscription): Result<readonly CompiledFilter[]> => {
  const compiled = E.traverseArray(compileFilter)(filters)
  return E.isRight(compiled)
    ? compiled
    : refuse('InvalidState', `A filter of ${parseResourceArn(arn).name} cannot be tried here: ${compiled.left}`)
}

/** All that decides what a bus event is sent as. */
const renderingInputsOf = (subscription: Subscription) => [
  subscription.targetArn,
  subscription.transformer,
  subscription.parameters,
  subscription.pipe
    ? [subscription.pipe.enrichment, subscription.pipe.target, subscription.roleArn]
    : getsList(subscription),
]

export const rendersAlike = (before: Subscription | undefined, after: Subscription): boolean =>
  before !== undefined && sameJson(renderingInputsOf(before), renderingInputsOf(after))

/** One side of a pair. It is taken to be matching, so leave out a side that is not, such as a disabled rule's. */
export interface Side {
  /** Its rule's own scheduled events match it only if it has a `schedule`. */
  readonly subscription: Subscription & { readonly schedule?: string }
  /** Without one, events are only matched, as for a rule that has no targets. */
  readonly target?: Target
}

/** A subscription as it is and as it would be. One that would be added or removed has one side. */
export interface Pair {
  readonly before?: Side
  readonly after?: Side
}

export interface Comparison {
  readonly bus: ResourceEntry
  readonly period: Period
  readonly pairs: readonly Pair[]
  readonly examplesMax: number
  /** Events from before this time would be sent by a replay. */
  readonly replaysBeforeMs?: number
  readonly isLeftOut?: (busEvent: BusEvent) => boolean
}

export interface ComparisonResult {
  readonly events: number
  /** The events that have each outcome for any pair. */
  readonly all: Findings
  readonly byPair: readonly Findings[]
  /** Where the imported events were found. */
  readonly evidence: ReadonlySet<Evidence>
}

/** The state of one pair while it is compared. */
interface Trial {
  readonly current?: Previewer
  readonly proposed?: Previewer
  readonly sendsAlike: boolean
  readonly findings: Findings
  readonly note: Findings['note']
}

const trialOf = (context: QueryContext, { before, after }: Pair, all: Findings, examplesMax: number): Trial => {
  const [current, proposed] = [before, after].map(
    (side) => side?.target && previewerOf(context, side.subscription, side.target),
  )
  const findings = new Findings(examplesMax)
  const targetId = (after ?? before)?.subscription.owner.targetId || undefined
  return {
    current,
    proposed,
    sendsAlike: after !== undefined && rendersAlike(before?.subscription, after.subscription),
    findings,
    note(outcome, busEvent, details) {
      const ofTarget = details && (() => ({ ...(targetId && { targetId }), ...details() }))
      findings.note(outcome, busEvent, ofTarget)
      all.note(outcome, busEvent, ofTarget)
    },
  }
}

const noteRendering = ({ note }: Candidate['trial'], { busEvent, before, after }: Compared): void => {
  const failing = ({ code, message }: Failure) => ({ code, failure: message })
  if (E.isLeft(after)) {
    note('transformFailures', busEvent, () => failing(after.left))
    if (!before || E.isRight(before)) note('newlyFailing', busEvent)
  } else if (before && E.isLeft(before)) note('noLongerFailing', busEvent, () => failing(before.left))
  else if (before) {
    const [from, to] = [sentOf(before.right), sentOf(after.right)]
    const details = () => {
      const found = firstOf(differencesBetween(from, to), DIFFERENCES_MAX + 1)
      return { differences: found.slice(0, DIFFERENCES_MAX), hasMoreDifferences: found.length > DIFFERENCES_MAX }
    }
    if (!differencesBetween(from, to).next().done) note('payloadChanged', busEvent, details)
    else if (from.body !== to.body) note('reformatted', busEvent)
  }
}

/** Renders bus events under both configurations, a batch at a time, and notes the outcomes in the order given. */
export class RenderingQueue {
  readonly #batch: Candidate[] = []
  #bytes = 0

  constructor(private readonly context: QueryContext) {}

  add(candidate: Candidate): void {
    this.#batch.push(candidate)
    this.#bytes += candidate.busEvent.payload.length
  }

  get isFull(): boolean {
    return this.#batch.length >= BATCH_EVENTS_MAX || this.#bytes >= BATCH_BYTES_MAX
  }

  async flush(): Promise<void> {
    const candidates = this.#batch.splice(0)
    this.#bytes = 0
    for (const [at, compared] of (await Promise.all(candidates.map(compare))).entries())
      noteRendering(candidates[at]!.trial, compared)
    await this.context.pause()
  }
}

/**
 * Returns a function that lists the sides that match a bus event, in order, as delivery's matcher would find them. The
 * sides of pair `n` have the numbers `2n` and `2n + 1`.
 */
export const matcherOf = (
  pairs: readonly Pair[],
): Result<(busEvent: BusEvent, deliveryType: DeliveryType) => number[]> => {
  const sides = pairs.flatMap(({ before, after }) => [before?.subscription, after?.subscription])
  const index = new FilterIndex<number>()
  const filters: CompiledFilter[] = []
  for (const [side, subscription] of sides.entries()) {
    const compiled = subscription && filtersOf(subscription)
    if (!compiled) continue
    if (E.isLeft(compiled)) return compiled
    index.set(side, compiled.right)
    filters.push(...compiled.right)
  }
  const parseAnew = partialParserFor(filters)
  // An event that is followed to another bus is matched again, with the same payload.
  let [lastPayload, lastDocument]: [Uint8Array?, JsonDocument?] = []
  const parse = (payload: Uint8Array) =>
    payload === lastPayload ? lastDocument : (lastDocument = parseAnew((lastPayload = payload)))
  const scheduled = [...sides.keys()].filter((side) => sides[side]?.schedule !== undefined)
  return E.right((busEvent, deliveryType) => {
    const { entry } = busEvent
    const found = entry.scheduled ? scheduled : index.matching(subjectOf(busEvent, deliveryType, undefined, parse))
    return found.filter((side) => isAddressedTo(sides[side]!, entry))
  })
}

const NO_DETAILS = () => ({})

export const runComparison = async (
  context: QueryContext,
  comparison: Comparison,
): Promise<Result<ComparisonResult>> => {
  const { bus, period, pairs, examplesMax, replaysBeforeMs = 0, isLeftOut } = comparison
  const matching = matcherOf(pairs)
  if (E.isLeft(matching)) return matching
  const all = new Findings(examplesMax)
  const trials = pairs.map((pair) => trialOf(context, pair, all, examplesMax))
  const evidence = new Set<Evidence>()
  const result = { events: 0, all, byPair: trials.map(({ findings }) => findings), evidence }
  if (pairs.length === 0) return E.right(result)

  const queue = new RenderingQueue(context)
  const tryEvent = (busEvent: BusEvent): void => {
    const deliveryType = busEvent.ingestedMs < replaysBeforeMs ? 'REPLAY' : 'LIVE'
    const sides = matching.right(busEvent, deliveryType)
    for (let at = 0; at < sides.length;) {
      const pair = sides[at]! >> 1
      const trial = trials[pair]!
      const wasMatched = sides[at] === 2 * pair
      if (wasMatched) at++
      const isMatched = sides[at] === 2 * pair + 1
      if (isMatched) at++
      if (wasMatched) trial.note('matchedBefore', busEvent)
      if (isMatched) trial.note('matchedAfter', busEvent)
      if (wasMatched !== isMatched) trial.note(isMatched ? 'newlyMatched' : 'noLongerMatched', busEvent, NO_DETAILS)
      if (!isMatched || !trial.proposed || (wasMatched && trial.sendsAlike)) continue
      queue.add({ busEvent, deliveryType, wasMatched, trial })
    }
  }

  const revisions = await revisionsIn(context, bus, period)
  let done = 0
  for await (const busEvents of readBusEvents(context, bus, revisions, period)) {
    for (const busEvent of busEvents) {
      // An event for a bus that did not exist is only recorded on this one.
      if (busEvent.entry.missingBus !== undefined || isLeftOut?.(busEvent)) continue
      result.events++
      if (busEvent.entry.seen) evidence.add(busEvent.entry.seen.evidence)
      tryEvent(busEvent)
      if (queue.isFull) await queue.flush()
    }
    context.progress(++done, revisions.below - revisions.from)
  }
  await queue.flush()
  return E.right(result)
}
