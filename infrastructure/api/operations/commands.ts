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
import { execute, type Aggregate, type Execution } from '../../runtime/execute.js'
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

interface ExecutionWithSecrets<Command, State, Event> extends Execution<Command, State, Event> {
  readonly secretRefsOf: (state: State | undefined) => readonly string[]
  /** The secrets that were stored for this command. They come first, so that no event refers to one that a crash lost. */
  readonly stored: Iterable<string>
}

/**
 * Executes a command, then erases the secrets that the resource had, or that were `stored`, and no longer needs. If the
 * append may or may not have been written, nothing is erased until start-up.
 */
export const executeAndEraseUnused = async <Command, State, Event extends DomainEvent>(
  context: Context,
  secrets: SecretStore,
  origin: EventMetadata,
  { secretRefsOf, stored, ...execution }: ExecutionWithSecrets<Command, State, Event>,
): Promise<Result<State>> => {
  let had: readonly string[] = []
  const result = await execute(context, origin, {
    ...execution,
    command(nowMs, state) {
      had = secretRefsOf(state)
      return execution.command(nowMs, state)
    },
  })
  const current = execution.load()
  const inUse = new Set(E.isRight(current) ? secretRefsOf(current.right) : [])
  const unused = [...stored, ...had].filter((ref) => !inUse.has(ref))
  if (unused.length > 0) await runOrKeepTrying(context, 'erasing secrets', () => secrets.erase(unused))
  return result
}

/** Runs a command on an event source, and erases the secrets that it no longer needs. */
export const runAndEraseUnused = (
  context: Context,
  secrets: SecretStore,
  origin: EventMetadata,
  arn: string,
  commandAt: (nowMs: number) => EventSourceCommand,
  stored: readonly string[] = [],
): Promise<Result<EventSource>> =>
  executeAndEraseUnused(context, secrets, origin, {
    ...eventSourceCommands.aggregate(context, origin, arn),
    command: (nowMs) => E.right(commandAt(nowMs)),
    secretRefsOf,
    stored,
  })

/** Runs commands on API destinations, and keeps in the secret store exactly the signing secrets that they use. */
export const apiDestinationCommands = (context: Context, secrets: SecretStore) => {
  const run = (call: Call, name: string, command: ApiDestinationCommand, stored: readonly string[] = []) =>
    executeAndEraseUnused(context, secrets, call, {
      decider: apiDestinationDecider,
      stream: streams.apiDestination(call.caller, name),
      load: () => E.right(context.projections.apiDestinations.byName(call.caller, name)),
      command: () => E.right(command),
      secretRefsOf: signingSecretRefsOf,
      stored,
    })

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
