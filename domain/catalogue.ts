import * as t from 'io-ts'
import { ApiDestinationChange } from './aggregates/api-destination/events.js'
import { ArchiveChange } from './aggregates/archive/events.js'
import { ReplayChange } from './aggregates/replay/events.js'
import { CaptureEvent, EvidenceEvent, ImportStateEvent, SubscriberObserved } from './aws-import/events.js'
import { BusChange } from './aggregates/bus/events.js'
import { ClassicBusChange } from './aggregates/classic-bus/events.js'
import { RuleChange } from './aggregates/rule/events.js'
import { HandoverEvent, isHandover, NodeEvent } from './server/cluster/events.js'
import { ConnectionChange } from './aggregates/connection/events.js'
import { StreamCut } from './stream-truncation.js'
import { DeclarationEvent } from './declarations/events.js'
import { DeliveryEvent } from './delivery/events.js'
import { EventSourceChange, PartnerSourceOffered } from './aggregates/event-source/events.js'
import { PublishingEvent } from './publishing/events.js'
import type { RecordedEvent } from './event-sourcing/recorded.js'
import { CallRefused, ServerEvent } from './server/events.js'
import { categoryOf } from './event-sourcing/streams.js'
import { SubscriberChange } from './aggregates/subscriber/events.js'
import { BusEventsKept, DeliveriesDismissed, UndeliveredLimitsSet } from './undelivered/events.js'
import { PipeChange } from './aggregates/pipe/events.js'
import { ShardsCheckpointed } from './pipes/checkpoints.js'
import { ErasureEvent } from './erasure.js'

/** The domain events that each category of stream holds. */
export const CATALOGUE = {
  bus: BusChange,
  subscriber: SubscriberChange,
  classicbus: ClassicBusChange,
  rule: RuleChange,
  archive: ArchiveChange,
  replay: ReplayChange,
  pipe: PipeChange,
  checkpoints: ShardsCheckpointed,
  connection: ConnectionChange,
  destination: ApiDestinationChange,
  source: EventSourceChange,
  offers: PartnerSourceOffered,
  events: PublishingEvent,
  deliveries: t.union([...DeliveryEvent.types, ...HandoverEvent.types, DeliveriesDismissed]),
  undelivered: BusEventsKept,
  erasures: ErasureEvent,
  declarations: DeclarationEvent,
  nodes: NodeEvent,
  refusals: CallRefused,
  retention: StreamCut,
  server: ServerEvent,
  settings: UndeliveredLimitsSet,
  captured: CaptureEvent,
  observed: SubscriberObserved,
  evidence: EvidenceEvent,
  custody: ImportStateEvent,
}

export type Category = keyof typeof CATALOGUE
export type EventOf<C extends Category> = t.TypeOf<(typeof CATALOGUE)[C]>
export type DomainEvent = EventOf<Category>

export const isIn = <C extends Category>(
  category: C,
  recorded: RecordedEvent<DomainEvent>,
): recorded is RecordedEvent<EventOf<C>> => categoryOf(recorded.stream) === category

/** Whether the record is a step in some delivery. A handover between nodes is not, and nor is a dismissal. */
export const isOfDelivery = (recorded: RecordedEvent<DomainEvent>): recorded is RecordedEvent<DeliveryEvent> =>
  isIn('deliveries', recorded) && isDeliveryEvent(recorded)

/** The same test for a record that is known to be in a deliveries stream, which saves parsing the stream's name. */
export const isDeliveryEvent = (
  recorded: RecordedEvent<EventOf<'deliveries'>>,
): recorded is RecordedEvent<DeliveryEvent> => !isHandover(recorded.event) && !isDismissal(recorded)

export const isDismissal = (recorded: RecordedEvent<DomainEvent>): recorded is RecordedEvent<DeliveriesDismissed> =>
  recorded.event.type === 'DeliveriesDismissed'

const oneOfTypes =
  <Type extends DomainEvent['type']>(types: readonly Type[]) =>
  (event: DomainEvent): event is Extract<DomainEvent, { type: Type }> =>
    (types as readonly string[]).includes(event.type)

const OPENING_A_LOG = ['BusCreated', 'ClassicBusCreated', 'PipeCreated'] as const
const CHANGING_RETENTION = ['BusRetentionChanged', 'ClassicBusRetentionChanged', 'PipeRetentionChanged'] as const

/** Whether the event starts a log, which is a stream of bus events with its deliveries. The event's `id` is the log's. */
export const opensLog = oneOfTypes(OPENING_A_LOG)

/** Whether the event gives an existing log a new `retentionDays`. */
export const changesRetention = oneOfTypes(CHANGING_RETENTION)

export const setsRetention = oneOfTypes([...OPENING_A_LOG, ...CHANGING_RETENTION])

const CODECS = new Map<string, t.Any>(Object.entries(CATALOGUE))

/** Whether the value is a valid domain event for a stream of that name. */
export const isEventOf = (stream: string, event: unknown): event is DomainEvent =>
  CODECS.get(categoryOf(stream))?.is(event) ?? false
