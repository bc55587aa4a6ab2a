import type { FailedAttempt, Match } from '../domain/delivery/events.js'
import { placeOf, type Backlog, type Delivery } from '../domain/delivery/view.js'
import { digits, startingWith, textKey, valuesOf, type Tables } from './tables.js'

const dueKey = (dueMs: number, sequence: number): string => `${digits(dueMs)}/${digits(sequence)}`

const lineOf = (group: string): string => `${textKey(group)}/`

/** One subscriber's open deliveries. Each is in one of three tables, according to what it waits for. */
export const createBacklog = (tables: Tables, subscriberId: string) => {
  const ready = tables.paged<number, Delivery>(`ready/${subscriberId}`)
  const retrying = tables.paged<number, Delivery>(`retrying/${subscriberId}`)
  const behind = tables.paged<number, Delivery>(`behind/${subscriberId}`)
  /** Indexes `retrying` by time. */
  const due = tables.paged<string, number>(`due/${subscriberId}`)
  /** Indexes all three by group. The first of each line is the one that is not `behind`. */
  const lines = tables.paged<string, number>(`lines/${subscriberId}`)

  const firstIn = (line: string) => lines.scan({ ...startingWith(line), limit: 1 })[0]

  const join = (delivery: Delivery, line: string): void => {
    const key = line + placeOf(delivery)
    const first = firstIn(line)
    lines.set(key, delivery.sequence)
    if (first && first[0] < key) return behind.set(delivery.sequence, delivery)
    ready.set(delivery.sequence, delivery)
    // History is matched after the live bus events that it goes in front of. None of those has been tried yet.
    const overtaken = first && take(first[1])
    if (overtaken) behind.set(overtaken.sequence, overtaken)
  }

  const leave = (delivery: Delivery, line: string, timeMs: number): void => {
    lines.delete(line + placeOf(delivery))
    const first = firstIn(line)
    const next = first && behind.get(first[1])
    if (!next) return
    behind.delete(next.sequence)
    if (next.retry) schedule(next, next.retry.dueMs)
    else ready.set(next.sequence, { ...next, releasedMs: timeMs })
  }

  const schedule = (delivery: Delivery, dueMs: number): void => {
    retrying.set(delivery.sequence, delivery)
    due.set(dueKey(dueMs, delivery.sequence), delivery.sequence)
  }

  const take = (sequence: number): Delivery | undefined => {
    for (const table of [ready, retrying, behind]) {
      const delivery = table.get(sequence)
      if (!delivery) continue
      table.delete(sequence)
      if (delivery.retry) due.delete(dueKey(delivery.retry.dueMs, sequence))
      return delivery
    }
    // A rebuild meets outcomes of matches that retention has dropped.
    return undefined
  }

  const queries: Backlog = {
    ready: (below, limit) => valuesOf(ready, below === Infinity ? { limit } : { below, limit }),
    retriesDue: (nowMs, limit) =>
      valuesOf(due, { below: digits(nowMs + 1), limit }).flatMap((sequence) => retrying.get(sequence) ?? []),
    nextRetryMs: (afterMs) => {
      const [first] = due.scan({ from: digits(afterMs + 1), limit: 1 })
      return first ? parseInt(first[0]) : Infinity
    },
    behind: (delivery) => {
      const line = lineOf(delivery.group ?? '')
      const [, next] = valuesOf(lines, { ...startingWith(line), from: line + placeOf(delivery), limit: 2 })
      return next === undefined ? undefined : behind.get(next)
    },
    oldest: (limit, from) =>
      [ready, retrying, behind]
        .flatMap((table) => valuesOf(table, { from, limit }))
        .sort((a, b) => a.sequence - b.sequence)
        .slice(0, limit),
  }

  return {
    ...queries,

    /** The open delivery of that bus event, and the one at the head of its group if it waits behind that. */
    find(sequence: number): { delivery: Delivery; behindSequence?: number } | undefined {
      const delivery = ready.get(sequence) ?? retrying.get(sequence)
      if (delivery) return { delivery }
      const waiting = behind.get(sequence)
      return waiting && { delivery: waiting, behindSequence: firstIn(lineOf(waiting.group ?? ''))?.[1] }
    },

    open({ sequences, groups, filterVersion, ingestedMs }: Match, redrive?: Delivery['redrive']): void {
      sequences.forEach((sequence, index) => {
        const group = groups?.[index] ?? undefined
        const delivery = { sequence, filterVersion, ingestedMs, group, redrive }
        if (group === undefined) ready.set(sequence, delivery)
        else join(delivery, lineOf(group))
      })
    },

    /** `ranMs` is the subscriber's running time when the attempt failed. */
    postpone(attempt: FailedAttempt, ranMs: number): void {
      const { sequence, number, code, message, targetRequestId, ageMs, retryAtMs } = attempt
      if (retryAtMs === undefined) return
      // One that failed in a batch with those ahead of it in its group stays behind them.
      const isBehind = behind.get(sequence) !== undefined
      const delivery = take(sequence)
      if (!delivery) return
      const last = { attemptsMade: number, lastCode: code, lastMessage: message, lastRequestId: targetRequestId }
      const postponed = { ...delivery, retry: { ...last, dueMs: retryAtMs, bornMs: ranMs - ageMs } }
      if (isBehind) behind.set(sequence, postponed)
      else schedule(postponed, retryAtMs)
    },

    end(sequence: number, timeMs: number): Delivery | undefined {
      const delivery = take(sequence)
      if (delivery?.group !== undefined) leave(delivery, lineOf(delivery.group), timeMs)
      return delivery
    },
  }
}
