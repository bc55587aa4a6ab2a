import { streamNameFilter, type AllStreamRecordedEvent, type Position } from '@eventstore/db-client'
import { once } from 'node:events'
import type { Call } from './connection.js'

/** In windows of 32 events that the server has scanned. */
const CHECKPOINT_INTERVAL = 32
/** Beyond this many unread events, the server is made to wait. */
const BUFFERED_MAX = 64

/** An event, or word that the server has scanned this far. */
export interface Arrival {
  readonly event?: AllStreamRecordedEvent
  readonly checkpoint?: Position
}

/** One subscription to the streams with that prefix. It is over once it fails, ends or is closed. */
export const subscribe = ({ api, options }: Call, prefix: string, fromPosition: Position) => {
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
    /** Waits for an arrival. Then hands over those that are there, until `take` has had enough. False when it is over. */
    async pull(take: (arrival: Arrival) => 'enough' | undefined): Promise<boolean> {
      for (let isAny = false; !isOver;) {
        const arrival = stream.read() as Arrival | null
        if (arrival && take(arrival)) return true
        if (arrival) isAny = true
        else if (isAny) return true
        else await new Promise<void>((resolve) => (wake = resolve))
      }
      return false
    },
  }
}
export type Subscription = ReturnType<typeof subscribe>
