// `redrive` opens again the deliveries that ended undelivered.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { bytesMaxOf } from '../../../domain/delivery/matcher.js'
import { decideRedrive } from '../../../domain/delivery/redrive.js'
import { compiledFiltersOf } from '../../../domain/delivery/subscription.js'
import { matchesFilters } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { subscriptionOf } from '../../../domain/aggregates/subscriber/subscriptions.js'
import { unrevoked, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { RedrivableDelivery } from '../../delivery/redrivable.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventsIn, busEventsStreamOf, publishAt } from '../readers/bus-events.js'
import type { QueryContext, Query } from '../context/query.js'
import { fullNameOf } from '../context/resolve-name.js'
import { resourceName, yesOrNo } from '../context/request-fields.js'
import {
  CHOICE_MEMBERS,
  choose,
  exampleOf,
  EXAMPLES_MAX,
  type Action,
  type Chosen,
  type Example,
  type WritableQueryContext,
} from './choosing.js'

export const RedriveRequest = structure(
  { subscriber: resourceName },
  {
    ...CHOICE_MEMBERS,
    /** Also sends events that the subscriber's filters now reject. Naming events by `ids` does the same. */
    ignoreFilter: yesOrNo,
  },
)
export type RedriveRequest = t.TypeOf<typeof RedriveRequest>

export interface Redrive extends Chosen {
  /** How many deliveries were opened again. 0 in a dry run. */
  readonly redriven: number
  /** Those that were left because the subscriber's filters now reject them. */
  readonly rejected: { readonly count: number; readonly examples: readonly Example[] }
  /** Whether the subscriber is stopped, so that what was redriven waits for a resume. */
  readonly stopped: boolean
}

const redrivable = ({ projections }: QueryContext, resource: ResourceEntry): Result<Subscriber> => {
  const subscriber = projections.subscribers.byId(resource.id)
  return subscriber
    ? unrevoked(subscriber, 'redriven')
    : refuse('InvalidState', `${fullNameOf(resource)} was deleted, so nothing can be sent to it.`)
}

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

export const redrive: Query<RedriveRequest, Redrive, WritableQueryContext> = {
  request: RedriveRequest,
  async ask(context, request) {
    const { projections } = context
    const obeysFilters = !request.ignoreFilter && !request.ids
    const rejected = { count: 0, examples: [] as Example[] }

    const sizes = new Map<number, number>()

    const actionFor = (resource: ResourceEntry, bus: ResourceEntry, asked: Subscriber): Action => ({
      async screen(page) {
        const filters = obeysFilters ? compiledFiltersOf(asked) : []
        if (filters.length === 0 && request.dryRun) return page
        sizes.clear()
        const liveFromSequence = projections.deliveries.progressIfAny(resource.id)?.liveFromSequence ?? 0
        const passed: RedrivableDelivery[] = []
        for await (const { delivery, busEvent } of withBusEvents(context, bus, page)) {
          sizes.set(busEvent.sequence, bytesMaxOf([busEvent]) ?? 0)
          // The filters see the bus event as they did when it first came.
          const subject = subjectOf(busEvent, busEvent.sequence < liveFromSequence ? 'REPLAY' : 'LIVE')
          if (matchesFilters(filters, subject)) passed.push(delivery)
          else if (rejected.count++ < EXAMPLES_MAX) rejected.examples.push(exampleOf(delivery, busEvent.entry.id))
        }
        return passed
      },

      decide: (deliveries) =>
        E.flatMap(redrivable(context, resource), (current) => {
          const filterVersion = obeysFilters ? asked.filterVersion : undefined
          const command = { name: fullNameOf(resource), deliveries, sizes, filterVersion }
          return decideRedrive(command, subscriptionOf(current), projections.streams.headOf(resource.stream).revision)
        }),
    })

    const done = await choose(context, 'Redrive', request, (resource, bus) =>
      E.map((asked: Subscriber) => actionFor(resource, bus, asked))(redrivable(context, resource)),
    )
    if (E.isLeft(done)) return done
    const { resource, ...chosen } = done.right
    const stopped = projections.subscribers.byId(resource.id)?.state === 'STOPPED'
    return E.right({ ...chosen, redriven: chosen.dryRun ? 0 : chosen.selected, rejected, stopped })
  },
}
