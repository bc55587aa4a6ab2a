import type { Batching } from '../subscriber/events.js'
import type { Draft, Preparation } from './call.js'
import { placeOf, type Delivery } from './view.js'

/** When a delivery stops waiting for others to share its call. A retry has waited already. */
export const windowEndMs = ({ ingestedMs, retry }: Delivery, { MaxBatchWindowInSeconds }: Batching): number =>
  retry || MaxBatchWindowInSeconds === 0 ? 0 : ingestedMs + MaxBatchWindowInSeconds * 1000

export const weightOf = ({ bytes, extraBytes }: Preparation): number => bytes + extraBytes

const byPlace = (a: Draft, b: Draft): number => (placeOf(a.delivery) < placeOf(b.delivery) ? -1 : 1)

/** The drafts that are meant for one call, from when the first is picked until the call is made. */
export class DraftBatch<Prepared extends Preparation> {
  readonly drafts: Draft[] = []
  /** Of those prepared so far. */
  bytes = 0
  /** It is to be put back, as soon as none of it is being prepared. */
  isVoid = false
  readonly #prepared = new Map<Draft, Prepared | undefined>()

  get unpreparedCount(): number {
    return this.drafts.length - this.#prepared.size
  }

  hold(draft: Draft, prepared: Prepared | undefined): void {
    this.#prepared.set(draft, prepared)
    if (prepared) this.bytes += weightOf(prepared)
  }

  /**
   * Says which drafts go, in publish order, and which are left for later: those past the byte limit, and those behind
   * one of their group that will not reach the target. One that is too large by itself goes alone, to be refused.
   */
  pack(bytesMax: number): { going: [Draft, Prepared][]; left: Draft[] } {
    const going: [Draft, Prepared][] = []
    const left: Draft[] = []
    const heldUpGroups: string[] = []
    let bytes = 0
    let isEmpty = true
    for (const draft of this.drafts.sort(byPlace)) {
      const { group } = draft.delivery
      const prepared = group !== undefined && heldUpGroups.includes(group) ? undefined : this.#prepared.get(draft)
      if (prepared) bytes += weightOf(prepared)
      const goes = prepared && (isEmpty || bytes <= bytesMax)
      if (goes && !prepared.failure) isEmpty = false
      if (goes) going.push([draft, prepared])
      else left.push(draft)
      if (group !== undefined && (!goes || prepared.failure)) heldUpGroups.push(group)
    }
    return { going, left }
  }
}
