// Decides what to append for documents that were taken from AWS. Importing the same ones again adds nothing.
import * as E from 'fp-ts/lib/Either.js'
import { busArnOfRule } from '../aggregates/rule/state.js'
import { parseArn, parseResourceArn } from '../aws/arn.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { streams } from '../event-sourcing/streams.js'
import { ENTRIES_MAX } from '../publishing/sequence.js'
import { REQUEST_BYTES_MAX } from '../publishing/submission.js'
import { sameJson } from '../support/json/canonical.js'
import {
  importedIdOf,
  type CallObserved,
  type CaptureEvent,
  type EvidenceEvent,
  type SubscriberObserved,
} from './events.js'
import type { Captured, Described, SeenCall, SeenStep } from './import-document.js'
import { isDescription } from './rule-history.js'
import { keyOf } from './shapes.js'

/** A domain event, after the name of its stream. */
export type Append = readonly [string, CaptureEvent | SubscriberObserved | EvidenceEvent]

/** What the ledger has already. */
export interface ExistingState {
  /** Returns the resource that has this id, or else the latest that has had this ARN. */
  resource(id: string, arn: string): { readonly arn: string; readonly imported?: true } | undefined
  hasEvidence(key: string): boolean
  busIdsOfCaptured(eventId: string): readonly string[]
}

const kindOf = (arn: string): string => parseResourceArn(arn).kind

const openingOf = (arn: string): Append[] => {
  const id = importedIdOf(arn)
  if (kindOf(arn) === 'event-busv2') return [[streams.captured(id), { type: 'BusObserved', arn }]]
  if (kindOf(arn) === 'event-bus') return [[streams.captured(id), { type: 'ClassicBusObserved', arn, id }]]
  if (kindOf(arn) !== 'rule') return []
  const busArn = busArnOfRule(arn)
  return [[streams.evidence(id), { type: 'RuleObserved', arn, id, busArn, busId: importedIdOf(busArn) }]]
}

/** Opens the streams of the buses and rules that are new. Streams are named by id, so an id must mean one resource. */
export const decideResources = (named: readonly string[], existing: ExistingState): Result<Append[]> => {
  const arns = new Set(named.flatMap((arn) => (kindOf(arn) === 'rule' ? [busArnOfRule(arn), arn] : arn)))
  const arnsById = new Map<string, string>()
  const appends: Append[] = []
  for (const arn of arns) {
    const id = importedIdOf(arn)
    const known = existing.resource(id, arn)
    const other = known?.arn ?? arnsById.get(id) ?? arn
    if (other !== arn) return refuse('InvalidInput', `${arn} has the same id as ${other}.`)
    if (known && !known.imported)
      return refuse('InvalidInput', `${arn} is this ledger's own, not a resource on AWS. Import into another ledger.`)
    arnsById.set(id, arn)
    if (!known) appends.push(...openingOf(arn))
  }
  return E.right(appends)
}

/** An `outdated` Describe is older than one that the ledger has, and is not stored. */
export interface DescribeOutcome {
  readonly arn: string
  readonly busArn: string
  readonly outcome: 'stored' | 'unchanged' | 'outdated'
}

const outcomeOf = (observed: SubscriberObserved, earlier: readonly SubscriberObserved[]) => {
  if (earlier.some((each) => each.modifiedMs === observed.modifiedMs && sameJson(each, observed))) return 'unchanged'
  return (observed.modifiedMs ?? Infinity) < (earlier.at(-1)?.modifiedMs ?? 0) ? 'outdated' : 'stored'
}

/** `observationsOf` returns a subscriber's earlier imports, oldest first. */
export const decideDescribes = (
  described: readonly Described[],
  observationsOf: (subscriberId: string) => readonly SubscriberObserved[],
): Result<{ readonly appends: Append[]; readonly subscribers: DescribeOutcome[] }> => {
  const observations = described
    .map(({ observed }) => observed)
    .sort((a, b) => (a.modifiedMs ?? 0) - (b.modifiedMs ?? 0))
  const histories = new Map<string, readonly SubscriberObserved[]>()
  const appends: Append[] = []
  const subscribers: DescribeOutcome[] = []
  for (const observed of observations) {
    const { id, arn, busArn } = observed.described
    const earlier = histories.get(id) ?? observationsOf(id)
    if (earlier.some((each) => each.described.busArn !== busArn))
      return refuse('InvalidInput', `${arn} is described as being on two buses, and a subscriber never moves.`)
    const outcome = outcomeOf(observed, earlier)
    subscribers.push({ arn, busArn, outcome })
    if (outcome !== 'stored') continue
    histories.set(id, [...earlier, observed])
    appends.push([streams.observed(id), observed])
  }
  return E.right({ appends, subscribers })
}

/** Says what is wrong if a subscriber's event comes twice with different data. AWS's own copies differ in layout. */
export const findConflict = (documents: readonly (Captured | SeenStep)[]): string | undefined => {
  const payloads = new Map<string, Uint8Array>()
  for (const each of documents) {
    if (each.kind !== 'captured' || each.entry.seen.evidence) continue
    const { entry, payload } = each
    if (Buffer.compare(payloads.get(entry.id) ?? payload, payload) !== 0)
      return `The event ${entry.id} is captured twice, with different data. Leave one out.`
    payloads.set(entry.id, payload)
  }
  return undefined
}

/** Records are as large as a publish's may be. The publisher's account was not seen, so the bus's stands in for it. */
function* recordsOf(captured: readonly Captured[], busArn: string): Generator<CaptureEvent> {
  for (let from = 0, below = 0; from < captured.length; from = below) {
    for (let bytes = 0; below - from < ENTRIES_MAX && bytes < REQUEST_BYTES_MAX && below < captured.length; below++)
      bytes += captured[below]?.payload.length ?? 0
    const batch = captured.slice(from, below)
    yield {
      type: 'BusEventsCaptured',
      account: parseArn(busArn).account,
      entries: batch.map(({ entry }) => entry),
      payloads: batch.map(({ payload }) => payload),
    }
  }
}

/** `elsewhere` counts the duplicates that the ledger has on another bus. */
export interface CapturedCounts {
  readonly stored: number
  readonly duplicates: number
  readonly elsewhere: number
}

/** An envelope that was made again from a log is a worse copy than any other, and a dead letter has no time of receipt. */
const worthOf = ({ entry: { seen } }: Captured): number =>
  seen.isRebuilt ? 0 : seen.evidence === 'dead-letter' ? 1 : 2

/** Decides on the events of one bus. A classic event that is forwarded keeps its id, so it may be on other buses too. */
export const decideCaptured = (captured: readonly Captured[], busArn: string, existing: ExistingState) => {
  const busId = importedIdOf(busArn)
  const fresh = new Map<string, Captured>()
  let elsewhere = 0
  for (const each of captured) {
    const busIds = existing.busIdsOfCaptured(each.entry.id)
    if (busIds.includes(busId)) continue
    const other = fresh.get(each.entry.id)
    if (busIds.length > 0 && kindOf(busArn) !== 'event-bus') elsewhere++
    else if (!other || worthOf(each) > worthOf(other)) fresh.set(each.entry.id, each)
  }
  const inOrder = [...fresh.values()].sort((a, b) => a.entry.seen.ingestedMs - b.entry.seen.ingestedMs)
  const appends = [...recordsOf(inOrder, busArn)].map((event): Append => [streams.captured(busId), event])
  const counts: CapturedCounts = { stored: fresh.size, duplicates: captured.length - fresh.size, elsewhere }
  return { appends, counts }
}

/** Leaves out the evidence that the ledger has, and any that comes twice. */
const unseen = <Seen>(evidence: readonly Seen[], keyIn: (seen: Seen) => string, existing: ExistingState): Seen[] =>
  [...new Map(evidence.map((each) => [keyIn(each), each]))].flatMap(([key, each]) =>
    existing.hasEvidence(key) ? [] : [each],
  )

/**
 * A description's key is its content, so that of a rule which was changed back looks like one that the ledger has. This
 * gives it a new key, unless the import also holds the ledger's latest description, and so is only a repeat.
 */
export const withReturningDescriptions = (
  calls: readonly SeenCall[],
  latestDescription: (seen: SeenCall) => CallObserved | undefined,
): SeenCall[] => {
  const described = new Set(calls.flatMap(({ arn, call }) => (isDescription(call) ? keyOf(arn, call.request) : [])))
  return calls.map((seen) => {
    const latest = latestDescription(seen)
    if (!latest || described.has(keyOf(seen.arn, latest.request))) return seen
    return { ...seen, call: { ...seen.call, key: keyOf(seen.call.key, latest.key) } }
  })
}

export const decideCalls = (calls: readonly SeenCall[], existing: ExistingState): Append[] =>
  unseen(calls, ({ call }) => call.key, existing).map(({ arn, call }) => [streams.evidence(importedIdOf(arn)), call])

/** Decides on the steps of one bus. */
export const decideSteps = (seen: readonly SeenStep[], busArn: string, existing: ExistingState) => {
  const fresh = unseen(seen, ({ step }) => step.key, existing)
  const appends: Append[] = []
  for (let from = 0; from < fresh.length; from += ENTRIES_MAX) {
    const some = fresh.slice(from, from + ENTRIES_MAX)
    const steps = some.map(({ step }) => step)
    const payloads = some.map(({ contents }) => Buffer.from(JSON.stringify(contents)))
    appends.push([streams.evidence(importedIdOf(busArn)), { type: 'StepsObserved', steps, payloads }])
  }
  return { appends, stored: fresh.length }
}
