import type { Position } from '@eventstore/db-client'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Log } from '../../../support/log.js'
import { HistoryLost } from '../history-lost.js'
import type { StoredRecord } from '../event-store.js'
import type { Names } from './address.js'
import { isAfter, type All } from './all.js'
import type { Connection } from './connection.js'
import type { Drops } from './drops.js'
import { Away } from './failures.js'
import { Page, Unreadable, type Records } from './records.js'
import { subscribe, type Arrival, type Subscription } from './subscription.js'

const PAUSE_MAX_MS = 500

interface Followed {
  readonly connection: Connection
  readonly names: Names
  readonly drops: Drops
  readonly records: Records
  readonly all: All
  readonly log: Log | undefined
}

/** Subscribes again whenever it must, from the last place whose records have been handed over. Only damage or loss ends it. */
export async function* follow(
  { connection, names, drops, records, all, log }: Followed,
  afterPosition: bigint,
  signal: AbortSignal,
): AsyncGenerator<StoredRecord[]> {
  let subscription: Subscription | undefined
  const unsubscribe = () => subscription?.close()
  let reached: Position | undefined
  let failures = 0
  let complaint: string | undefined

  async function* followOnce(): AsyncGenerator<StoredRecord[]> {
    const start = (reached ??= await all.startFor(afterPosition))
    await drops.refresh()
    await connection.call(async (call) => {
      unsubscribe()
      if (!signal.aborted) await (subscription = subscribe(call, names.records(''), start)).confirmed
    })
    // Servers up to 23.10 begin a subscription by skipping one event. If the event at `start` has been scavenged, that
    // is the next one. So it is read here, after the server has chosen, and is ignored if it comes again.
    let first = await all.firstFrom(start)
    for (let last = start; !signal.aborted; first = undefined) {
      const page = new Page()
      const take = ({ event, checkpoint }: Arrival) => {
        const position = event?.position ?? checkpoint
        if (!position || !isAfter(position, last)) return undefined
        last = position
        return event && position.commit > afterPosition ? page.add(records.find(event)) : undefined
      }
      if (first) take({ event: first })
      else if (!(await subscription?.pull(take))) return
      const complete = await records.complete(page)
      reached = last
      if (!first) failures = 0
      if (complete.length > 0) yield complete
    }
  }

  signal.addEventListener('abort', unsubscribe)
  try {
    while (!signal.aborted) {
      try {
        yield* followOnce()
      } catch (error) {
        if (error instanceof Unreadable || error instanceof HistoryLost) throw error
        // The connection reports an absence itself. Access may be given back, or denied by a server that is starting.
        const { message } = error as Error
        if (!(error instanceof Away) && !signal.aborted && message !== complaint) log?.error({}, (complaint = message))
      }
      unsubscribe()
      const pauseMs = Math.min(10 * 2 ** failures++, PAUSE_MAX_MS)
      await sleep(pauseMs, undefined, { signal }).catch(() => undefined)
    }
  } finally {
    signal.removeEventListener('abort', unsubscribe)
    unsubscribe()
  }
}
