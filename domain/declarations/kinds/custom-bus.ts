// How the resources of the Custom Event Bus API are declared.
import * as E from 'fp-ts/lib/Either.js'
import { decide as decideBus } from '../../aggregates/bus/decide.js'
import { decidePolicy } from '../../aggregates/bus/policy-commands.js'
import { CreateBusRequest } from '../../aggregates/bus/requests.js'
import { placeholderBus, type Bus } from '../../aggregates/bus/state.js'
import { originOf, typeOf } from '../../aggregates/event-source/configuration.js'
import { create as createEventSource } from '../../aggregates/event-source/create.js'
import { CreateEventSourceRequest, type Configuration } from '../../aggregates/event-source/requests.js'
import type { EventSource } from '../../aggregates/event-source/state.js'
import {
  authOf,
  credentialMemberOf,
  suppliedIn,
  withAuth,
  withoutCredentials,
} from '../../aggregates/event-source/webhook/credentials.js'
import { extractCreateSecrets } from '../../aggregates/event-source/webhook/extract-secrets.js'
import { create as createSubscriber } from '../../aggregates/subscriber/create.js'
import { CreateSubscriberRequest } from '../../aggregates/subscriber/requests.js'
import { evolve as evolveSubscriber, type Subscriber } from '../../aggregates/subscriber/state.js'
import { subscriptionOf } from '../../aggregates/subscriber/subscriptions.js'
import { parseResourceArn } from '../../aws/arn.js'
import { present } from '../../aws/classic-api.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { PutPolicyRequest } from '../../policy/requests.js'
import { targetTypeOf } from '../../targets/target-types.js'
import {
  ID,
  noSubscriptions,
  revisedMembers,
  updating,
  type Call,
  type Change,
  type DryRunContext,
  type Existing,
  type KindDefinition,
} from './definition.js'

const idIn = (arn: string): string => parseResourceArn(arn).id

/** A resource that is made again has a new ARN, so a declaration can look right while nothing is delivered. */
export const isDeletedTarget = (arn: string, { apiDestinations, buses }: Existing): boolean => {
  const type = targetTypeOf(arn)
  return (
    (type === 'api-destination' && !apiDestinations.byArn(arn)) || (type === 'custom-bus' && !buses.byId(idIn(arn)))
  )
}

export const buses: KindDefinition<CreateBusRequest, Bus> = {
  label: 'bus',
  api: 'v2',
  request: CreateBusRequest,
  nameIn: 'Name',
  find: (existing, home, { Name }) => existing.buses.byName(home, Name),
  dryRun(request, home, context) {
    const facts = { ...context, home, id: ID, busesOwned: 0, createdWithToken: undefined }
    return noSubscriptions(decideBus({ type: 'Create', request, ...facts }, undefined))
  },
  create: (request) => [['CreateEventBus', request]],
  update: (change) =>
    E.right(updating('UpdateEventBus', { EventBusArn: change.found.arn }, revisedMembers(change, ['Name']))),
  // 0.1.0 recorded a declared period of one day as it did the default, so that period must be given again.
  lapsed: ({ isKeepingInferred, retentionDays }, { StorageConfiguration }) =>
    isKeepingInferred && StorageConfiguration?.RetentionPeriodInDays === retentionDays ? ['StorageConfiguration'] : [],
}

const busWithPolicy = (existing: Existing, arn: string): Bus | undefined => {
  const bus = existing.buses.byId(idIn(arn))
  return bus?.policies?.default && bus
}

export const resourcePolicies: KindDefinition<PutPolicyRequest, Bus> = {
  label: 'resource policy',
  api: 'v2',
  request: PutPolicyRequest,
  nameIn: 'ResourceArn',
  references: { ResourceArn: 'buses' },
  find: (existing, _, { ResourceArn }) => busWithPolicy(existing, ResourceArn),
  dryRun: (request, _, { policyBytesMax: bytesMax }) =>
    noSubscriptions(
      decidePolicy({ type: 'PutPolicy', request, revisionId: ID, bytesMax }, placeholderBus(request.ResourceArn)),
    ),
  create: (request) => [['PutResourcePolicy', request]],
  update: ({ request }) => E.right([['PutResourcePolicy', request]]),
  remove: (existing, ResourceArn) =>
    busWithPolicy(existing, ResourceArn) ? [['DeleteResourcePolicy', { ResourceArn }]] : [],
}

const START = ['StartingPosition', 'PointInTimeConfiguration']

const fixedMemberOf = (change: Change<CreateSubscriberRequest, Subscriber>): string | undefined => {
  const { request, found, revised, wasDeclared } = change
  if (revised.includes('InvokeConfiguration') && request.InvokeConfiguration.TargetArn !== found.targetArn)
    return 'InvokeConfiguration.TargetArn'
  if (revised.includes('Type') && (request.Type ?? 'UNORDERED') !== found.ordering) return 'Type'
  // A subscriber that was made some other way need not have started where the declaration says.
  const replays = request.StartingPosition === 'POINT_IN_TIME' || found.replay !== undefined
  return wasDeclared && replays ? START.find((member) => revised.includes(member)) : undefined
}

/** A bus that is yet to be made has no history. Another account's is left for the call itself to judge. */
const windowStartOf = (busArn: string, home: AccountRegion, { existing, nowMs }: DryRunContext): number => {
  const { account, id } = parseResourceArn(busArn)
  if (!existing || account !== home.account) return 0
  return existing.buses.byId(id) ? existing.retentionWindowStartMs(id, nowMs) : nowMs
}

export const subscribers: KindDefinition<CreateSubscriberRequest, Subscriber> = {
  label: 'subscriber',
  api: 'v2',
  request: CreateSubscriberRequest,
  nameIn: 'Name',
  busIn: 'EventBusArn',
  references: { EventBusArn: 'buses', 'InvokeConfiguration.TargetArn': 'target' },
  // A bus takes one claim at a time, and refuses a second. It may be given by name or by ARN.
  queueOf: ({ EventBusArn }) => parseResourceArn(String(EventBusArn)).name || EventBusArn,
  find: (existing, { account }, { EventBusArn, Name }) => existing.subscribers.byName(idIn(EventBusArn), account, Name),
  dryRun(request, home, context) {
    const emptyBus = {
      windowStartMs: windowStartOf(request.EventBusArn, home, context),
      nameIsTaken: false,
      subscribersOnBus: 0,
      replaysOnBus: 0,
    }
    const facts = { ...context, home, id: ID, createdWithToken: undefined, bus: placeholderBus(request.EventBusArn) }
    const created = createSubscriber({ type: 'Create', request, ...facts, ...emptyBus })
    if (E.isLeft(created)) return created
    return E.right(created.right.map((event) => subscriptionOf(evolveSubscriber(undefined, event, context.nowMs))))
  },
  create: (request) => [['CreateSubscriber', request]],
  update(change) {
    const fixed = fixedMemberOf(change)
    if (fixed) return E.left(fixed)
    const members = revisedMembers(change, ['Name', 'EventBusArn', 'Type', ...START], { State: 'RUNNING' })
    return E.right(updating('UpdateSubscriber', { SubscriberArn: change.found.arn }, members))
  },
  remove: (existing, SubscriberArn) =>
    existing.subscribers.byId(idIn(SubscriberArn)) ? [['DeleteSubscriber', { SubscriberArn }]] : [],
  warningOf: ({ targetArn }, existing) =>
    isDeletedTarget(targetArn, existing)
      ? {
          message: "A declared subscriber's target has been deleted.",
          remedy: 'Declare the subscriber under another name.',
        }
      : undefined,
}

/** Splits off a webhook's credentials, because an update must not carry them. */
const partsOfConfiguration = (given: Configuration) => {
  const auth = authOf(given)
  if (!auth) return { Configuration: given }
  const { secret, username: Username } = suppliedIn(auth)
  const Credential = secret === undefined ? undefined : { [credentialMemberOf(auth)]: secret }
  return { Configuration: withAuth(given, withoutCredentials(auth)), ...present({ Credential, Username }) }
}

/** No partner is here to make its offer, so the declaration makes it. A second offer changes nothing. */
const offerFor = (configuration: Configuration): Call[] =>
  configuration.PartnerEventsConfiguration ? [['OfferPartnerEventSource', { Name: originOf(configuration) }]] : []

const fixedTypeOf = (configuration: Configuration): string => {
  const auth = authOf(configuration)
  return auth ? credentialMemberOf(auth) : typeOf(configuration)
}

export const eventSources: KindDefinition<CreateEventSourceRequest, EventSource> = {
  label: 'event source',
  api: 'v2',
  request: CreateEventSourceRequest,
  nameIn: 'Name',
  references: { EventBusArn: 'buses' },
  holdsSecrets: true,
  find: (existing, home, { Name }) => existing.eventSources.byName(home, Name),
  dryRun: (given, home, context) =>
    E.flatMap(
      extractCreateSecrets(given, undefined, () => ID),
      ({ withRefs }) => {
        // Whether another account's bus lets the caller in is known only when the call is made.
        const bus = { ...placeholderBus(given.EventBusArn), shares: { [home.account]: 'FullAccess' } } as const
        const facts = { ...context, id: ID, caller: home, bus, sourcesOwned: 0, createdWithToken: undefined }
        return noSubscriptions(
          createEventSource({ type: 'Create', ...withRefs, offer: 'PENDING', ...facts }, undefined),
        )
      },
    ),
  create: (request) => [...offerFor(request.Configuration), ['CreateEventSource', request]],
  partsOf: (members) => ({ ...members, ...partsOfConfiguration(members.Configuration as Configuration) }),
  update({ request: given, found, revised, wasDeclared }) {
    if (given.EventBusArn !== found.busArn) return E.left('EventBusArn')
    if (fixedTypeOf(given.Configuration) !== fixedTypeOf(found.configuration)) return E.left('Configuration')
    if (wasDeclared && revised.includes('Username')) return E.left('Username')
    const request = { ...given, ...partsOfConfiguration(given.Configuration) }
    const members = revisedMembers({ request, revised }, ['Name', 'EventBusArn', 'Credential', 'Username'])
    const naming = { EventSourceArn: found.arn }
    const rotation = revised.includes('Credential') && 'Credential' in request ? { Credential: request.Credential } : {}
    return E.right([
      ...offerFor(given.Configuration),
      ...updating('UpdateEventSource', naming, members),
      ...updating('RotateWebhookCredentials', naming, rotation),
    ])
  },
}
