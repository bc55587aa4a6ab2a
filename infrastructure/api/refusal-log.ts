import * as E from 'fp-ts/lib/Either.js'
import { RateLimits } from '../../domain/rate-limit.js'
import type { CallRefused } from '../../domain/server/events.js'
import { streams } from '../../domain/streams.js'
import type { Context } from '../runtime/context.js'
import type { Call } from './operation.js'

/** A client stuck in a loop must not fill the disk, nor crowd out the refusals of another account. */
const RECORDED_PER_SECOND = 20
const MESSAGE_LENGTH_MAX = 1024

export type RefusalLog = (call: Call, refused: Omit<CallRefused, 'type' | 'unrecorded'>) => Promise<void>

/** Records refused writes. Failing to record one does not change the caller's answer. */
export const createRefusalLog = (context: Context): RefusalLog => {
  const limits = new RateLimits()
  const skipped = new Map<string, number>()
  return async (call, refused) => {
    const { account } = call.caller
    const unrecorded = skipped.get(account)
    if (!limits.admit(account, RECORDED_PER_SECOND, 1, context.clock.nowMs()))
      return void skipped.set(account, (unrecorded ?? 0) + 1)
    const message = refused.message.slice(0, MESSAGE_LENGTH_MAX)
    const event: CallRefused = { type: 'CallRefused', ...refused, message, unrecorded }
    skipped.delete(account)
    await context
      .transact(streams.refusals, call, () => E.right([event]))
      .catch((err: unknown) => context.log.error({ err }, 'A refusal could not be recorded'))
  }
}
