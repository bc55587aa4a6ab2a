import * as E from 'fp-ts/lib/Either.js'
import { startOf } from '../../domain/support/excerpt.js'
import { RateLimits } from '../../domain/support/rate-limit.js'
import type { CallRefused, UnstoredPublishes } from '../../domain/server/events.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Context } from '../runtime/context.js'
import type { Call } from './operation.js'

/** A client stuck in a loop must not fill the disk, nor crowd out the refusals of another account. */
const RECORDED_PER_SECOND = 20
const MESSAGE_LENGTH_MAX = 1024
/** How long the publish metrics may lack refusals that came too fast. */
const FLUSH_AFTER_MS = 1000

type Refused = Omit<CallRefused, 'type' | 'unrecorded' | 'publishes'>

/** `submitted` is given for a publish: how many entries it had. */
export type RefusalLog = (call: Call, refused: Refused, submitted?: number) => Promise<void>

/** An account's refusals since its last record, the latest included. */
interface Unrecorded {
  readonly count: number
  readonly call: Call
  readonly refused: Refused
  readonly publishes: Map<string, UnstoredPublishes>
  readonly cancelTimer?: () => void
}

const NONE = { accepted: 0, throttled: 0, refused: 0, failedEntries: 0 }

const counting = (before: UnstoredPublishes, { code, entries }: Refused, submitted: number): UnstoredPublishes => {
  const failedEntries = before.failedEntries + (entries ?? submitted)
  if (entries !== undefined)
    return { ...before, failedEntries, accepted: before.accepted + Number(entries === submitted) }
  const kind = code === 'Throttling' ? 'throttled' : 'refused'
  return { ...before, failedEntries, [kind]: before[kind] + 1 }
}

/** Records refused writes. Failing to record one does not change the caller's answer. */
export const createRefusalLog = (context: Context): RefusalLog => {
  const { clock, projections } = context
  const limits = new RateLimits()
  const waiting = new Map<string, Unrecorded>()

  /** The bus that a publish was for, and the event source that made it, if one did. */
  const countedUnder = ({ cause, caller: { region } }: Call, arn: string | undefined): string[] => {
    if (!arn) return []
    const source = cause === 'FeedEventSources' && projections.eventSources.inRegion(arn, region)
    if (source) return [source.busId, source.id]
    const classicBus = projections.classicBuses.byArn(arn)
    if (classicBus) return [classicBus.id]
    const bus = projections.buses.inRegion(arn, region)
    return E.isRight(bus) ? [bus.right.id] : []
  }

  const record = async (account: string): Promise<void> => {
    const unrecorded = waiting.get(account)
    if (!unrecorded) return
    waiting.delete(account)
    const { count, call, refused, publishes, cancelTimer } = unrecorded
    cancelTimer?.()
    const event: CallRefused = {
      type: 'CallRefused',
      ...refused,
      message: startOf(refused.message, MESSAGE_LENGTH_MAX),
      unrecorded: count - 1 || undefined,
      publishes: publishes.size > 0 ? [...publishes.values()] : undefined,
    }
    await context
      .transact(streams.refusals, call, () => E.right([event]))
      .catch((err: unknown) => context.log.error({ err }, 'A refusal could not be recorded'))
  }

  return async (call, refused, submitted) => {
    const { account } = call.caller
    const { count = 0, publishes = new Map<string, UnstoredPublishes>(), ...earlier } = waiting.get(account) ?? {}
    if (submitted !== undefined)
      for (const busId of countedUnder(call, refused.resource))
        publishes.set(busId, counting(publishes.get(busId) ?? { busId, ...NONE }, refused, submitted))
    const unrecorded: Unrecorded = { ...earlier, count: count + 1, call, refused, publishes }
    waiting.set(account, unrecorded)
    if (limits.admit(account, RECORDED_PER_SECOND, 1, clock.nowMs())) return record(account)
    if (publishes.size === 0 || unrecorded.cancelTimer) return
    const cancelTimer = clock.at(clock.nowMs() + FLUSH_AFTER_MS, () => void record(account))
    waiting.set(account, { ...unrecorded, cancelTimer })
  }
}
