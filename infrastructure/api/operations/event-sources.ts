import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import * as O from 'fp-ts/lib/Option.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { originOf } from '../../../domain/aggregates/event-source/configuration.js'
import { eventSourceDecider } from '../../../domain/aggregates/event-source/decide.js'
import {
  CreateEventSourceRequest,
  EventSourceRequest,
  ListEventSourcesRequest,
  UpdateEventSourceRequest,
} from '../../../domain/aggregates/event-source/requests.js'
import { eventSourceNotFound, secretRefsOf, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import { extractCreateSecrets } from '../../../domain/aggregates/event-source/webhook/extract-secrets.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import {
  createdEventSource,
  describeEventSource,
  eventSourceSummary,
  updatedEventSource,
} from '../../../projections/resources/responses/event-source.js'
import { resourceId } from '../../support/random.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { operation, type Call } from '../operation.js'
import { eventSourceCommands, executeAndEraseUnused, runAndEraseUnused, withBusLock } from './commands.js'

type Outcome = Promise<Result<EventSource>>

export const eventSourceOperations = (context: Context, secrets: SecretStore, baseUrl: () => string) => {
  const { buses, eventSources } = context.projections

  /** Each name has its own stream, so only a lock guards a token, the quota or a partner's offer. */
  const withOwnerLock = (owner: AccountRegion, work: () => Outcome): Outcome =>
    context.withLock(streams.eventSource(owner, ''), work)

  return {
    CreateEventSource: operation(CreateEventSourceRequest, (request, call) =>
      withOwnerLock(call.caller, () => create(context, secrets, request, call)).then(
        E.map((source) => createdEventSource(source, baseUrl())),
      ),
    ),

    DescribeEventSource: operation(EventSourceRequest, ({ EventSourceArn }, { caller }) =>
      pipe(
        eventSources.byArn(EventSourceArn, caller),
        E.map((source) => describeEventSource(source, baseUrl())),
      ),
    ),

    UpdateEventSource: operation(UpdateEventSourceRequest, (request, call) => {
      const { caller } = call
      const { EventSourceArn, Configuration = {} } = request
      const update = () =>
        eventSourceCommands.run(context, call, EventSourceArn, (_, source) => ({
          type: 'Update',
          request,
          caller,
          bus: source && buses.byId(source.busId),
          offer: eventSources.offerOf(caller, originOf(Configuration)),
        }))
      const updated = Configuration.PartnerEventsConfiguration ? withOwnerLock(caller, update) : update()
      return updated.then(E.map(updatedEventSource))
    }),

    DeleteEventSource: operation(EventSourceRequest, ({ EventSourceArn }, call) =>
      runAndEraseUnused(context, secrets, call, EventSourceArn, () => ({ type: 'Delete' })).then(E.map(() => ({}))),
    ),

    ListEventSources: operation(ListEventSourcesRequest, (request, { caller }) =>
      pipe(
        request.EventBusArn === undefined
          ? eventSources.list(request, caller)
          : E.flatMap(buses.inRegion(request.EventBusArn, caller.region), (bus) =>
              eventSources.list(request, caller, bus),
            ),
        E.map(({ rows, nextToken }) => ({ EventSources: rows.map(eventSourceSummary), NextToken: nextToken })),
      ),
    ),
  }
}

/** Resolves with the event source as it was when created, by this call or by the one that this repeats. */
const create = async (context: Context, secrets: SecretStore, given: CreateEventSourceRequest, call: Call): Outcome => {
  const { random, projections, settings } = context
  const { buses, eventSources } = projections
  const { caller } = call
  const earlier = () => eventSources.createdWith(caller, given.ClientToken)
  const saltRef = earlier()?.webhook?.saltRef
  const extracted = extractCreateSecrets(given, saltRef && (await secrets.get(saltRef)), () => random.uuid())
  if (E.isLeft(extracted)) return extracted

  await secrets.put(extracted.right.secrets)
  const id = resourceId(random)
  const facts = () => ({
    bus: O.toUndefined(O.fromEither(buses.inRegion(given.EventBusArn, caller.region))),
    offer: eventSources.offerOf(caller, originOf(given.Configuration)),
    sourcesOwned: eventSources.countIn(caller),
    quotas: settings.quotas,
    createdWithToken: earlier(),
  })
  return withBusLock(context, given.EventBusArn, () =>
    executeAndEraseUnused(context, secrets, call, {
      decider: eventSourceDecider,
      stream: streams.eventSource(caller, given.Name),
      load: () => E.right(eventSources.byName(caller, given.Name)),
      command: (nowMs) =>
        E.right({ type: 'Create', ...extracted.right.withRefs, id, caller, nowMs, ...facts() } as const),
      createdWithToken: earlier,
      secretRefsOf,
      stored: extracted.right.secrets.keys(),
    }),
  )
}

/** The caller is the bus's owner, so the event source may belong to any account. */
export const revokeEventSource = async (context: Context, arn: string, call: Call): Outcome => {
  const { account, region } = call.caller
  if (parseResourceArn(arn).region !== region) return eventSourceNotFound(arn)
  return execute(context, call, {
    ...eventSourceCommands.aggregate(context, call, arn),
    load: () => E.right(context.projections.eventSources.inRegion(arn, region)),
    command: () => E.right({ type: 'Revoke', callerAccount: account } as const),
  })
}
