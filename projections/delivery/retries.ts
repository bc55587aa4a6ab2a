// Counts each subscriber's open deliveries that have failed and will be tried again, by the code of their last error.
import type { ErrorCode } from '../../domain/targets/attempt-result.js'
import type { Delivery } from '../../domain/delivery/view.js'
import { valuesOf, type Tables } from '../tables/tables.js'

/** A code that no delivery has is absent. */
export type RetryCounts = Readonly<Partial<Record<ErrorCode, number>>>

type Retried = Pick<Delivery, 'sequence' | 'ingestedMs'>

const NONE: RetryCounts = {}

export const totalOf = (counts: RetryCounts): number => Object.values(counts).reduce((sum, count) => sum + count, 0)

export const createRetries = (tables: Tables) => {
  const counts = tables.resident<string, RetryCounts>('retry-counts')
  const byCode = (subscriberId: string, code: ErrorCode) => tables.dense<Retried>(`retried/${subscriberId}/${code}`)

  const countsOf = (subscriberId: string): RetryCounts => counts.get(subscriberId) ?? NONE

  const add = (subscriberId: string, code: ErrorCode, amount: number): void => {
    const { [code]: count = 0, ...others } = countsOf(subscriberId)
    const next = count + amount === 0 ? others : { ...others, [code]: count + amount }
    if (Object.keys(next).length === 0) counts.delete(subscriberId)
    else counts.set(subscriberId, next)
  }

  /** `delivery` is as it was before it ended or failed again. */
  const remove = (subscriberId: string, { sequence, retry }: Delivery): void => {
    if (!retry) return
    byCode(subscriberId, retry.lastCode).delete(sequence)
    add(subscriberId, retry.lastCode, -1)
  }

  return {
    remove,

    /** `delivery` is as it was before the attempt that failed with this code. */
    noteFailure(subscriberId: string, delivery: Delivery, code: ErrorCode): void {
      if (delivery.retry?.lastCode === code) return
      remove(subscriberId, delivery)
      const { sequence, ingestedMs } = delivery
      byCode(subscriberId, code).set(sequence, { sequence, ingestedMs })
      add(subscriberId, code, 1)
    },

    countsOf,
    oldestOf: (subscriberId: string, code: ErrorCode): Retried | undefined =>
      valuesOf(byCode(subscriberId, code), { limit: 1 })[0],
  }
}
