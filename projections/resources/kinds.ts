// The kinds of resource, and what can be done with each. The directory, the queries, the command line and the console
// all read this table. It imports only types, because the last two load it without the domain. The functions that fold
// and describe each kind are therefore kept apart, in queries/history/describe.ts.
import type { Category, DomainEvent } from '../../domain/catalogue.js'

export const KINDS = [
  'bus',
  'subscriber',
  'classic-bus',
  'rule',
  'rule-target',
  'archive',
  'replay',
  'pipe',
  'event-source',
  'api-destination',
  'connection',
] as const

export type ResourceKind = (typeof KINDS)[number]

/** Something that a resource has, and that a query or a page of the console can therefore offer. */
export type Capability =
  /** Bus events are published to it, and can be searched. */
  | 'events'
  /** It filters the events of a bus, so `explain` gives verdicts for it and `what-if` tries updates of it. */
  | 'subscription'
  /** This ledger records its deliveries, so it has a backlog, failures and a status, and can be paused. */
  | 'deliveries'
  /** It has any number of subscriptions, each of which is a resource of its own. */
  | 'targets'
  /** It may have a log. */
  | 'log'

interface KindDefinition {
  /** What a sentence calls it. */
  readonly label: string
  /** The category of its streams. */
  readonly category: Category
  /** The domain events that begin and end its life. Some kinds cannot be deleted. */
  readonly created: DomainEvent['type']
  readonly deleted: DomainEvent['type'] | undefined
  /** The domain event that records an import of it from AWS, if it can be imported. */
  readonly observed?: DomainEvent['type']
  /** The API operations that name it. A refused call is recorded with its operation, and not with a kind. */
  readonly operations: RegExp
  readonly capabilities: readonly Capability[]
}

export const RESOURCE_KINDS = {
  bus: {
    label: 'bus',
    category: 'bus',
    created: 'BusCreated',
    deleted: 'BusDeleted',
    observed: 'BusObserved',
    operations: /EventBus$|ResourcePolicy$|^Put(?!Webhook)/,
    capabilities: ['events'],
  },
  subscriber: {
    label: 'subscriber',
    category: 'subscriber',
    created: 'SubscriberCreated',
    deleted: 'SubscriberDeleted',
    observed: 'SubscriberObserved',
    operations: /Subscriber$/,
    capabilities: ['subscription', 'deliveries', 'log'],
  },
  'classic-bus': {
    label: 'classic bus',
    category: 'classicbus',
    created: 'ClassicBusCreated',
    deleted: 'ClassicBusDeleted',
    observed: 'ClassicBusObserved',
    operations: /EventBus$|Permission$|^PutEvents$/,
    capabilities: ['events'],
  },
  rule: {
    label: 'rule',
    category: 'rule',
    created: 'RuleCreated',
    deleted: 'RuleDeleted',
    observed: 'RuleObserved',
    operations: /Rule$|Targets$/,
    capabilities: ['targets'],
  },
  // A target has no stream of its own. Its history is part of its rule's, and its id is its subscription's.
  'rule-target': {
    label: 'rule target',
    category: 'rule',
    created: 'RuleTargetsPut',
    deleted: 'RuleTargetsRemoved',
    operations: /Rule$|Targets$/,
    capabilities: ['subscription', 'deliveries'],
  },
  archive: {
    label: 'archive',
    category: 'archive',
    created: 'ArchiveCreated',
    deleted: 'ArchiveDeleted',
    operations: /Archive$/,
    capabilities: ['events'],
  },
  replay: {
    label: 'replay',
    category: 'replay',
    created: 'ReplayRequested',
    deleted: undefined,
    operations: /Replay$/,
    capabilities: [],
  },
  // A pipe's id is also that of its log, which holds the records that it read, and of its subscription to that log.
  pipe: {
    label: 'pipe',
    category: 'pipe',
    created: 'PipeCreated',
    deleted: 'PipeDeleted',
    operations: /Pipe$/,
    capabilities: ['events', 'subscription', 'deliveries'],
  },
  'event-source': {
    label: 'event source',
    category: 'source',
    created: 'EventSourceCreated',
    deleted: 'EventSourceDeleted',
    operations: /^(Create|Update|Delete)EventSource$|Webhook/,
    capabilities: ['log'],
  },
  'api-destination': {
    label: 'API destination',
    category: 'destination',
    created: 'ApiDestinationCreated',
    deleted: 'ApiDestinationDeleted',
    operations: /ApiDestination$/,
    capabilities: [],
  },
  connection: {
    label: 'connection',
    category: 'connection',
    created: 'ConnectionCreated',
    deleted: 'ConnectionDeleted',
    operations: /Connection$/,
    capabilities: [],
  },
} as const satisfies Record<ResourceKind, KindDefinition>

type Lifecycle = 'created' | 'observed' | 'deleted'

/** The domain events that are that point in the life of some kind of resource. */
export type LifecycleEvent<Point extends Lifecycle> = Extract<
  DomainEvent,
  { type: Extract<(typeof RESOURCE_KINDS)[ResourceKind], Record<Point, unknown>>[Point] }
>

const definitionOf = (kind: ResourceKind): KindDefinition => RESOURCE_KINDS[kind]

/** Maps the type of each domain event that is that point in a resource's life to the resource's kind. */
export const kindsBy = (point: Lifecycle): ReadonlyMap<string | undefined, ResourceKind> =>
  new Map(KINDS.map((kind) => [definitionOf(kind)[point], kind]))

/** An import holds configuration and captured bus events. What AWS delivered and logged was not seen. */
const KEPT_BY_IMPORT: readonly Capability[] = ['events', 'subscription']

export const hasCapability = (
  { kind, imported }: { readonly kind: ResourceKind; readonly imported?: true },
  capability: Capability,
): boolean => definitionOf(kind).capabilities.includes(capability) && (!imported || KEPT_BY_IMPORT.includes(capability))

/** Lists the kinds that have any of those capabilities. */
export const kindsWith = (...capabilities: Capability[]): ResourceKind[] =>
  KINDS.filter((kind) => capabilities.some((capability) => hasCapability({ kind }, capability)))
