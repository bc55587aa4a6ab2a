import { parseResourceArn } from '../../domain/aws/arn.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'
import { hasCapability, kindsBy, type ResourceKind, type LifecycleEvent } from './kinds.js'
import { projection } from '../projection.js'

/** A resource that exists or once did. */
export interface ResourceEntry {
  readonly kind: ResourceKind
  readonly id: string
  readonly name: string
  readonly arn: string
  /** The bus that a subscriber is on. */
  readonly busArn?: string
  /** Its history is this range of this stream. The rest may belong to other resources that had the name. */
  readonly stream: string
  readonly fromRevision: number
  readonly throughRevision?: number
  /** For an imported resource, when it was imported. */
  readonly createdMs: number
  readonly deletedMs?: number
  /** Orders resources by creation, even where their times are equal. */
  readonly order: number
  /** It runs on AWS, and is known only from what was seen of it. */
  readonly imported?: true
  /** It is another account's bus. The caller sees only those of its events that matched the caller's subscribers. */
  readonly foreign?: true
}

const KIND_BY = { created: kindsBy('created'), observed: kindsBy('observed'), deleted: kindsBy('deleted') }

const is = <Point extends keyof typeof KIND_BY>(point: Point, event: DomainEvent): event is LifecycleEvent<Point> =>
  KIND_BY[point].has(event.type)

/** Indexes every resource there has ever been, by name and by id. */
export const createDirectory = (tables: Tables) => {
  const byId = tables.paged<string, ResourceEntry>('directory')
  const idsByName = tables.paged<string, string>('directory-names')
  const idsByBus = tables.paged<string, string>('directory-subscribers')
  const sourceIdsByBus = tables.paged<string, string>('directory-event-sources')

  const enter = (
    { stream, revision, position, timeMs }: RecordedEvent<unknown>,
    kind: ResourceKind,
    { arn, busArn }: { readonly arn: string; readonly busArn?: string },
    imported?: true,
  ): void => {
    const { id, name } = parseResourceArn(arn)
    if (byId.get(id)) return
    const subscribes = hasCapability({ kind }, 'subscription')
    byId.set(id, {
      kind,
      id,
      name,
      arn,
      stream,
      fromRevision: revision,
      createdMs: timeMs,
      order: Number(position),
      ...(subscribes && { busArn }),
      ...(imported && { imported }),
    })
    idsByName.set(`${textKey(name)}/${id}`, id)
    if (busArn) (subscribes ? idsByBus : sourceIdsByBus).set(`${parseResourceArn(busArn).id}/${id}`, id)
  }

  const close = ({ revision, timeMs }: RecordedEvent<unknown>, id: string): void => {
    const known = byId.get(id)
    if (known) byId.set(id, { ...known, throughRevision: revision, deletedMs: timeMs })
  }

  const lookUp = (ids: readonly string[]): ResourceEntry[] =>
    ids.flatMap((id) => byId.get(id) ?? []).sort((a, b) => a.order - b.order)

  const apply = (recorded: RecordedEvent<DomainEvent>): void => {
    const { event, stream } = recorded
    if (is('created', event)) enter(recorded, KIND_BY.created.get(event.type)!, event)
    else if (is('observed', event))
      enter(recorded, KIND_BY.observed.get(event.type)!, 'described' in event ? event.described : event, true)
    else if (is('deleted', event))
      close(recorded, 'id' in event ? event.id : 'arn' in event ? parseResourceArn(event.arn).id : idOf(stream))
  }

  return projection({
    name: 'directory',

    on: {
      bus: apply,
      subscriber: apply,
      source: apply,
      connection: apply,
      destination: apply,
      captured: apply,
      observed: apply,
    },

    byId: (id: string) => byId.get(id),
    // These give the oldest first.
    named: (name: string) => lookUp(valuesOf(idsByName, startingWith(`${textKey(name)}/`))),
    subscribersOf: (busId: string) => lookUp(valuesOf(idsByBus, startingWith(`${busId}/`))),
    eventSourcesOf: (busId: string) => lookUp(valuesOf(sourceIdsByBus, startingWith(`${busId}/`))),
    all: () => valuesOf(byId).sort((a, b) => a.order - b.order),
  })
}

export type Directory = ReturnType<typeof createDirectory>
