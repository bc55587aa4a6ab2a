import type { RuleChange } from '../../domain/aggregates/rule/events.js'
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
  /** The bus that a subscriber, a rule or a rule's target is on. A pipe has its own ARN and id here. */
  readonly busArn?: string
  readonly busId?: string
  /** These are set for a rule's target. Its `arn` is its rule's, and its `name` is `RULE/TARGET-ID`. */
  readonly ownerId?: string
  readonly targetId?: string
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

interface Created {
  readonly arn: string
  readonly id?: string
  readonly busArn?: string
  readonly busId?: string
}

/** Targets that one call added are in order of name. */
const oldestFirst = (a: ResourceEntry, b: ResourceEntry): number => a.order - b.order || (a.name < b.name ? -1 : 1)

const KIND_BY = { created: kindsBy('created'), observed: kindsBy('observed'), deleted: kindsBy('deleted') }

const is = <Point extends keyof typeof KIND_BY>(point: Point, event: DomainEvent): event is LifecycleEvent<Point> =>
  KIND_BY[point].has(event.type)

/** Indexes every resource there has ever been, by name and by id. */
export const createDirectory = (tables: Tables) => {
  const byId = tables.paged<string, ResourceEntry>('directory')
  const idsByName = tables.paged<string, string>('directory-names')
  const idsByBus = tables.paged<string, string>('directory-subscribers')
  const idsByOwner = tables.paged<string, string>('directory-targets')
  const otherIdsByBus = tables.paged<string, string>('directory-on-bus')

  const enter = (
    { stream, revision, position, timeMs }: RecordedEvent<unknown>,
    kind: ResourceKind,
    created: Created,
    more?: Partial<ResourceEntry>,
  ): void => {
    // A classic ARN holds no id, so the domain event gives it.
    const { arn, busArn, id = parseResourceArn(arn).id, busId = busArn && parseResourceArn(busArn).id } = created
    if (byId.get(id)) return
    const entry: ResourceEntry = {
      kind,
      id,
      name: parseResourceArn(arn).name,
      arn,
      stream,
      fromRevision: revision,
      createdMs: timeMs,
      order: Number(position),
      ...(kind !== 'event-source' && busArn && { busArn, busId }),
      ...more,
    }
    byId.set(id, entry)
    idsByName.set(`${textKey(entry.name)}/${id}`, id)
    if (entry.ownerId) idsByOwner.set(`${entry.ownerId}/${id}`, id)
    if (!busId) return
    if (hasCapability({ kind }, 'subscription')) idsByBus.set(`${busId}/${id}`, id)
    else otherIdsByBus.set(`${busId}/${kind}/${id}`, id)
  }

  const close = ({ revision, timeMs }: RecordedEvent<unknown>, id: string): void => {
    const known = byId.get(id)
    if (known) byId.set(id, { ...known, throughRevision: revision, deletedMs: timeMs })
  }

  const lookUp = (ids: readonly string[]): ResourceEntry[] => ids.flatMap((id) => byId.get(id) ?? []).sort(oldestFirst)

  const named = (name: string) => lookUp(valuesOf(idsByName, startingWith(`${textKey(name)}/`)))

  const withArn = (arn: string) => named(parseResourceArn(arn).name).filter((each) => each.arn === arn)

  const onBus = (busId: string, kind: ResourceKind) =>
    lookUp(valuesOf(otherIdsByBus, startingWith(`${busId}/${kind}/`)))

  const applyToTargets = (recorded: RecordedEvent<RuleChange>): void => {
    const { event } = recorded
    if (event.type === 'RuleTargetsRemoved') for (const id of event.subscriptionIds) close(recorded, id)
    else if (event.type !== 'RuleTargetsPut') apply(recorded)
    else {
      const rule = withArn(event.arn).at(-1)!
      for (const { subscriptionId: id, target, replaces } of event.targets) {
        if (replaces) close(recorded, replaces)
        const ofTarget = { name: `${rule.name}/${target.Id}`, ownerId: rule.id, targetId: target.Id }
        enter(recorded, 'rule-target', { ...rule, id }, ofTarget)
      }
    }
  }

  const apply = (recorded: RecordedEvent<DomainEvent>): void => {
    const { event, stream } = recorded
    if (is('created', event)) enter(recorded, KIND_BY.created.get(event.type)!, event)
    else if (is('observed', event))
      enter(recorded, KIND_BY.observed.get(event.type)!, 'described' in event ? event.described : event, {
        imported: true,
      })
    else if (is('deleted', event))
      close(recorded, 'id' in event ? event.id : 'arn' in event ? parseResourceArn(event.arn).id : idOf(stream))
  }

  return projection({
    name: 'directory',

    on: {
      bus: apply,
      subscriber: apply,
      classicbus: apply,
      rule: applyToTargets,
      archive: apply,
      replay: apply,
      pipe(recorded) {
        const { event } = recorded
        // A pipe is the one subscription to a log of its own.
        if (event.type === 'PipeCreated') enter(recorded, 'pipe', { ...event, busArn: event.arn, busId: event.id })
        else apply(recorded)
      },
      source: apply,
      connection: apply,
      destination: apply,
      captured: apply,
      observed: apply,
      evidence: apply,
    },

    byId: (id: string) => byId.get(id),
    /** Returns the latest resource that has had the ARN. */
    byArn: (arn: string) => withArn(arn).at(-1),
    // These give the oldest first.
    named,
    /** Returns every resource that has had the ARN. Only a classic ARN can have been used more than once. */
    withArn,
    /** Returns all that have subscribed to the bus: subscribers, or rules' targets. */
    subscribersOf: (busId: string) => lookUp(valuesOf(idsByBus, startingWith(`${busId}/`))),
    eventSourcesOf: (busId: string) => onBus(busId, 'event-source'),
    archivesOf: (busId: string) => onBus(busId, 'archive'),
    targetsOf: (ruleId: string) => lookUp(valuesOf(idsByOwner, startingWith(`${ruleId}/`))),
    rulesOf: (busId: string) => onBus(busId, 'rule'),
    all: () => valuesOf(byId).sort(oldestFirst),
  })
}

export type Directory = ReturnType<typeof createDirectory>
