// Connects each decider to its stream and its projection, and keeps the secret store in step with the commands.
import * as E from 'fp-ts/lib/Either.js'
import { apiDestinationDecider, type ApiDestinationCommand } from '../../../domain/aggregates/api-destination/decide.js'
import { assignSecretRefs } from '../../../domain/aggregates/api-destination/signing.js'
import { signingSecretRefsOf, type ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { busDecider } from '../../../domain/aggregates/bus/decide.js'
import { eventSourceDecider, type EventSourceCommand } from '../../../domain/aggregates/event-source/decide.js'
import { secretRefsOf, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import { subscriberDecider } from '../../../domain/aggregates/subscriber/decide.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { ResourceDecider } from '../../../domain/event-sourcing/decider.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import type { Context } from '../../runtime/context.js'
import { execute, type Aggregate } from '../../runtime/execute.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import type { Call } from '../operation.js'

type Arn = ReturnType<typeof parseResourceArn>

/** The commands on one kind of resource that is found by ARN. With no caller, the server acts as the resource's owner. */
const commandsOf = <Command, State, Event extends DomainEvent>(
  decider: ResourceDecider<Command, State, Event>,
  streamOf: (arn: Arn) => string,
  projectionOf: (context: Context) => { byArn(arn: string, caller: AccountRegion): Result<State> },
) => {
  const aggregate = (context: Context, origin: EventMetadata, arn: string): Aggregate<Command, State, Event> => ({
    decider,
    stream: streamOf(parseResourceArn(arn)),
    load: () => projectionOf(context).byArn(arn, origin.caller ?? parseResourceArn(arn)),
  })
  const run = (
    context: Context,
    origin: EventMetadata,
    arn: string,
    commandAt: (nowMs: number, state: State | undefined) => Command,
  ): Promise<Result<State>> =>
    execute(context, origin, {
      ...aggregate(context, origin, arn),
      command: (nowMs, state) => E.right(commandAt(nowMs, state)),
    })
  return { aggregate, run }
}

export const busCommands = commandsOf(
  busDecider,
  (arn) => streams.bus(arn, arn.name),
  ({ projections }) => projections.buses,
)

export const subscriberCommands = commandsOf(
  subscriberDecider,
  (arn) => streams.subscriber(arn.id),
  ({ projections }) => projections.subscribers,
)

export const eventSourceCommands = commandsOf(
  eventSourceDecider,
  (arn) => streams.eventSource(arn, arn.name),
  ({ projections }) => projections.eventSources,
)

/** Deleting a bus and creating an event source on it write different streams, so a lock keeps them apart. */
export const withBusLock = <A>(context: Context, busArn: string, work: () => Promise<A>): Promise<A> =>
  context.withLock(`sources-of-${parseResourceArn(busArn).id}`, work)

/** Runs work that must not be left undone. If it fails, it is retried in the background and the caller is not told. */
export const runOrKeepTrying = async (context: Context, what: string, work: () => Promise<unknown>): Promise<void> => {
  await work().catch(() => context.inBackground(what, work))
}

/**
 * Erases the secrets among `refs` that are not in use. A command stores its secrets before it runs, so that no domain
 * event refers to one that a crash lost, and calls this afterwards. Start-up erases whatever a failure leaves behind.
 */
export const eraseUnused = async (
  context: Context,
  secrets: SecretStore,
  refs: readonly string[],
  inUse: readonly string[],
): Promise<void> => {
  const unused = refs.filter((ref) => !inUse.includes(ref))
  if (unused.length > 0) await runOrKeepTrying(context, 'erasing secrets', () => secrets.erase(unused))
}

/** Runs a command on an event source, then erases the secrets that it had, or that were `stored`, and no longer needs. */
export const runAndEraseUnused = async (
  context: Context,
  secrets: SecretStore,
  origin: EventMetadata,
  arn: string,
  commandAt: (nowMs: number) => EventSourceCommand,
  stored: readonly string[] = [],
): Promise<Result<EventSource>> => {
  let had: readonly string[] = []
  const result = await eventSourceCommands.run(context, origin, arn, (nowMs, source) => {
    had = secretRefsOf(source)
    return commandAt(nowMs)
  })
  const inUse = secretRefsOf(context.projections.eventSources.byId(parseResourceArn(arn).id))
  await eraseUnused(context, secrets, [...had, ...stored], inUse)
  return result
}

/** Runs commands on API destinations, and keeps in the secret store exactly the signing secrets that they use. */
export const apiDestinationCommands = (context: Context, secrets: SecretStore) => {
  const run = async (call: Call, name: string, command: ApiDestinationCommand, stored: readonly string[] = []) => {
    const current = () => context.projections.apiDestinations.byName(call.caller, name)
    let before: ApiDestination | undefined
    const result = await execute(context, call, {
      decider: apiDestinationDecider,
      stream: streams.apiDestination(call.caller, name),
      load: () => E.right((before = current())),
      command: () => E.right(command),
    })
    await eraseUnused(context, secrets, [...stored, ...signingSecretRefsOf(before)], signingSecretRefsOf(current()))
    return result
  }

  const runWithSecrets = async (
    call: Call,
    name: string,
    signingSecrets: readonly string[],
    commandFor: (secretRefs: readonly string[]) => ApiDestinationCommand,
  ): Promise<Result<ApiDestination>> => {
    const byRef = assignSecretRefs(signingSecrets, context.random.uuid())
    if (E.isLeft(byRef)) return byRef
    await secrets.put(byRef.right)
    const secretRefs = [...byRef.right.keys()]
    return run(call, name, commandFor(secretRefs), secretRefs)
  }

  return { run, runWithSecrets }
}
