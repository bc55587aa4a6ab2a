import * as E from 'fp-ts/lib/Either.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Refusal } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'

/** A sender can always wait out the first pause, so this is what bounds the records of one reason. */
const FIRST_PAUSE_MS = 60_000
const PAUSE_MAX_MS = 15 * 60_000

type RejectionLog = (origin: EventMetadata, sourceArn: string, refusal: Refusal) => Promise<void>

/** The rejections that a pause is holding back, and the latest of them. */
interface Held {
  count: number
  origin: EventMetadata
}

/**
 * Records rejected webhook requests for their owner. Anyone who has the URL can cause one, so a reason that recurs is
 * counted and recorded after ever longer pauses. Reasons are few and never quote the request, and each has its own
 * pause, so a flood hides neither another reason nor the account's refused calls.
 */
export const createRejectionLog = (context: Context): RejectionLog => {
  const { clock } = context
  const pausing = new Map<string, Held>()

  return async (origin, resource, refusal) => {
    const key = `${resource} ${refusal.message}`
    const earlier = pausing.get(key)
    if (earlier) return void Object.assign(earlier, { count: earlier.count + 1, origin })

    const held: Held = { count: 0, origin }
    const record = (unrecorded?: number) =>
      context
        .transact(streams.refusals, held.origin, () =>
          E.right([{ type: 'CallRefused', ...refusal, resource, unrecorded }]),
        )
        .catch((err: unknown) => context.log.error({ err }, 'A rejected webhook request could not be recorded'))
    const pause = (spanMs: number): void =>
      void clock.at(clock.nowMs() + spanMs, () => {
        if (held.count === 0) return void pausing.delete(key)
        void record(held.count - 1 || undefined)
        held.count = 0
        pause(Math.min(2 * spanMs, PAUSE_MAX_MS))
      })
    pausing.set(key, held)
    pause(FIRST_PAUSE_MS)
    await record()
  }
}
