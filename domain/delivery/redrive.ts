// A redrive opens again deliveries that ended undelivered, or opens those that the filters missed. The shell chooses
// them and reads their bus events.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { DeliveriesRedriven, Match } from './events.js'
import type { Subscription } from './subscription.js'

export interface RedriveCommand {
  /** The subscription's name, as a refusal shows it. */
  readonly name: string
  /** Oldest first. */
  readonly deliveries: readonly {
    readonly sequence: number
    readonly ingestedMs: number
    readonly group?: string | null
  }[]
  /** The size of each large bus event, by sequence number. Delivery plans its memory by it. */
  readonly sizes: ReadonlyMap<number, number>
  /** The filter version that the deliveries were checked against, unless the redrive ignores filters. */
  readonly filterVersion?: number
  /** The id of the subscription whose deliveries they were, if that is one that this has replaced. */
  readonly inheritedFrom?: string
  /** Set if the subscription was never given these bus events. */
  readonly missed?: true
}

/** Makes one match for each time of ingestion, as the matcher makes one for each publish. */
const matchesOf = ({ deliveries, sizes }: RedriveCommand, { id, filterVersion, ordering }: Subscription): Match[] => {
  const matches: (Match & { sequences: number[]; groups?: (string | null)[] })[] = []
  for (const { sequence, ingestedMs, group } of deliveries) {
    const groups = ordering === 'FIFO' ? [] : undefined
    if (matches.at(-1)?.ingestedMs !== ingestedMs)
      matches.push({ subscriberId: id, filterVersion, ingestedMs, sequences: [], groups })
    matches.at(-1)?.sequences.push(sequence)
    matches.at(-1)?.groups?.push(group ?? null)
  }
  return matches.map((match) => ({
    ...match,
    bytesMax: Math.max(...match.sequences.map((sequence) => sizes.get(sequence) ?? 0)) || undefined,
  }))
}

/** Decides a redrive on the subscription's latest `revision`, which delivery may not have applied yet. */
export const decideRedrive = (
  command: RedriveCommand,
  subscription: Subscription,
  revision: number,
  hasStarted: boolean,
): Result<DeliveriesRedriven[]> => {
  const { name, inheritedFrom, missed, filterVersion = subscription.filterVersion } = command
  if (!hasStarted) return refuse('ConcurrentModification', `Delivery to ${name} has not started yet. Run it again.`)
  if (filterVersion !== subscription.filterVersion)
    return refuse('ConcurrentModification', `The filters of ${name} changed during the redrive. Run it again.`)
  const matches = matchesOf(command, subscription)
  return E.right([
    { type: 'DeliveriesRedriven', subscriberId: subscription.id, revision, matches, inheritedFrom, missed },
  ])
}
