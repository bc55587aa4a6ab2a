// The commands that the server gives by itself, some time after a caller's change.
import * as E from 'fp-ts/lib/Either.js'
import { apiDestinationDecider } from '../../../domain/aggregates/api-destination/decide.js'
import {
  retiringOf,
  signingSecretRefsOf,
  type ApiDestination,
} from '../../../domain/aggregates/api-destination/state.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { transitionDueMs, type Bus } from '../../../domain/aggregates/bus/state.js'
import type { EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import {
  busCommands,
  executeAndEraseUnused,
  runAndEraseUnused,
  runOrKeepTrying,
  subscriberCommands,
} from './commands.js'

/** Waits for work that is due already, so that the caller's next call finds it done. Later work is only scheduled. */
export const runWhenDue = async (
  context: Context,
  dueMs: number,
  what: string,
  work: () => Promise<unknown>,
): Promise<void> => {
  if (dueMs <= context.clock.nowMs()) await runOrKeepTrying(context, what, work)
  else context.clock.at(dueMs, () => context.inBackground(what, work))
}

/** Counts the resources that keep a bus from being deleted. */
export const dependantsOf = ({ projections }: Context, busId: string) => ({
  unrevokedSubscribers: projections.subscribers.unrevokedCountOn(busId),
  unrevokedEventSources: projections.eventSources.unrevokedCountOn(busId),
})

/** Takes a bus out of CREATING, UPDATING or DELETING when that is due, if it is in one of them. */
export const finishTransition = async (context: Context, bus: Bus | undefined): Promise<void> => {
  const transitionMs = context.settings.busTransitionMs
  const dueMs = bus && transitionDueMs(bus, transitionMs)
  if (bus === undefined || dueMs === undefined) return
  await runWhenDue(context, dueMs, `finishing a change to ${bus.arn}`, () =>
    busCommands.run(context, { cause: 'BusTransition' }, bus.arn, (nowMs) => ({
      type: 'FinishTransition',
      nowMs,
      transitionMs,
      ...dependantsOf(context, bus.id),
    })),
  )
}

/** Ends the wait for private connectivity to MSK. There is no network to set up, so it lasts as a bus's transitions do. */
export const finishProvisioning = async (
  context: Context,
  { arn, provisioning, createdMs }: Subscriber,
): Promise<void> => {
  if (!provisioning) return
  await runWhenDue(context, createdMs + context.settings.busTransitionMs, `provisioning ${arn}`, () =>
    subscriberCommands.run(context, { cause: 'Provisioning' }, arn, () => ({ type: 'FinishProvisioning' })),
  )
}

/** Erases a webhook's replaced credential when its grace period is over. */
export const endGraceWhenDue = async (context: Context, secrets: SecretStore, source: EventSource): Promise<void> => {
  const { arn, webhook } = source
  if (!webhook?.previous) return
  const { secretRef, untilMs } = webhook.previous
  const endGrace = (nowMs: number) => ({ type: 'EndGrace', nowMs }) as const
  await runWhenDue(context, untilMs, `retiring a credential of ${arn}`, () =>
    runAndEraseUnused(context, secrets, { cause: 'GraceEnd' }, arn, endGrace, [secretRef]),
  )
}

/** Erases each signing secret that a rotation replaced, when its overlap is over. */
export const retireSecretsWhenDue = async (
  context: Context,
  secrets: SecretStore,
  destination: ApiDestination,
): Promise<void> => {
  const { arn, name } = destination
  for (const [secretRef, atMs] of retiringOf(destination))
    await runWhenDue(context, atMs, `retiring a signing secret of ${arn}`, () =>
      executeAndEraseUnused(
        context,
        secrets,
        { cause: 'OverlapEnd' },
        {
          decider: apiDestinationDecider,
          stream: streams.apiDestination(parseArn(arn), name),
          load: () => E.right(context.projections.apiDestinations.byArn(arn)),
          command: (nowMs) => E.right({ type: 'RetireSigningSecrets', nowMs } as const),
          secretRefsOf: signingSecretRefsOf,
          stored: [secretRef],
        },
      ),
    )
}
