// The steps of a timeline that are not the delivery's own: the publish, and changes of configuration.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { changeInWords, subscriberChanges } from '../history/changes.js'
import type { SubscriberVersion } from '../readers/versions.js'
import { iso } from '../context/time.js'
import { by, sentences } from '../context/wording.js'
import type { SubscriberOutcome, TimelineEntry, Step } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'

/** The ledger's order settles what happened in one millisecond. */
export interface Moment {
  readonly timeMs: number
  readonly position: bigint
  /** Set for the copy of a dropped record, whose position says only when it was copied. */
  readonly isCopy?: true
}

export const isAfter = (a: Moment, b: Moment): boolean =>
  (a.isCopy ?? b.isCopy) && a.timeMs !== b.timeMs ? a.timeMs > b.timeMs : a.position > b.position

export type Dated = readonly [Moment, TimelineEntry]

/** The part of a fate that takes finding out. Its steps are in no order. */
export type Finding = Omit<SubscriberOutcome, 'name' | 'arn' | 'reference' | 'targetArn' | 'timeline'> & {
  readonly steps: readonly Dated[]
}

export const inOrder = (dated: readonly Dated[]): Step[] =>
  [...dated]
    .sort(([a], [b]) => a.timeMs - b.timeMs || Number(a.position - b.position))
    .map(([{ timeMs }, happening]) => ({ time: iso(timeMs), ...happening }))

/** With no end, it lasts until now. */
export const isBetween = (moment: Moment, start: Moment, end?: Moment): boolean =>
  isAfter(moment, start) && (!end || isAfter(end, moment))

const arrivalOf = (
  { entry: { forwarded } }: BusEvent,
  busName: string,
  published: RecordedEvent<DomainEvent>,
): string =>
  forwarded
    ? `Forwarded to ${busName} by subscriber ${parseResourceArn(forwarded.subscriberArn).name}.`
    : `Published to ${busName}${by(published)}.`

export const publishing = ({ bus, busEvent, published }: EventContext): Dated => [
  { timeMs: busEvent.ingestedMs, position: published.position },
  bus.imported
    ? { type: 'published', text: `Published to ${bus.name} on AWS.` }
    : { type: 'published', text: arrivalOf(busEvent, bus.name, published), caller: published.caller },
]

const DEEDS: Partial<Record<DomainEvent['type'], string>> = {
  SubscriberCreated: 'Created',
  SubscriberObserved: 'Its description was imported',
  SubscriberProvisioned: 'Provisioned',
  SubscriberStopped: 'Stopped',
  SubscriberResumed: 'Resumed',
  SubscriberRevoked: 'Revoked',
  SubscriberDeleted: 'Deleted',
}

/** Nothing, for a call that changed nothing. */
export const changing = ({ resource, versions }: SubscriptionContext, version: SubscriberVersion): Dated[] => {
  const { state: subscriber, events, last, resumesAtLatest } = version
  const before = versions[versions.indexOf(version) - 1]?.state
  const supplied = events.flatMap((event) => ('supplied' in event ? event.supplied : []))
  const changes = before && supplied.length > 0 ? subscriberChanges(before, subscriber, supplied) : []
  const deed = events.map(({ type }) => DEEDS[type]).find(Boolean)
  if (!deed && changes.length === 0) return []
  const details = changes.filter(({ path }) => path !== 'State').map(changeInWords)
  const text = sentences(
    `${deed ?? 'Updated'}${resumesAtLatest ? ' at LATEST' : ''}${by(last)}${details.length > 0 ? `: ${details.join('; ')}` : ''}.`,
    before &&
      before.filterVersion !== subscriber.filterVersion &&
      `This starts filter version ${subscriber.filterVersion}.`,
  )
  return [[last, { type: 'changed', text, arn: resource.arn, changes, caller: last.caller }]]
}
