import { parseResourceArn } from '../../domain/aws/arn.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'

export type Kind = 'bus' | 'subscriber' | 'event-source' | 'connection' | 'api-destination'

/** A resource that exists or once did. */
export interface ResourceEntry {
  readonly kind: Kind
  readonly id: string
  readonly name: string
  readonly arn: string
  /** Of a subscriber. */
  readonly busArn?: string
  /** Its history is this stream from one revision through another. Other resources may have had the name. */
  readonly stream: string
  readonly fromRevision: number
  readonly throughRevision?: number
  /** For an imported resource, when it was imported. */
  readonly createdMs: number
  readonly deletedMs?: number
  /** Rises with each resource created, where times may tie. */
  readonly order: number
  /** It runs on AWS, and is known only from what was seen of it. */
  readonly imported?: true
  /** It is another account's bus, of which whoever asks sees only the events that matched its own subscribers. */
  readonly foreign?: true
}

/** Every resource there has ever been, by name and by id. */
export const createDirectory = (tables: Tables) => {
  const byId = tables.paged<string, ResourceEntry>('directory')
  const idsByName = tables.paged<string, string>('directory-names')
  const idsByBus = tables.paged<string, string>('directory-subscribers')
  const sourceIdsByBus = tables.paged<string, string>('directory-event-sources')

  const enter = (
    { stream, revision, position, timeMs }: RecordedEvent<unknown>,
    kind: Kind,
    arn: string,
    more?: Partial<ResourceEntry>,
  ): void => {
    const { id, name } = parseResourceArn(arn)
    if (byId.get(id)) return
    byId.set(id, {
      kind,
      id,
      name,
      arn,
      stream,
      fromRevision: revision,
      createdMs: timeMs,
      order: Number(position),
      ...more,
    })
    idsByName.set(`${textKey(name)}/${id}`, id)
    if (more?.busArn) idsByBus.set(`${parseResourceArn(more.busArn).id}/${id}`, id)
  }

  const close = ({ revision, timeMs }: RecordedEvent<unknown>, id: string): void => {
    const known = byId.get(id)
    if (known) byId.set(id, { ...known, throughRevision: revision, deletedMs: timeMs })
  }

  const lookUp = (ids: readonly string[]): ResourceEntry[] =>
    ids.flatMap((id) => byId.get(id) ?? []).sort((a, b) => a.order - b.order)

  return {
    apply(recorded: RecordedEvent<DomainEvent>): void {
      const { event } = recorded
      switch (event.type) {
        case 'BusCreated':
          return enter(recorded, 'bus', event.arn)
        case 'SubscriberCreated':
          return enter(recorded, 'subscriber', event.arn, { busArn: event.busArn })
        case 'EventSourceCreated':
          sourceIdsByBus.set(`${parseResourceArn(event.busArn).id}/${event.id}`, event.id)
          return enter(recorded, 'event-source', event.arn)
        case 'ConnectionCreated':
          return enter(recorded, 'connection', event.arn)
        case 'ApiDestinationCreated':
          return enter(recorded, 'api-destination', event.arn)
        case 'BusObserved':
          return enter(recorded, 'bus', event.arn, { imported: true })
        case 'SubscriberObserved':
          return enter(recorded, 'subscriber', event.described.arn, { busArn: event.described.busArn, imported: true })
        case 'BusDeleted':
        case 'EventSourceDeleted':
          return close(recorded, event.id)
        case 'SubscriberDeleted':
          return close(recorded, idOf(recorded.stream))
        case 'ConnectionDeleted':
        case 'ApiDestinationDeleted':
          return close(recorded, parseResourceArn(event.arn).id)
        default:
          return
      }
    },

    byId: (id: string) => byId.get(id),
    // These give the oldest first.
    named: (name: string) => lookUp(valuesOf(idsByName, startingWith(`${textKey(name)}/`))),
    subscribersOf: (busId: string) => lookUp(valuesOf(idsByBus, startingWith(`${busId}/`))),
    eventSourcesOf: (busId: string) => lookUp(valuesOf(sourceIdsByBus, startingWith(`${busId}/`))),
    all: () => valuesOf(byId).sort((a, b) => a.order - b.order),
  }
}
