// Orders a timeline, and makes the steps that are not the delivery's own: the publish, and changes of configuration.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { changeInWords, changesBetween, suppliedIn } from '../history/changes.js'
import { iso } from '../context/time.js'
import { by, sentences } from '../context/wording.js'
import type { SubscriberOutcome, TimelineEntry, Step } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import type { SubscriptionVersion } from '../readers/subscriptions.js'

/** A point in a timeline. The position orders what happened within one millisecond. */
export interface Moment {
  readonly timeMs: number
  readonly position: bigint
  /** Set for the copy of a dropped record, whose position says only when it was copied. */
  readonly isCopy?: true
}

export const isAfter = (a: Moment, b: Moment): boolean =>
  (a.isCopy ?? b.isCopy) && a.timeMs !== b.timeMs ? a.timeMs > b.timeMs : a.position > b.position

export type TimedEntry = readonly [Moment, TimelineEntry]

/** The part of a subscriber's outcome that is derived from the ledger. Its steps are not yet sorted. */
export type Finding = Omit<SubscriberOutcome, 'name' | 'arn' | 'reference' | 'targetArn' | 'timeline'> & {
  readonly steps: readonly TimedEntry[]
}

export const inOrder = (entries: readonly TimedEntry[]): Step[] =>
  [...entries]
    .sort(([a], [b]) => a.timeMs - b.timeMs || Number(a.position - b.position))
    .map(([{ timeMs }, entry]) => ({ time: iso(timeMs), ...entry }))

/** Without an `end`, the range lasts until now. */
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

export const publishStep = ({ bus, busEvent, published }: EventContext): TimedEntry => [
  { timeMs: busEvent.ingestedMs, position: published.position },
  bus.imported
    ? { type: 'published', text: `Published to ${bus.name} on AWS.` }
    : { type: 'published', text: arrivalOf(busEvent, bus.name, published), caller: published.caller },
]

const ACTIONS: Partial<Record<DomainEvent['type'], string>> = {
  SubscriberCreated: 'Created',
  SubscriberObserved: 'Its description was imported',
  SubscriberProvisioned: 'Provisioned',
  SubscriberStopped: 'Stopped',
  SubscriberResumed: 'Resumed',
  SubscriberRevoked: 'Revoked',
  SubscriberDeleted: 'Deleted',
}

/** Makes the step for one version of a subscriber. A call that changed nothing has no step. */
export const changeSteps = (
  { resource, versions }: SubscriptionContext,
  version: SubscriptionVersion,
): TimedEntry[] => {
  const { subscription, events, last, resumesAtLatest } = version
  const before = versions[versions.indexOf(version) - 1]
  const supplied = suppliedIn(events)
  const changes = before && supplied.length > 0 ? changesBetween(before.fields(), version.fields(), supplied) : []
  const action = events.map(({ type }) => ACTIONS[type]).find(Boolean)
  if (!action && changes.length === 0) return []
  const details = changes.filter(({ path }) => path !== 'State').map(changeInWords)
  const text = sentences(
    `${action ?? 'Updated'}${resumesAtLatest ? ' at LATEST' : ''}${by(last)}${details.length > 0 ? `: ${details.join('; ')}` : ''}.`,
    before &&
      before.subscription.filterVersion !== subscription.filterVersion &&
      `This starts filter version ${subscription.filterVersion}.`,
  )
  return [[last, { type: 'changed', text, arn: resource.arn, changes, caller: last.caller }]]
}
