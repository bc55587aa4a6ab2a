import { violationIn, iso, law, OVERTAKING_MS, theEvent, type Violation, type RecordRef } from '../law.js'

const SECOND_MS = 1000
/** Attempts are recorded as they finish, so their starts are sorted, this many at a time. */
const UNSORTED_MAX = 50_000
/** How long starts are remembered. An attempt that is recorded later than this is compared with fewer others. */
const REMEMBERED_MS = 10_000

interface Rate {
  readonly perSecond: number
  readonly fromMs: number
  /** The time and position at which the next rate was recorded. */
  until?: { readonly timeMs: number; readonly position: number }
}

/** Requests that one record says started together. */
interface Burst {
  readonly startedMs: number
  readonly limit: number
  readonly record: RecordRef
  count: number
}

/** One server's requests to one destination. */
class Traffic {
  #bursts: Burst[] = []
  #checkAtLength = UNSORTED_MAX

  constructor(private readonly targetArn: string) {}

  add(startedMs: number, limit: number, { stream, revision }: RecordRef): Violation | undefined {
    const last = this.#bursts.at(-1)
    if (last?.startedMs === startedMs && last.limit === limit) last.count++
    else this.#bursts.push({ startedMs, limit, record: { stream, revision }, count: 1 })
    return this.#bursts.length < this.#checkAtLength ? undefined : this.excess()
  }

  excess(): Violation | undefined {
    const bursts = this.#bursts.sort((a, b) => a.startedMs - b.startedMs || a.limit - b.limit)
    let [oldest, inSecond] = [0, 0]
    for (const { startedMs, limit, record, count } of bursts) {
      inSecond += count
      for (let gone; (gone = bursts[oldest]) && gone.startedMs <= startedMs - SECOND_MS; oldest++)
        inSecond -= gone.count
      if (inSecond > limit)
        return violationIn(
          record,
          `makes ${inSecond} requests to ${this.targetArn} in the second to ${iso(startedMs)}, where ${limit} were allowed`,
        )
    }
    const sinceMs = (bursts.at(-1)?.startedMs ?? 0) - REMEMBERED_MS
    this.#bursts = bursts.filter(({ startedMs }) => startedMs > sinceMs)
    this.#checkAtLength = 2 * this.#bursts.length + UNSORTED_MAX
    return undefined
  }
}

/**
 * Returns the highest rate that the sender may have been using. It must know of a lower rate a minute after the change,
 * or once it has read any later record of the same delivery.
 */
const limitAt = (rates: readonly Rate[], startedMs: number, readPosition: number): number => {
  let limit = 0
  for (let index = rates.length - 1, rate; (rate = rates[index]); index--) {
    const { perSecond, fromMs, until } = rate
    if (until && (until.position < readPosition || until.timeMs + OVERTAKING_MS < startedMs)) break
    if (fromMs <= startedMs || index === 0) limit = Math.max(limit, perSecond)
  }
  return limit
}

export const rateWithinLimit = law({
  name: 'rate-within-limit',
  statement:
    'No second holds more requests to an API destination than its rate, across all subscribers and restarts, by the clock of any one node.',
  watch({ referenceModel }) {
    const destinations = new Map<string, { rates: Rate[]; byNode: Map<string | undefined, Traffic> }>()
    return {
      record({ event, timeMs, position }) {
        if (event.type !== 'ApiDestinationCreated' && event.type !== 'ApiDestinationRateChanged') return undefined
        const destination = destinations.get(event.arn) ?? { rates: [] as Rate[], byNode: new Map() }
        const last = destination.rates.at(-1)
        if (last) last.until = { timeMs: Math.max(timeMs, referenceModel.latestMs), position: Number(position) }
        destination.rates.push({ perSecond: event.ratePerSecond, fromMs: timeMs })
        return void destinations.set(event.arn, destination)
      },
      tried({ model, delivery, attempt: { request, startedMs, enrichment }, applied }, recorded) {
        const { targetArn, pipe } = (applied ?? model).subscription
        const count = (arn: string, atMs: number): Violation | undefined => {
          const destination = destinations.get(arn)
          if (!destination) return undefined
          let traffic = destination.byNode.get(recorded.node)
          if (!traffic) destination.byNode.set(recorded.node, (traffic = new Traffic(arn)))
          return traffic.add(atMs, limitAt(destination.rates, atMs, delivery.position), recorded)
        }
        const ofEnrichment =
          pipe?.enrichment && enrichment?.request !== undefined && count(pipe.enrichment.arn, startedMs)
        const enrichedMs = enrichment ? enrichment.durationMs + (enrichment.waitMs ?? 0) : 0
        return ofEnrichment || (request === undefined ? undefined : count(targetArn, startedMs + enrichedMs))
      },
      finish: () =>
        [...destinations.values()]
          .flatMap(({ byNode }) => [...byNode.values()])
          .map((traffic) => traffic.excess())
          .find(Boolean),
    }
  },
})

export const batchWithinLimit = law({
  name: 'batch-within-limit',
  statement:
    'No call carries more events than the `MaxBatchSize` in force when it starts, and each split of a batch leaves its events in smaller ones.',
  watch: () => ({
    tried({ sequence, delivery, attempt: { batch, splitInto }, applied }) {
      if (batch && batch.size > (delivery.splitInto ?? Infinity))
        return `sends ${theEvent(sequence)} in a batch of ${batch.size}, after a split into batches of ${delivery.splitInto}`
      if (splitInto !== undefined && splitInto >= (batch?.size ?? delivery.splitInto ?? Infinity))
        return `splits the batch of ${theEvent(sequence)} into batches of ${splitInto}, which are no smaller`
      const sizeMax = applied?.subscription.batching.MaxBatchSize ?? Infinity
      return batch && batch.size > sizeMax
        ? `sends ${theEvent(sequence)} in a batch of ${batch.size}, where MaxBatchSize was ${sizeMax}`
        : undefined
    },
  }),
})
