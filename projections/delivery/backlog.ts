import type { FailedAttempt, Match } from '../../domain/delivery/events.js'
import type { Backlog, Delivery, Retry } from '../../domain/delivery/view.js'
import { createFifoGroups } from './fifo-groups.js'
import { digits, valuesOf, type Tables } from '../tables/tables.js'
import { ERASED } from '../../domain/event-sourcing/erased.js'

const dueKey = (dueMs: number, sequence: number): string => `${digits(dueMs)}/${digits(sequence)}`

/**
 * Copies a delivery member by member, because adding a member to a spread gives each copy its own hidden class in V8.
 */
const deliveryOf = (
  { sequence, filterVersion, ingestedMs, group, redrive, bytesMax, batchSizeMax }: Delivery,
  releasedMs: number | undefined,
  retry: Retry | undefined,
): Delivery => ({ sequence, filterVersion, ingestedMs, group, redrive, bytesMax, releasedMs, retry, batchSizeMax })

/** One subscriber's open deliveries. Each is in one of three tables, according to what it waits for. */
export const createBacklog = (tables: Tables, subscriberId: string) => {
  const ready = tables.dense<Delivery>(`ready/${subscriberId}`)
  const retrying = tables.paged<number, Delivery>(`retrying/${subscriberId}`)
  const behind = tables.dense<Delivery>(`behind/${subscriberId}`)
  /** Indexes `retrying` by time. */
  const due = tables.paged<string, number>(`due/${subscriberId}`)
  /** Orders all three tables by FIFO group. Each group's first delivery is the only one that is not `behind`. */
  const fifoGroups = createFifoGroups(tables, subscriberId)
  const all = [ready, retrying, behind]
  /** Lists those whose bus events are erased, until they have ended. */
  const erased = tables.paged<number, true>(`erased-deliveries/${subscriberId}`)

  const join = (delivery: Delivery, group: string, isReplay: boolean): void => {
    const [ahead, after] = fifoGroups.join(group, delivery.sequence, isReplay)
    if (ahead !== null) return behind.set(delivery.sequence, delivery)
    ready.set(delivery.sequence, delivery)
    // A replay's events are matched after the live ones that they go in front of. None of those has been tried yet.
    const overtaken = after === null ? undefined : take(after)
    if (overtaken) behind.set(overtaken.sequence, overtaken)
  }

  const leave = (sequence: number, group: string, timeMs: number): void => {
    const [ahead, after] = fifoGroups.leave(group, sequence)
    const next = ahead === null && after !== null && behind.get(after)
    if (!next) return
    behind.delete(next.sequence)
    if (next.retry) schedule(deliveryOf(next, timeMs, next.retry), next.retry.dueMs)
    else ready.set(next.sequence, deliveryOf(next, timeMs, undefined))
  }

  const schedule = (delivery: Delivery, dueMs: number): void => {
    retrying.set(delivery.sequence, delivery)
    due.set(dueKey(dueMs, delivery.sequence), delivery.sequence)
  }

  const take = (sequence: number): Delivery | undefined => {
    for (const table of all) {
      const delivery = table.get(sequence)
      if (!delivery) continue
      table.delete(sequence)
      if (delivery.retry) due.delete(dueKey(delivery.retry.dueMs, sequence))
      return delivery
    }
    // A rebuild reads outcomes whose matches retention has dropped.
    return undefined
  }

  /** Tables are read forwards only, so this searches for the last key in steps that double and then halve. */
  const lastReady = (beforeSequence: number): Delivery | undefined => {
    const below = Math.min(beforeSequence, Number.MAX_SAFE_INTEGER)
    const firstFrom = (from: number) => (from < below ? valuesOf(ready, { from, below, limit: 1 })[0] : undefined)
    let last = firstFrom(0)
    for (let step = 1, isGrowing = true; last && step >= 1; step *= isGrowing ? 2 : 0.5) {
      const later = firstFrom(last.sequence + step)
      isGrowing &&= later !== undefined
      last = later ?? last
    }
    return last
  }

  /** Limits the size of a delivery's batches. The delivery stays in its table, and keeps its count of attempts. */
  const limitBatch = (sequence: number, batchSizeMax: number): void => {
    for (const table of all) {
      const delivery = table.get(sequence)
      if (!delivery) continue
      const retry = delivery.retry && { ...delivery.retry, failedAsBatch: true }
      table.set(sequence, deliveryOf({ ...delivery, batchSizeMax }, delivery.releasedMs, retry))
    }
  }

  /** Takes the last answer's words out of a delivery that waits for a retry. */
  const eraseAnswer = (sequence: number): void => {
    for (const table of [retrying, behind]) {
      const delivery = table.get(sequence)
      if (!delivery?.retry) continue
      const retry = { ...delivery.retry, lastMessage: ERASED, lastRequestId: undefined }
      table.set(sequence, deliveryOf(delivery, delivery.releasedMs, retry))
    }
  }

  const queries: Backlog = {
    erased: (limit) =>
      erased.scan({ limit }).flatMap(([sequence]) => ready.get(sequence) ?? retrying.get(sequence) ?? []),
    ready: (below, limit) => valuesOf(ready, below === Infinity ? { limit } : { below, limit }),
    lastReady,
    retriesDue: (nowMs, limit) =>
      valuesOf(due, { below: digits(nowMs + 1), limit }).flatMap((sequence) => retrying.get(sequence) ?? []),
    nextRetryMs: (afterMs) => {
      const [first] = due.scan({ from: digits(afterMs + 1), limit: 1 })
      return first ? parseInt(first[0]) : Infinity
    },
    behind: (delivery) => {
      const next = fifoGroups.nextAfter(delivery.sequence)
      return next === undefined ? undefined : behind.get(next)
    },
    isBehind: (sequence) => behind.get(sequence) !== undefined,
    oldest: (limit, from) =>
      all
        .flatMap((table) => valuesOf(table, { from, limit }))
        .sort((a, b) => a.sequence - b.sequence)
        .slice(0, limit),
  }

  return {
    ...queries,

    /** Finds the open delivery of that bus event, and the head of its FIFO group if it waits behind that. */
    find(sequence: number): { delivery: Delivery; behindSequence?: number } | undefined {
      const delivery = ready.get(sequence) ?? retrying.get(sequence)
      if (delivery) return { delivery }
      const waiting = behind.get(sequence)
      return waiting && { delivery: waiting, behindSequence: fifoGroups.firstOf(waiting.group ?? '') }
    },

    /** Opens the deliveries of a match. Those of a replay go in front of the live bus events of their group. */
    open(
      { sequences, groups, filterVersion, ingestedMs, bytesMax }: Match,
      isReplay: boolean,
      redrive?: Delivery['redrive'],
    ): void {
      sequences.forEach((sequence, index) => {
        const group = groups?.[index] ?? undefined
        const delivery = { sequence, filterVersion, ingestedMs, group, redrive, bytesMax }
        if (group === undefined) ready.set(sequence, delivery)
        else join(delivery, group, isReplay)
      })
    },

    /** Schedules the retry of a failed attempt. `ranMs` is the subscriber's running time when the attempt failed. */
    postpone(attempt: FailedAttempt, ranMs: number): void {
      const { sequence, number, code, message, targetRequestId, ageMs, retryAtMs, splitInto } = attempt
      if (splitInto !== undefined) return limitBatch(sequence, splitInto)
      if (retryAtMs === undefined) return
      // One that failed in a batch with those ahead of it in its group stays behind them.
      const isBehind = queries.isBehind(sequence)
      const delivery = take(sequence)
      if (!delivery) return
      const postponed = deliveryOf(delivery, delivery.releasedMs, {
        attemptsMade: number,
        lastCode: code,
        lastMessage: message,
        lastRequestId: targetRequestId,
        dueMs: retryAtMs,
        ageOriginMs: ranMs - ageMs,
        failedMs: attempt.startedMs + attempt.durationMs,
        failedAsBatch: attempt.awaitsSplit,
      })
      if (isBehind) behind.set(sequence, postponed)
      else schedule(postponed, retryAtMs)
    },

    eraseAnswer,

    /** Lists an open delivery as erased. It leaves its group, as it has in a rebuild, which cannot read the group's name. */
    erase(sequence: number, timeMs: number): void {
      const wasBehind = queries.isBehind(sequence)
      const delivery = take(sequence)
      if (!delivery) return
      if (delivery.group !== undefined) leave(sequence, delivery.group, timeMs)
      const alone = deliveryOf(
        { ...delivery, group: undefined },
        wasBehind ? timeMs : delivery.releasedMs,
        delivery.retry,
      )
      if (alone.retry) schedule(alone, alone.retry.dueMs)
      else ready.set(sequence, alone)
      eraseAnswer(sequence)
      erased.set(sequence, true)
    },

    forgetErased: (sequence: number): void => erased.delete(sequence),

    end(sequence: number, timeMs: number): Delivery | undefined {
      const delivery = take(sequence)
      if (delivery?.group !== undefined) leave(sequence, delivery.group, timeMs)
      return delivery
    },
  }
}
