import { hash } from 'node:crypto'
import type { FailedAttempt, Match } from '../domain/delivery/events.js'
import type { Backlog, Delivery } from '../domain/delivery/view.js'
import { startingWith, valuesOf, type Tables } from './tables.js'

const digits = (value: number): string => String(value).padStart(16, '0')

const dueKey = (dueMs: number, sequence: number): string => `${digits(dueMs)}/${digits(sequence)}`

const lineKey = (group: string, sequence: number): string => `${group}/${digits(sequence)}`

/** A group's name can be any text, and a key cannot. */
const groupKey = (group: string): string => hash('sha256', group, 'base64url').slice(0, 22)

/** One subscriber's open deliveries. Each is in one of three tables, according to what it waits for. */
export const createBacklog = (tables: Tables, subscriberId: string) => {
  const ready = tables.paged<number, Delivery>(`ready/${subscriberId}`)
  const retrying = tables.paged<number, Delivery>(`retrying/${subscriberId}`)
  const behind = tables.paged<number, Delivery>(`behind/${subscriberId}`)
  /** Indexes `retrying` by time. */
  const due = tables.paged<string, number>(`due/${subscriberId}`)
  /** Indexes all three by group. The first of each line is the one that is not `behind`. */
  const lines = tables.paged<string, number>(`lines/${subscriberId}`)

  const firstOf = (group: string): number | undefined => lines.scan({ ...startingWith(`${group}/`), limit: 1 })[0]?.[1]

  const join = (delivery: Delivery, group: string): void => {
    const first = firstOf(group)
    lines.set(lineKey(group, delivery.sequence), delivery.sequence)
    if (first !== undefined && first < delivery.sequence) return behind.set(delivery.sequence, delivery)
    ready.set(delivery.sequence, delivery)
    // History is matched after the live bus events that it goes in front of. None of those has been tried yet.
    const overtaken = first === undefined ? undefined : take(first)
    if (overtaken) behind.set(overtaken.sequence, overtaken)
  }

  const leave = (sequence: number, group: string, timeMs: number): void => {
    lines.delete(lineKey(group, sequence))
    const first = firstOf(group)
    const next = first === undefined ? undefined : behind.get(first)
    if (!next) return
    behind.delete(next.sequence)
    ready.set(next.sequence, { ...next, releasedMs: timeMs })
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
    oldest: (limit) =>
      [ready, retrying, behind]
        .flatMap((table) => valuesOf(table, { limit }))
        .sort((a, b) => a.sequence - b.sequence)
        .slice(0, limit),
  }

  return {
    ...queries,

    open({ sequences, groups, filterVersion, ingestedMs }: Match): void {
      sequences.forEach((sequence, index) => {
        const name = groups?.[index] ?? undefined
        if (name === undefined) return ready.set(sequence, { sequence, filterVersion, ingestedMs })
        const group = groupKey(name)
        join({ sequence, filterVersion, ingestedMs, group }, group)
      })
    },

    /** `ranMs` is the subscriber's running time when the attempt failed. */
    postpone({ sequence, number, code, ageMs, retryAtMs }: FailedAttempt, ranMs: number): void {
      if (retryAtMs === undefined) return
      const delivery = take(sequence)
      if (!delivery) return
      const retry = { attemptsMade: number, dueMs: retryAtMs, lastCode: code, bornMs: ranMs - ageMs }
      retrying.set(sequence, { ...delivery, retry })
      due.set(dueKey(retryAtMs, sequence), sequence)
    },

    end(sequence: number, timeMs: number): void {
      const group = take(sequence)?.group
      if (group !== undefined) leave(sequence, group, timeMs)
    },
  }
}
