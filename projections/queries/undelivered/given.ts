// Says whether a subscription was ever given a bus event, which means that a delivery of it was opened. It reads the
// recorded matches, which retention keeps for as long as it keeps their bus events. It reads no attempts, and holds only
// the last record of each kind.
import { sequencesIn, type DeliveryEvent } from '../../../domain/delivery/events.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import type { QueryContext } from '../context/query.js'
import { readDelivery } from '../explain/verdicts.js'

/** What one record matched. It settles the bus events from where it was looked up to `below`. */
interface Matched {
  readonly from: number
  readonly below: number
  readonly sequences: ReadonlySet<number>
}

const NOTHING: Matched = { from: 0, below: 0, sequences: new Set() }

const settles = ({ from, below }: Matched, sequence: number): boolean => from <= sequence && sequence < below

/** `ids` are those of a subscription and of the ones that it replaced, since their receiver is the same. */
export const createGiven = (context: QueryContext, busId: string, ids: readonly string[]) => {
  const { recordIndex, deliveries } = context.projections

  const matchedIn = async (
    revision: number | undefined,
    from: number,
    type: Extract<DeliveryEvent, { beforeSequence: number }>['type'],
  ): Promise<Matched> => {
    const event = revision === undefined ? undefined : (await readDelivery(context, busId, revision))?.event
    if (event?.type !== type) return { ...NOTHING, from, below: sequenceAt(revisionOf(from) + 1) }
    const own = event.matches.filter(({ subscriberId }) => ids.includes(subscriberId))
    return { from, below: event.beforeSequence, sequences: new Set(sequencesIn({ ...event, matches: own })) }
  }

  /** If any subscription matched a publish live, that is the first record to mention the publish. */
  const liveRecordOf = async (sequence: number): Promise<Matched> => {
    const [first, below] = [sequenceAt(revisionOf(sequence)), sequenceAt(revisionOf(sequence) + 1)]
    const [revision] = recordIndex.deliveriesMentioning(busId, first, below - 1)
    return matchedIn(revision, first, 'BusEventsMatched')
  }

  let live = NOTHING
  const replays = ids.flatMap((id) => {
    const below = deliveries.progressIfAny(id)?.liveFromSequence ?? 0
    return recordIndex.replayedAt(id, -1) ? [{ id, below, step: NOTHING }] : []
  })

  /** By revision, the first and last bus events of each redrive of missed events. Any other redrive follows a match. */
  const spans = new Map<number, readonly [first: number, last: number] | undefined>()
  const redrives = (): number[] => ids.flatMap((id) => recordIndex.redrivesOf(id))
  const missedIn = async (revision: number): Promise<readonly number[]> => {
    const { event } = (await readDelivery(context, busId, revision)) ?? {}
    const sequences = event?.type === 'DeliveriesRedriven' && event.missed ? sequencesIn(event) : []
    spans.set(revision, sequences.length > 0 ? [sequences[0]!, sequences.at(-1)!] : undefined)
    return sequences
  }

  return {
    /** Whether it was matched, live or in a replay. It is quickest for bus events that come in order. */
    async wasMatched(sequence: number): Promise<boolean> {
      if (!settles(live, sequence)) live = await liveRecordOf(sequence)
      if (live.sequences.has(sequence)) return true
      for (const replay of replays) {
        if (sequence >= replay.below) continue
        if (!settles(replay.step, sequence)) {
          const revision = recordIndex.replayedAt(replay.id, sequence)?.recordRevision
          replay.step = await matchedIn(revision, sequence, 'HistoryMatched')
        }
        if (replay.step.sequences.has(sequence)) return true
      }
      return false
    },

    /** Leaves out, from a page that is in order, the bus events that have been redriven as missed. */
    async notRedriven<Item extends { readonly sequence: number }>(page: readonly Item[]): Promise<readonly Item[]> {
      let left = page
      for (const revision of redrives()) {
        const [first = Infinity, last = -1] = spans.get(revision) ?? []
        const overlaps = first <= (left.at(-1)?.sequence ?? -1) && (left[0]?.sequence ?? Infinity) <= last
        if (spans.has(revision) && !overlaps) continue
        const redriven = new Set(await missedIn(revision))
        left = left.filter(({ sequence }) => !redriven.has(sequence))
      }
      return left
    },

    /** Whether a redrive has been recorded that `notRedriven` has not read. */
    isOutdated: (): boolean => redrives().some((revision) => !spans.has(revision)),
  }
}

export type Given = ReturnType<typeof createGiven>
