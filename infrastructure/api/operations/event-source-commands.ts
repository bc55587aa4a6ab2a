// The shell around the event source's decider, and the one command that the server gives by itself.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { decide, type EventSourceCommand } from '../../../domain/aggregates/event-source/decide.js'
import type { EventSourceChange } from '../../../domain/aggregates/event-source/events.js'
import {
  eventSourceNotFound,
  evolve,
  secretRefsOf,
  type EventSource,
} from '../../../domain/aggregates/event-source/state.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import type { Call } from '../operation.js'
import { execute } from '../../runtime/execute.js'
import { runOrKeepTrying, runWhenDue } from './when-due.js'

export type Outcome = Promise<Result<EventSource>>

type CommandAt = (nowMs: number, source: EventSource | undefined) => EventSourceCommand

/** Runs a command on an existing event source. With no caller, the server acts as its owner. */
export const commandEventSource = (
  context: Context,
  origin: EventMetadata,
  arn: string,
  commandAt: CommandAt,
  load = (): Result<EventSource | undefined> =>
    context.projections.eventSources.byArn(arn, origin.caller ?? parseResourceArn(arn)),
): Outcome => {
  const { name, ...home } = parseResourceArn(arn)
  return execute<EventSource, EventSourceChange>(context, origin, {
    stream: streams.eventSource(home, name),
    load,
    decide: (source, nowMs) => decide(commandAt(nowMs, source), source),
    evolve,
  })
}

/** It is the bus's owner who revokes, so the event source may be any account's. */
export const revokeEventSource = async (context: Context, arn: string, call: Call): Outcome => {
  const { account, region } = call.caller
  if (parseResourceArn(arn).region !== region) return eventSourceNotFound(arn)
  const load = () => E.right(context.projections.eventSources.inRegion(arn, region))
  return commandEventSource(context, call, arn, () => ({ type: 'Revoke', callerAccount: account }), load)
}

/** Erases those of the secrets that the event source does not use now. Whatever a crash leaves is swept at start-up. */
export const eraseUnused = async (context: Context, secrets: SecretStore, id: string, refs: readonly string[]) => {
  const inUse = secretRefsOf(context.projections.eventSources.byId(id))
  const unused = refs.filter((ref) => !inUse.includes(ref))
  if (unused.length > 0) await runOrKeepTrying(context, 'erasing secrets', () => secrets.erase(unused))
}

/** Runs a command that may leave secrets unused: those that the event source had, or those `stored` for the command. */
export const commandAndErase = async (
  context: Context,
  secrets: SecretStore,
  origin: EventMetadata,
  arn: string,
  commandAt: CommandAt,
  stored: readonly string[] = [],
): Outcome => {
  let had: readonly string[] = []
  const outcome = await commandEventSource(context, origin, arn, (nowMs, source) => {
    had = secretRefsOf(source)
    return commandAt(nowMs, source)
  })
  await eraseUnused(context, secrets, parseResourceArn(arn).id, [...had, ...stored])
  return outcome
}

/** Sees to it that a replaced credential is erased when its grace is over. */
export const endGraceWhenDue = async (context: Context, secrets: SecretStore, source: EventSource): Promise<void> => {
  const { arn, webhook } = source
  if (!webhook?.previous) return
  const { secretRef, untilMs } = webhook.previous
  await runWhenDue(context, untilMs, `retiring a credential of ${arn}`, () =>
    commandAndErase(context, secrets, { cause: 'GraceEnd' }, arn, (nowMs) => ({ type: 'EndGrace', nowMs }), [
      secretRef,
    ]),
  )
}
