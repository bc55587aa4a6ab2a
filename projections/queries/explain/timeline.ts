// Orders a timeline, and makes the steps that are not the delivery's own: the publish, and changes of configuration.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { changeInWords, changesBetween, isOfSetting } from '../history/changes.js'
import { iso } from '../context/time.js'
import { by, sentences, phraseFor, type Phrases } from '../context/wording.js'
import type { SubscriberOutcome, TimelineEntry, Step } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import type { SubscriptionVersion } from '../readers/subscriptions.js'
import { termsOf } from '../context/terms.js'
import { replayNameOf } from './explained-event.js'

/** A point in a timeline. The position orders what happened within one millisecond. */
export interface Moment {
  readonly timeMs: number
  readonly position: bigint
  /** Set for the copy of a dropped record, whose position says only when it was copied. */
  readonly isCopy?: true
  readonly stream?: string
  readonly revision?: number
}

export const isAfter = (a: Moment, b: Moment): boolean => {
  if (!a.isCopy && !b.isCopy) return a.position > b.position
  if (a.timeMs !== b.timeMs) return a.timeMs > b.timeMs
  // Records of one millisecond may share a copy, and with it a position.
  return a.stream !== undefined && a.stream === b.stream ? a.revision! > b.revision! : a.position > b.position
}

export type TimedEntry = readonly [Moment, TimelineEntry]

/** The part of a subscriber's outcome that is derived from the ledger. Its steps are not yet sorted. */
export type Finding = Omit<
  SubscriberOutcome,
  'kind' | 'targetId' | 'name' | 'arn' | 'reference' | 'targetArn' | 'timeline'
> & {
  readonly steps: readonly TimedEntry[]
}

export const inOrder = (entries: readonly TimedEntry[]): Step[] =>
  [...entries]
    .sort(([a], [b]) => a.timeMs - b.timeMs || Number(a.position - b.position))
    .map(([{ timeMs }, entry]) => ({ time: iso(timeMs), ...entry }))

/** Without an `end`, the range lasts until now. */
export const isBetween = (moment: Moment, start: Moment, end?: Moment): boolean =>
  isAfter(moment, start) && (!end || isAfter(end, moment))

const arrivalOf = ({ context, bus: { name: busName }, busEvent: { entry }, published }: EventContext): string => {
  const { forwarded, scheduled, ruleArns: [ruleArn = ''] = [], missingBus } = entry
  if (entry.sourceRecord) {
    const { shardId, receiveCount = 1, arrivedMs } = entry.sourceRecord
    if (shardId === undefined && receiveCount > 1)
      return `Came back from the queue, with receive count ${receiveCount}.`
    return `Read from ${shardId ?? 'the queue'}${arrivedMs === undefined ? '' : `, which it had entered at ${iso(arrivedMs)}`}.`
  }
  if (entry.replayed) return `Put on ${busName} by the replay ${replayNameOf(context, entry.replayed)}.`
  if (scheduled) return `The schedule of ${parseResourceArn(ruleArn).name} fired.`
  if (missingBus !== undefined) return `Sent${by(published)} to ${missingBus}, which did not exist.`
  if (!forwarded) return `Published to ${busName}${by(published)}.`
  const { kind, name } = parseResourceArn(forwarded.subscriberArn)
  return `Forwarded to ${busName} by ${kind} ${name}.`
}

export const publishStep = (eventContext: EventContext): TimedEntry => {
  const { bus, busEvent, published } = eventContext
  return [
    { timeMs: busEvent.ingestedMs, position: published.position },
    bus.imported
      ? { type: 'published', text: `Published to ${bus.name} on AWS.` }
      : {
          type: 'published',
          text: arrivalOf(eventContext),
          caller: published.caller,
          eventId: busEvent.entry.sourceRecord && busEvent.entry.id,
        },
  ]
}

const ACTIONS: Phrases = {
  SubscriberCreated: 'Created',
  SubscriberObserved: 'Its description was imported',
  SubscriberProvisioned: 'Provisioned',
  SubscriberStopped: 'Stopped',
  SubscriberResumed: ({ position }) => `Resumed${position === 'LATEST' ? ' at LATEST' : ''}`,
  SubscriberRevoked: 'Revoked',
  SubscriberDeleted: 'Deleted',
  PipeCreated: 'The pipe was created',
  PipeStartRequested: 'The pipe was started',
  PipeStopRequested: 'The pipe was stopped',
  PipeDeletionRequested: 'The pipe was deleted',
  RuleStateChanged: ({ state }) => `The rule was ${state === 'DISABLED' ? 'disabled' : 'enabled'}`,
}

/** These are worth a step only if they changed something. */
const UPDATES: Phrases = {
  SubscriberUpdateAccepted: 'Updated',
  RuleUpdateAccepted: 'The rule was updated',
  RuleTargetsPut: 'The target was updated',
  PipeUpdated: 'The pipe was updated',
}

/** One call may add, update and replace targets, so its domain event does not say what it did to this one. */
const targetActionIn = ({ creates, subscription: { owner, withdrawal } }: SubscriptionVersion): string | undefined =>
  owner.targetId !== undefined && (creates || withdrawal) ? `The target was ${withdrawal ?? 'added'}` : undefined

/** Makes the step for one version of a subscription. A call that changed nothing has no step. */
export const changeSteps = (
  { resource, versions }: SubscriptionContext,
  version: SubscriptionVersion,
): TimedEntry[] => {
  const { subscription, events, last } = version
  const before = versions[versions.indexOf(version) - 1]
  const phraseIn = (phrases: Phrases) => events.map((event) => phraseFor(phrases, event)).find(Boolean)
  const [action, update] = [targetActionIn(version) ?? phraseIn(ACTIONS), phraseIn(UPDATES)]
  const changes = (before && update ? changesBetween(before.fields(), version.fields(), events) : []).filter(
    isOfSetting,
  )
  if (!action && changes.length === 0) return []
  const details = changes.filter(({ path, silentReset }) => path !== 'State' || silentReset).map(changeInWords)
  const isNewFilter = before && before.subscription.filterVersion !== subscription.filterVersion
  const text = sentences(
    `${action ?? update}${by(last)}${details.length > 0 ? `: ${details.join('; ')}` : ''}.`,
    isNewFilter &&
      termsOf(subscription).hasFilterVersions &&
      `This starts filter version ${subscription.filterVersion}.`,
  )
  return [[last, { type: 'changed', text, arn: resource.arn, changes, caller: last.caller }]]
}
