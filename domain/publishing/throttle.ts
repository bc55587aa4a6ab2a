import * as E from 'fp-ts/lib/Either.js'
import type { Quotas } from '../aws/quotas.js'
import { RateLimits } from '../support/rate-limit.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { BusEventsPublished } from './events.js'
import { reject, type Submitted } from './submission.js'

const unitsOf = (payload: Uint8Array | undefined): number => 1 + (payload?.length ?? 0) / 1024

const countValid = (submitted: readonly Submitted[]): number =>
  submitted.reduce((count, each) => count + Number(E.isRight(each)), 0)

/** Applies the publishing rates that the operator has turned on. */
export class PublishThrottle {
  readonly #limits = new RateLimits()

  constructor(private readonly quotas: Quotas) {}

  /**
   * An account or a bus over its rate fails the request; a group over its rate fails only its own entries. Only the
   * entries that are admitted count against any rate.
   */
  admit(account: string, busId: string, submitted: readonly Submitted[], nowMs: number): Result<readonly Submitted[]> {
    const { accountEventsPerSecond, busEventsPerSecond, groupUnitsPerSecond } = this.quotas
    const valid = countValid(submitted)
    if (!this.#limits.hasRoom(account, accountEventsPerSecond, valid, nowMs))
      return refuse('Throttling', `Rate exceeded: the account may publish ${accountEventsPerSecond} events a second`)
    if (!this.#limits.hasRoom(busId, busEventsPerSecond, valid, nowMs))
      return refuse('Throttling', `Rate exceeded: the event bus takes ${busEventsPerSecond} events a second`)

    const admitted = submitted.map((each) => {
      if (groupUnitsPerSecond === undefined || E.isLeft(each) || each.right.entry.groupId === undefined) return each
      const group = `${busId}/${account}/${each.right.entry.groupId}`
      return this.#limits.admit(group, groupUnitsPerSecond, unitsOf(each.right.payload), nowMs)
        ? each
        : reject(
            `Rate exceeded: a group's events plus their KB may total ${groupUnitsPerSecond} a second`,
            'THROTTLING',
          )
    })
    const taken = countValid(admitted)
    this.#limits.count(account, accountEventsPerSecond, taken, nowMs)
    this.#limits.count(busId, busEventsPerSecond, taken, nowMs)
    return E.right(admitted)
  }

  /** Counts what another node has admitted. */
  count(account: string, busId: string, { entries, payloads }: BusEventsPublished, nowMs: number): void {
    const { accountEventsPerSecond, busEventsPerSecond, groupUnitsPerSecond } = this.quotas
    this.#limits.count(account, accountEventsPerSecond, entries.length, nowMs)
    this.#limits.count(busId, busEventsPerSecond, entries.length, nowMs)
    entries.forEach(({ groupId }, index) => {
      if (groupId !== undefined)
        this.#limits.count(`${busId}/${account}/${groupId}`, groupUnitsPerSecond, unitsOf(payloads[index]), nowMs)
    })
  }
}
