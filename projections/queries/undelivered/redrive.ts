// `redrive` opens again the deliveries that ended undelivered. With `missed`, it leaves the work to missed.ts.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { bytesMaxOf } from '../../../domain/delivery/matcher.js'
import { decideRedrive } from '../../../domain/delivery/redrive.js'
import { compiledFiltersOf, matchesSubscription, type Subscription } from '../../../domain/delivery/subscription.js'
import { groupOf, subjectOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { RedrivableDelivery } from '../../delivery/redrivable.js'
import { readStream } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { hasCapability } from '../../resources/kinds.js'
import { busEventsIn, busEventsStreamOf, publishAt } from '../readers/bus-events.js'
import type { QueryContext, Query } from '../context/query.js'
import { fullNameOf } from '../context/resolve-name.js'
import { resourceName, yesOrNo } from '../context/request-fields.js'
import {
  CHOICE_MEMBERS,
  choose,
  exampleOf,
  EXAMPLES_MAX,
  findSubject,
  namesOf,
  type Action,
  type Chosen,
  type Example,
  type Plan,
  type WritableQueryContext,
} from './choosing.js'
import { redriveMissed, type Missed } from './missed.js'
import { recipientOf, sendableTo, wasDeleted } from './replacements.js'

export const RedriveRequest = structure(
  { subscriber: resourceName },
  {
    ...CHOICE_MEMBERS,
    /** Also sends events that the subscriber's filters now reject. Naming events by `ids` does the same. */
    ignoreFilter: yesOrNo,
    /**
     * Sends instead the retained events that its filters now match, and that it was never given. `since` and `until`
     * are then bounds on the time of ingestion.
     */
    missed: yesOrNo,
    /** With `missed`, also sends those from before it was created, and from while its rule was disabled. */
    includeNotSubscribed: yesOrNo,
  },
)
export type RedriveRequest = t.TypeOf<typeof RedriveRequest>

export interface Redrive extends Chosen {
  /** How many deliveries were opened again. 0 in a dry run. */
  readonly redriven: number
  /** Those that were left because the subscriber's filters now reject them. */
  readonly rejected: { readonly count: number; readonly examples: readonly Example[] }
  /** How many were left because the rule's target that they failed for is gone, and no other has its `Id`. */
  readonly withoutTarget: number
  /** How many of a deleted subscriber's were left because its replacement starts early enough to have them too. */
  readonly replayed: number
  /** Whether the subscriber is stopped, so that what was redriven waits for a resume. */
  readonly stopped: boolean
  /** It is present if the request was for missed events, which have no `causes` or `examples` of an end. */
  readonly missed?: Missed
}

/** A bus's owner revokes a subscriber so that it gets nothing more, and creating it again must not undo that. */
const wasRevoked = async (context: QueryContext, { kind, stream }: ResourceEntry): Promise<boolean> => {
  if (kind !== 'subscriber') return false
  for await (const { event } of readStream(context, stream)) if (event.type === 'SubscriberRevoked') return true
  return false
}

/** Returns whether a subscription's own replay has, or will have, a delivery of a bus event from before its creation. */
const replaysIt = (
  { projections }: QueryContext,
  { createdMs }: ResourceEntry,
  { busId, replay }: Subscription,
  { ingestedMs }: RedrivableDelivery,
): boolean =>
  replay !== undefined &&
  ingestedMs >= Math.max(replay.startMs ?? 0, projections.retentionWindowStartMs(busId, createdMs)) &&
  ingestedMs <= (replay.endMs ?? Infinity)

/** Yields each delivery with its bus event, reading each publish once. It skips an event that has just aged out. */
async function* withBusEvents(context: QueryContext, bus: ResourceEntry, page: readonly RedrivableDelivery[]) {
  let [revision, busEvents] = [-1, [] as BusEvent[]]
  for (const delivery of page) {
    if (revisionOf(delivery.sequence) !== revision) {
      revision = revisionOf(delivery.sequence)
      const recorded = await publishAt(context, busEventsStreamOf(bus), revision)
      busEvents = recorded ? busEventsIn(recorded) : []
    }
    const busEvent = busEvents.find(({ sequence }) => sequence === delivery.sequence)
    if (busEvent) yield { delivery, busEvent }
  }
}

/** What a redrive chose and did not send. */
interface Left {
  readonly rejected: { count: number; readonly examples: Example[] }
  withoutTarget: number
  replayed: number
}

const nothingLeft = (): Left => ({ rejected: { count: 0, examples: [] }, withoutTarget: 0, replayed: 0 })

/** Sends the deliveries that ended for `source` to `recipient`, which is the same subscription or its replacement. */
const redriving = (
  context: QueryContext,
  request: RedriveRequest,
  { bus, source, recipient }: Record<'bus' | 'source' | 'recipient', ResourceEntry>,
  asked: Subscription,
  left: Left,
): Action => {
  const { deliveries, redrivableDeliveries, streams } = context.projections
  const obeysFilters = !request.ignoreFilter && !request.ids
  const inheritedFrom = source.id === recipient.id ? undefined : source.id
  const sizes = new Map<number, number>()
  const groups = new Map<number, string | null>()
  const hasAlready = ({ sequence }: RedrivableDelivery): boolean =>
    inheritedFrom !== undefined &&
    (deliveries.backlogOf(asked.id).find(sequence) ?? redrivableDeliveries.of(asked.id, sequence)) !== undefined

  return {
    async screen(all) {
      if (inheritedFrom && all.length > 0 && (await wasRevoked(context, source))) return []
      const page = inheritedFrom ? all.filter((delivery) => !replaysIt(context, recipient, asked, delivery)) : all
      left.replayed += all.length - page.length
      if (!obeysFilters && request.dryRun) return page
      const filters = compiledFiltersOf(asked)
      sizes.clear()
      groups.clear()
      const liveFromSequence = deliveries.progressIfAny(source.id)?.liveFromSequence ?? 0
      const passed: RedrivableDelivery[] = []
      for await (const { delivery, busEvent } of withBusEvents(context, bus, page)) {
        sizes.set(busEvent.sequence, bytesMaxOf([busEvent]) ?? 0)
        groups.set(busEvent.sequence, groupOf(busEvent))
        // The filters see the bus event as they did when it first came.
        const subject = subjectOf(busEvent, busEvent.sequence < liveFromSequence ? 'REPLAY' : 'LIVE')
        if (!obeysFilters || matchesSubscription(asked, filters, busEvent.entry, subject)) passed.push(delivery)
        else if (left.rejected.count++ < EXAMPLES_MAX)
          left.rejected.examples.push(exampleOf(delivery, busEvent.entry.id))
      }
      return passed
    },

    decide: (chosen) =>
      E.flatMap(sendableTo(context, recipient), (current) => {
        const command = {
          name: fullNameOf(recipient),
          deliveries: chosen.map((delivery) => ({ ...delivery, group: groups.get(delivery.sequence) })),
          sizes,
          filterVersion: obeysFilters ? asked.filterVersion : undefined,
          inheritedFrom,
        }
        const hasStarted = deliveries.progressIfAny(current.id) !== undefined
        return decideRedrive(command, current, streams.headOf(recipient.stream).revision, hasStarted)
      }),

    passesOver: hasAlready,
  }
}

const sendMissed = async (context: WritableQueryContext, request: RedriveRequest): Promise<Result<Redrive>> => {
  const { ends, codes, ignoreFilter, dryRun = false } = request
  if (ends || codes || ignoreFilter)
    return refuse('InvalidInput', 'Missed events are chosen by the filter, and have no end or error code to choose by.')
  const subject = findSubject(context, 'Redrive', request)
  if (E.isLeft(subject)) return subject
  return E.map((sent: Pick<Redrive, 'selected' | 'passedOver' | 'stopped' | 'missed'>): Redrive => ({
    ...namesOf(context, subject.right.resource),
    dryRun,
    redriven: dryRun ? 0 : sent.selected,
    ...sent,
    inherited: 0,
    causes: [],
    examples: [],
    skippedLeft: 0,
    ...nothingLeft(),
  }))(await redriveMissed(context, subject.right, request))
}

export const redrive: Query<RedriveRequest, Redrive, WritableQueryContext> = {
  request: RedriveRequest,
  async ask(context, request) {
    if (request.missed) return sendMissed(context, request)
    if (request.includeNotSubscribed)
      return refuse('InvalidInput', 'Only a redrive of missed events can include those that it was not subscribed to.')
    const { projections } = context
    const left = nothingLeft()
    let stopped = false

    const plan: Plan = (resource, sources, bus) => {
      const actions = new Map<ResourceEntry, Action>()
      for (const source of sources) {
        const recipient = recipientOf(projections, source) ?? source
        const asked = sendableTo(context, recipient)
        // The other targets of a rule can still be sent theirs.
        if (E.isLeft(asked) && hasCapability(resource, 'targets')) continue
        if (E.isLeft(asked)) return asked
        stopped ||= asked.right.state === 'stopped'
        actions.set(source, redriving(context, request, { bus, source, recipient }, asked.right, left))
      }
      if (actions.size === 0 && resource.deletedMs !== undefined) return wasDeleted(resource)
      return E.right((source) => actions.get(source) ?? counting)
    }
    const counting: Action = {
      screen(page) {
        left.withoutTarget += page.length
        return Promise.resolve([])
      },
      decide: () => E.right([]),
    }

    const done = await choose(context, 'Redrive', request, plan)
    if (E.isLeft(done)) return done
    const { resource, ...chosen } = done.right
    return E.right({ ...chosen, redriven: chosen.dryRun ? 0 : chosen.selected, ...left, stopped })
  },
}
