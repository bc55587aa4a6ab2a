// Decides what to append for documents that were taken from AWS. Importing the same ones again adds nothing.
import * as E from 'fp-ts/lib/Either.js'
import { BusArn, parseArn, parseResourceArn } from '../aws/arn.js'
import { sameJson } from '../support/json/canonical.js'
import { ENTRIES_MAX } from '../publishing/sequence.js'
import { REQUEST_BYTES_MAX } from '../publishing/submission.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { streams } from '../event-sourcing/streams.js'
import type { Captured } from './captured.js'
import type { CaptureEvent, SubscriberObserved } from './events.js'
import type { ImportDocument } from './documents.js'

interface Resource {
  readonly kind: string
  readonly id: string
  readonly name: string
  readonly arn: string
  readonly imported?: true
}

/** What the ledger has already. */
export interface ExistingState {
  readonly resources: readonly Resource[]
  /** Returns the subscriber's earlier imports, oldest first. */
  observationsOf(subscriberId: string): readonly SubscriberObserved[]
  busIdOfCaptured(eventId: string): string | undefined
}

export interface ImportPlan {
  /** The events to append to each stream, with each bus before its subscribers. */
  readonly appends: ReadonlyMap<string, readonly (CaptureEvent | SubscriberObserved)[]>
  /** An `outdated` Describe is older than one that the ledger has, and is not stored. */
  readonly subscribers: readonly { arn: string; busArn: string; outcome: 'stored' | 'unchanged' | 'outdated' }[]
  /** It is absent if no events were captured. `elsewhere` counts the duplicates that the ledger has on another bus. */
  readonly events?: { busArn: string; stored: number; duplicates: number; elsewhere: number }
}

const unique = <A>(items: readonly A[]): A[] => [...new Set(items)]

/** Chooses the bus for captured events, which do not name their own. */
const chooseBus = (
  given: string | undefined,
  described: readonly string[],
  existing: ExistingState,
): Result<string> => {
  if (given?.startsWith('arn:'))
    return BusArn.is(given)
      ? E.right(given)
      : refuse('InvalidInput', `${String(given)} is not the ARN of a Custom Event Bus.`)
  const buses = existing.resources.filter(({ kind }) => kind === 'bus')
  const onAws = unique([...described, ...buses.flatMap(({ arn, imported }) => (imported ? [arn] : []))])
  const fitting = onAws.filter((arn) => given === undefined || parseResourceArn(arn).name === given)
  const [only = buses.find(({ name }) => name === given)?.arn] = fitting
  if (only !== undefined && fitting.length <= 1) return E.right(only)

  const problem =
    given === undefined
      ? 'Captured events do not say which bus they are from.'
      : `${fitting.length > 1 ? 'More than one' : 'No'} bus on AWS is known by the name '${given}'.`
  const remedy = "Give the bus's ARN with --bus, or import a DescribeSubscriber of that bus with them."
  const choices = (fitting.length > 1 ? fitting : onAws).map((arn) => `\n  ${arn}`).join('')
  return refuse(
    'InvalidInput',
    `${problem} ${choices ? `Give --bus with one of these, or another ARN:${choices}` : remedy}`,
  )
}

/** Streams are named by id, so an id must stand for one resource. */
const checkIdentities = (arns: readonly string[], existing: ExistingState): Result<void> => {
  const byId = new Map<string, Pick<Resource, 'arn' | 'imported'>>(existing.resources.map((each) => [each.id, each]))
  for (const arn of arns) {
    const { id } = parseResourceArn(arn)
    const known = byId.get(id) ?? { arn, imported: true }
    if (known.arn !== arn) return refuse('InvalidInput', `${arn} has the same id as ${known.arn}.`)
    if (!known.imported)
      return refuse('InvalidInput', `${arn} is this ledger's own, not a resource on AWS. Import into another ledger.`)
    byId.set(id, known)
  }
  return E.right(undefined)
}

const outcomeOf = (observed: SubscriberObserved, earlier: readonly SubscriberObserved[]) => {
  if (earlier.some((each) => each.modifiedMs === observed.modifiedMs && sameJson(each, observed))) return 'unchanged'
  return (observed.modifiedMs ?? Infinity) < (earlier.at(-1)?.modifiedMs ?? 0) ? 'outdated' : 'stored'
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

export const decideImport = (
  documents: readonly ImportDocument[],
  bus: string | undefined,
  existing: ExistingState,
): Result<ImportPlan> => {
  const captured = documents.filter((document) => document.kind === 'captured')
  const observations = documents
    .flatMap((document) => (document.kind === 'described' ? [document.observed] : []))
    .sort((a, b) => (a.modifiedMs ?? 0) - (b.modifiedMs ?? 0))
  const describedBuses = observations.map(({ described }) => described.busArn)

  const chosen = captured.length > 0 ? chooseBus(bus, describedBuses, existing) : E.right(undefined)
  if (E.isLeft(chosen)) return chosen
  const busArn = chosen.right
  const busArns = unique([...describedBuses, busArn ?? []].flat())
  const identities = checkIdentities([...observations.map(({ described }) => described.arn), ...busArns], existing)
  if (E.isLeft(identities)) return identities

  const appends = new Map<string, (CaptureEvent | SubscriberObserved)[]>()
  const append = (stream: string, event: CaptureEvent | SubscriberObserved) =>
    appends.get(stream)?.push(event) ?? appends.set(stream, [event])
  for (const arn of busArns)
    if (!existing.resources.some((resource) => resource.arn === arn))
      append(streams.captured(parseResourceArn(arn).id), { type: 'BusObserved', arn })

  const histories = new Map<string, readonly SubscriberObserved[]>()
  const subscribers: ImportPlan['subscribers'][number][] = []
  for (const observed of observations) {
    const { id, arn, busArn } = observed.described
    const earlier = histories.get(id) ?? existing.observationsOf(id)
    if (earlier.some(({ described }) => described.busArn !== busArn))
      return refuse('InvalidInput', `${arn} is described as being on two buses, and a subscriber never moves.`)
    const outcome = outcomeOf(observed, earlier)
    subscribers.push({ arn, busArn, outcome })
    if (outcome !== 'stored') continue
    histories.set(id, [...earlier, observed])
    append(streams.observed(id), observed)
  }
  if (busArn === undefined) return E.right({ appends, subscribers })

  const busId = parseResourceArn(busArn).id
  const fresh = new Map<string, Captured>()
  let elsewhere = 0
  for (const each of captured) {
    const existingBusId = existing.busIdOfCaptured(each.entry.id)
    if (Buffer.compare(fresh.get(each.entry.id)?.payload ?? each.payload, each.payload) !== 0)
      return refuse('InvalidInput', `The event ${each.entry.id} is captured twice, with different data. Leave one out.`)
    if (existingBusId === undefined && !fresh.has(each.entry.id)) fresh.set(each.entry.id, each)
    else if (existingBusId !== undefined && existingBusId !== busId) elsewhere++
  }
  const inOrder = [...fresh.values()].sort((a, b) => a.entry.seen.ingestedMs - b.entry.seen.ingestedMs)
  for (const record of recordsOf(inOrder, busArn)) append(streams.captured(busId), record)
  const events = { busArn, stored: fresh.size, duplicates: captured.length - fresh.size, elsewhere }
  return E.right({ appends, subscribers, events })
}
