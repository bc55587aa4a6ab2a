// Choosing bus events by what became of them for one subscriber.
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { concerned, holdersOf } from '../explain/holders.js'
import { VERDICTS, verdictsFor, type Verdict } from '../explain/verdicts.js'
import { busIdOf } from '../context/resolve-name.js'

export interface Judged {
  readonly busEvent: BusEvent
  readonly verdict?: Verdict
}

export type Judge = (busEvents: readonly BusEvent[]) => AsyncIterable<Judged> | Iterable<Judged>

export const unjudged: Judge = (busEvents) => busEvents.map((busEvent) => ({ busEvent }))

/** A subscriber as it was asked for, and the last that answered to that. */
interface Addressee {
  readonly given: string
  readonly resource: ResourceEntry
}

const isOpen = (verdict: Verdict): boolean => verdict === 'waiting' || verdict === 'retrying'

/** Gives each event's verdicts for the holders of the name that it concerned, in the order that `explain` has them. */
const verdictsOfHolders = (context: QueryContext, { given, resource }: Addressee) => {
  const { projections } = context
  const judges = new Map<string, Awaited<ReturnType<typeof verdictsFor>>>()
  let holders = holdersOf(projections, given, resource)
  return async (busEvents: readonly BusEvent[]): Promise<Verdict[][]> => {
    // The name may pass to another subscriber while a follower waits.
    if (!holders.some(({ id }) => projections.subscribers.byId(id))) holders = holdersOf(projections, given, resource)
    const byHolder: (Verdict | undefined)[][] = []
    for (const holder of holders) {
      const verdictsOf = judges.get(holder.id) ?? (await verdictsFor(context, holder))
      judges.set(holder.id, verdictsOf)
      byHolder.push(await verdictsOf(busEvents))
    }
    return busEvents.map((_, index) =>
      concerned(
        byHolder.flatMap((verdicts) => verdicts[index] ?? []),
        (verdict) => verdict,
      ).sort((a, b) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b)),
    )
  }
}

/** Gives the events that have one of the wanted verdicts now. */
export const judgeNow = (context: QueryContext, addressee: Addressee, wanted: readonly Verdict[] = VERDICTS): Judge => {
  const verdictsOf = verdictsOfHolders(context, addressee)
  return async function* (busEvents) {
    for (const [index, verdicts] of (await verdictsOf(busEvents)).entries()) {
      const verdict = verdicts.find((each) => wanted.includes(each))
      if (verdict) yield { busEvent: busEvents[index]!, verdict }
    }
  }
}

/**
 * For a follower, which meets nearly every event while it is still waiting. It stays with an open delivery until that
 * has a wanted verdict or ends, so the rows keep their order and nothing has to be remembered.
 */
export const judgeInTime = (
  context: QueryContext,
  addressee: Addressee,
  wanted: readonly Verdict[] = VERDICTS,
): Judge => {
  const verdictsOf = verdictsOfHolders(context, addressee)
  const deliveries = streams.deliveries(busIdOf(addressee.resource))
  return async function* (busEvents) {
    for (let rest = busEvents; rest.length > 0;) {
      const { revision } = context.projections.streams.headOf(deliveries)
      let judged = 0
      for (const verdicts of await verdictsOf(rest)) {
        const verdict = verdicts.find((each) => wanted.includes(each))
        if (verdict) yield { busEvent: rest[judged]!, verdict }
        else if (verdicts.some(isOpen)) break
        judged++
      }
      rest = rest.slice(judged)
      if (rest.length > 0) await context.waitFor(deliveries, revision + 1)
    }
  }
}
