// Filters bus events by what became of them for one subscriber.
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { subscribedOrLast, namesakesOnBus } from '../explain/namesakes.js'
import { VERDICTS, verdictsFor, type Verdict, isOpen } from '../explain/verdicts.js'
import { busIdOf } from '../context/resolve-name.js'
import { currentSubscription } from '../readers/subscriptions.js'
import { verdictsOnAws } from '../on-aws/explain.js'

export interface WithVerdict {
  readonly busEvent: BusEvent
  readonly verdict?: Verdict
}

export type VerdictFilter = (busEvents: readonly BusEvent[]) => AsyncIterable<WithVerdict> | Iterable<WithVerdict>

export const noVerdictFilter: VerdictFilter = (busEvents) => busEvents.map((busEvent) => ({ busEvent }))

/** The name that was asked for, and the last subscriber that had it. */
interface NamedSubscriber {
  readonly given: string
  readonly resource: ResourceEntry
}

/** Gives each event's verdicts for all the subscriptions that the name has meant, in the order that `explain` uses. */
const verdictsOfNamesakes = (context: QueryContext, { given, resource }: NamedSubscriber) => {
  if (resource.imported && resource.kind === 'rule') return verdictsOnAws(context, resource)
  const { projections } = context
  const readers = new Map<string, Awaited<ReturnType<typeof verdictsFor>>>()
  let namesakes: ResourceEntry[] = []
  let readRevision = -1
  return async (busEvents: readonly BusEvent[]): Promise<Verdict[][]> => {
    // While `follow` waits, the name may pass to another subscriber, and a rule may gain targets.
    const { revision } = projections.streams.headOf(resource.stream)
    if (revision !== readRevision || !namesakes.some((namesake) => currentSubscription(projections, namesake)))
      [namesakes, readRevision] = [namesakesOnBus(projections, given, resource), revision]
    const byNamesake: (Verdict | undefined)[][] = []
    for (const namesake of namesakes) {
      const verdictsOf = readers.get(namesake.id) ?? (await verdictsFor(context, namesake))
      readers.set(namesake.id, verdictsOf)
      byNamesake.push(await verdictsOf(busEvents))
    }
    return busEvents.map((_, index) =>
      subscribedOrLast(byNamesake.flatMap((verdicts) => (verdicts[index] ? { verdict: verdicts[index] } : [])))
        .map(({ verdict }) => verdict)
        .sort((a, b) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b)),
    )
  }
}

/**
 * Keeps the events that have one of the wanted verdicts. `follow` meets nearly every event while it is still waiting,
 * so then the filter waits until an open delivery has a wanted verdict or ends. The rows keep their order that way, and
 * nothing has to be remembered.
 */
export const byVerdict = (
  context: QueryContext,
  subscriber: NamedSubscriber,
  follows: boolean,
  wanted: readonly Verdict[] = VERDICTS,
): VerdictFilter => {
  const verdictsOf = verdictsOfNamesakes(context, subscriber)
  const deliveries = streams.deliveries(busIdOf(subscriber.resource))
  return async function* (busEvents) {
    for (let rest = busEvents; rest.length > 0;) {
      const { revision } = context.projections.streams.headOf(deliveries)
      let done = 0
      for (const verdicts of await verdictsOf(rest)) {
        const verdict = verdicts.find((each) => wanted.includes(each))
        if (verdict) yield { busEvent: rest[done]!, verdict }
        else if (follows && verdicts.some(isOpen)) break
        done++
      }
      rest = rest.slice(done)
      if (rest.length > 0) await context.waitFor(deliveries, revision + 1)
    }
  }
}
