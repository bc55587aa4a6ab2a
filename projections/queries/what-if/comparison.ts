// Compares a subscriber as it is and as it would be over retained bus events, keeping only counts and a few examples.
import * as E from 'fp-ts/lib/Either.js'
import type { ErrorCode, Failure } from '../../../domain/targets/attempt-result.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import { compileFilter, matchesFilters, type CompiledFilter } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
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

type Failing = ShownEvent & { readonly code: ErrorCode; readonly failure: string }

/** The earliest events of each kind. */
export interface Examples {
  readonly newlyMatched: readonly ShownEvent[]
  readonly noLongerMatched: readonly ShownEvent[]
  readonly payloadChanged: readonly (ShownEvent & {
    readonly differences: readonly Difference[]
    readonly hasMoreDifferences: boolean
  })[]
  readonly transformFailures: readonly Failing[]
  readonly noLongerFailing: readonly Failing[]
}

interface Findings {
  readonly events: number
  readonly counts: Counts
  readonly examples: Examples
}

export const noFindings = () => ({
  events: 0,
  counts: {
    matchedBefore: 0,
    matchedAfter: 0,
    newlyMatched: 0,
    noLongerMatched: 0,
    payloadChanged: 0,
    reformatted: 0,
    transformFailures: 0,
    alreadyFailing: 0,
    noLongerFailing: 0,
  },
  examples: {
    newlyMatched: [],
    noLongerMatched: [],
    payloadChanged: [],
    transformFailures: [],
    noLongerFailing: [],
  } as {
    [Kind in keyof Examples]: Examples[Kind][number][]
  },
})

const firstOf = <A>(items: Iterable<A>, count: number): A[] => {
  const taken: A[] = []
  for (const item of items) if (taken.push(item) === count) break
  return taken
}

const failing = (busEvent: BusEvent, { code, message }: Failure): Failing => ({
  ...shownEvent(busEvent),
  code,
  failure: message,
})

interface Candidate {
  readonly busEvent: BusEvent
  readonly deliveryType: DeliveryType
  readonly wasMatched: boolean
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
const compare = async (current: Previewer, proposed: Previewer, candidate: Candidate): Promise<Compared> => {
  const { busEvent, deliveryType, wasMatched } = candidate
  if (!wasMatched) return { busEvent, after: await proposed.render(busEvent, deliveryType) }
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
  subscription.transformer,
  subscription.parameters,
  getsList(subscription),
]

export const rendersAlike = (before: Subscription, after: Subscription): boolean =>
  sameJson(renderingInputsOf(before), renderingInputsOf(after))

interface Comparison {
  readonly bus: ResourceEntry
  readonly period: Period
  readonly before: Subscription
  readonly after: Subscription
  readonly target: Target
  readonly examplesMax: number
  /** Events from before this time would be sent by a replay. */
  readonly replaysBeforeMs: number
}

export const runComparison = async (context: QueryContext, comparison: Comparison): Promise<Result<Findings>> => {
  const { bus, period, before, after, target, examplesMax, replaysBeforeMs } = comparison
  const [filtersBefore, filtersAfter] = [filtersOf(before), filtersOf(after)]
  if (E.isLeft(filtersBefore)) return filtersBefore
  if (E.isLeft(filtersAfter)) return filtersAfter
  const parse = partialParserFor([...filtersBefore.right, ...filtersAfter.right])
  const [current, proposed] = [previewerOf(context, before, target), previewerOf(context, after, target)]
  const sendsAlike = rendersAlike(before, after)

  const findings = noFindings()
  const { counts, examples } = findings
  /** Counts an event, and says whether it is wanted as an example. */
  const noted = (kind: keyof Examples): boolean => ++counts[kind] <= examplesMax

  const note = ({ busEvent, before, after }: Compared): void => {
    if (E.isLeft(after)) {
      if (before && E.isLeft(before)) counts.alreadyFailing++
      if (noted('transformFailures')) examples.transformFailures.push(failing(busEvent, after.left))
    } else if (before && E.isLeft(before)) {
      if (noted('noLongerFailing')) examples.noLongerFailing.push(failing(busEvent, before.left))
    } else if (before) {
      const wanted = counts.payloadChanged < examplesMax ? DIFFERENCES_MAX + 1 : 1
      const [from, to] = [sentOf(before.right), sentOf(after.right)]
      const found = firstOf(differencesBetween(from, to), wanted)
      if (found.length === 0) counts.reformatted += Number(from.body !== to.body)
      else if (noted('payloadChanged')) {
        const [differences, hasMoreDifferences] = [found.slice(0, DIFFERENCES_MAX), found.length > DIFFERENCES_MAX]
        examples.payloadChanged.push({ ...shownEvent(busEvent), differences, hasMoreDifferences })
      }
    }
  }

  const batch: Candidate[] = []
  let batchBytes = 0
  const compareBatch = async (): Promise<void> => {
    batchBytes = 0
    for (const compared of await Promise.all(batch.splice(0).map((each) => compare(current, proposed, each))))
      note(compared)
    await context.pause()
  }

  const revisions = await revisionsIn(context, bus, period)
  const records = revisions.below - revisions.from
  let done = 0
  for await (const busEvents of readBusEvents(context, bus, revisions, period)) {
    findings.events += busEvents.length
    for (const busEvent of busEvents) {
      const deliveryType = busEvent.ingestedMs < replaysBeforeMs ? 'REPLAY' : 'LIVE'
      // Both sets of filters get one subject, so that the data is parsed once at most.
      const subject = subjectOf(busEvent, deliveryType, undefined, parse)
      const wasMatched = matchesFilters(filtersBefore.right, subject)
      const isMatched = matchesFilters(filtersAfter.right, subject)
      if (wasMatched) counts.matchedBefore++
      if (isMatched) counts.matchedAfter++
      if (wasMatched !== isMatched) {
        const kind = isMatched ? 'newlyMatched' : 'noLongerMatched'
        if (noted(kind)) examples[kind].push(shownEvent(busEvent))
      }
      if (!isMatched || (wasMatched && sendsAlike)) continue
      batch.push({ busEvent, deliveryType, wasMatched })
      batchBytes += busEvent.payload.length
    }
    if (batch.length >= BATCH_EVENTS_MAX || batchBytes >= BATCH_BYTES_MAX) await compareBatch()
    context.progress(++done, records)
  }
  await compareBatch()
  return E.right(findings)
}
