import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { CLAIM_LAPSES_AFTER_MS, holdsClaim } from '../../../domain/aggregates/bus/claim.js'
import { busDecider } from '../../../domain/aggregates/bus/decide.js'
import type { ClaimPurpose } from '../../../domain/aggregates/bus/events.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import type { SubscriberCommand } from '../../../domain/aggregates/subscriber/decide.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import { execute, type Execution } from '../../runtime/execute.js'
import { busCommands, runOrKeepTrying } from './commands.js'

interface Claim {
  readonly busArn: string
  readonly subscriberId: string
  readonly purpose: ClaimPurpose
}

/**
 * Creates or deletes a subscriber in three appends: a claim to the bus's stream, the change to the subscriber's, and
 * the claim's settlement.
 */
export const executeUnderClaim = async (
  context: Context,
  origin: EventMetadata,
  { busArn, subscriberId, purpose }: Claim,
  execution: Execution<SubscriberCommand, Subscriber, SubscriberChange>,
) => {
  const { decider, load, command } = execution

  /** There is nothing to guard if nothing changes, or if the subscriber was revoked and has outlived its bus. */
  const busToGuard = (changes: readonly SubscriberChange[]): Bus | undefined =>
    changes.length === 0 ? undefined : context.projections.buses.byId(parseResourceArn(busArn).id)

  const asOf = await fenceLapsedClaim(context, busArn)
  // The command is tried first without being recorded, so that a refused request never holds up another.
  const claimIfAccepted = (nowMs: number) =>
    pipe(
      load(),
      E.flatMap((subscriber) => E.flatMap(command(nowMs, subscriber), (given) => decider.decide(given, subscriber))),
      E.map(busToGuard),
      E.flatMap((bus) =>
        bus ? busDecider.decide({ type: 'Claim', subscriberId, purpose, nowMs: asOf(nowMs) }, bus) : E.right([]),
      ),
    )

  const stillClaimed = (changes: readonly SubscriberChange[]): Result<unknown> => {
    const bus = busToGuard(changes)
    return bus ? holdsClaim(bus, subscriberId) : E.right(undefined)
  }

  const settle = () => settleClaim(context, busArn, subscriberId)

  const { stream: busStream } = busCommands.aggregate(context, origin, busArn)
  const claimed = await context.transact(busStream, origin, claimIfAccepted).catch(async (failure: unknown) => {
    // An append that failed may have been written all the same.
    await settle()
    throw failure
  })
  if (E.isLeft(claimed)) return claimed
  return execute(context, origin, {
    ...execution,
    decider: { ...decider, decide: (given, subscriber) => E.tap(decider.decide(given, subscriber), stillClaimed) },
  }).finally(settle)
}

/**
 * Makes sure that an abandoned create can never be appended. Its node may only be frozen, or its append still on the
 * way.
 */
const fenceUnlessCreated = async (context: Context, subscriberId: string): Promise<void> => {
  const stream = streams.subscriber(subscriberId)
  if (context.projections.streams.headOf(stream).revision < 0) await context.fence(stream)
}

/**
 * Fences the create behind a lapsed claim. Call it before a command that could find the bus's claim lapsed. It returns
 * a function that gives the time to decide that command at, which lets no claim lapse but the one that was fenced here.
 */
export const fenceLapsedClaim = async (context: Context, busArn: string): Promise<(nowMs: number) => number> => {
  const claimNow = () => context.projections.buses.byId(parseResourceArn(busArn).id)?.claim
  const found = claimNow()
  const lapsed = found && context.clock.nowMs() - found.sinceMs >= CLAIM_LAPSES_AFTER_MS ? found : undefined
  if (lapsed) await fenceUnlessCreated(context, lapsed.subscriberId)
  return (nowMs) => {
    const claim = claimNow()
    return claim && claim.subscriberId !== lapsed?.subscriberId ? claim.sinceMs : nowMs
  }
}

/** Whether the claimed change happened is read from the subscriber's own stream, so anyone can settle a claim. */
export const settleClaim = (context: Context, busArn: string, subscriberId: string): Promise<void> =>
  runOrKeepTrying(context, `settling a claim on ${busArn}`, async () => {
    const { buses, subscribers } = context.projections
    const isOpen = buses.byId(parseResourceArn(busArn).id)?.claim?.subscriberId === subscriberId
    if (isOpen) await fenceUnlessCreated(context, subscriberId)
    await busCommands.run(context, { cause: 'ClaimSettlement' }, busArn, () => ({
      type: 'SettleClaim',
      subscriberId,
      subscriberExists: subscribers.byId(subscriberId) !== undefined,
    }))
  })
