import { streamNameFilter, type AllStreamRecordedEvent, type Position } from '@eventstore/db-client'
import { setTimeout as sleep } from 'node:timers/promises'
import { once } from 'node:events'
import type { Log } from '../../../support/log.js'
import { HistoryLost } from '../history-lost.js'
import type { StoredRecord } from '../event-store.js'
import type { Names } from './address.js'
import { isAfter, type All } from './all.js'
import { Unavailable, type Call, type Connection } from './connection.js'
import type { Drops } from './drops.js'
import { Page, Unreadable, type Records } from './records.js'

/** How often the server reports a checkpoint, in windows of 32 events that it has scanned. */
const CHECKPOINT_INTERVAL = 32
/** Beyond this many unread events, the server is made to wait. */
const BUFFERED_MAX = 64

/** One message of a subscription: an event, or a checkpoint that says how far the server has scanned. */
interface Message {
  readonly event?: AllStreamRecordedEvent
  readonly checkpoint?: Position
}

/** Subscribes to the streams with that prefix. The subscription is over once it fails, ends or is closed. */
const subscribe = ({ api, options }: Call, prefix: string, fromPosition: Position) => {
  const filter = streamNameFilter({
    prefixes: [prefix],
    checkpointInterval: CHECKPOINT_INTERVAL,
    // The client reports a checkpoint ahead of the events that it still holds. Here it queues behind them.
    checkpointReached: (_, checkpoint) => void stream.push({ checkpoint }),
  })
  const stream = api.subscribeToAll({ ...options, fromPosition, filter }, { highWaterMark: BUFFERED_MAX })
  let isOver = false
  let wake = (): void => undefined
  const close = () => {
    if (isOver) return
    isOver = true
    wake()
    // It rejects if the call never began, and then there is nothing to cancel.
    stream.unsubscribe().catch(() => undefined)
  }
  const over = new Promise<never>((_, reject) =>
    stream.on('error', reject).on('end', () => reject(new Error('it ended the subscription'))),
  )
  over.catch(close)
  stream.on('readable', () => wake())

  return {
    confirmed: Promise.race([once(stream, 'confirmation'), over]),
    close,
    /** Waits for messages, and passes them to `take` until it has enough. Returns false once it is over. */
    async pull(take: (received: Message) => 'enough' | undefined): Promise<boolean> {
      for (let isAny = false; !isOver;) {
        const received = stream.read() as Message | null
        if (received && take(received)) return true
        if (received) isAny = true
        else if (isAny) return true
        else await new Promise<void>((resolve) => (wake = resolve))
      }
      return false
    },
  }
}
type Subscription = ReturnType<typeof subscribe>

const PAUSE_MAX_MS = 500

interface Followed {
  readonly connection: Connection
  readonly names: Names
  readonly drops: Drops
  readonly records: Records
  readonly all: All
  readonly log: Log | undefined
}

/**
 * Implements `follow`. After a failure it subscribes again from the last record that it yielded. It throws only if
 * records are damaged or lost.
 */
export async function* follow(
  { connection, names, drops, records, all, log }: Followed,
  afterPosition: bigint,
  signal: AbortSignal,
): AsyncGenerator<StoredRecord[]> {
  let subscription: Subscription | undefined
  const unsubscribe = () => subscription?.close()
  let reached: Position | undefined
  let failures = 0
  let lastLogged: string | undefined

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
      const take = ({ event, checkpoint }: Message) => {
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
        // The connection logs an outage itself. Denied access is retried, since it may be restored or the server be
        // starting.
        const { message } = error as Error
        if (!(error instanceof Unavailable) && !signal.aborted && message !== lastLogged)
          log?.error({}, (lastLogged = message))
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
