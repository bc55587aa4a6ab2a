import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import type { FailedAttempt } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf } from '../../../domain/event-sourcing/streams.js'
import { isRuleArn } from '../../../domain/targets/forwarding.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import type { Attempt } from '../fakes/answers.js'
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import type { Service } from './story.js'
import { SERVICES } from './targets.js'

/** The simulator's coverage points. If a situation never happens, the checks prove nothing about it. */
export const SITUATIONS = [
  'filter quota refusal',
  'concurrent modification',
  'failed resume step',
  'duplicate suppressed',
  'old version delivered',
  'update during an attempt',
  'delivered on a retry',
  'retries exhausted',
  'age exhausted',
  'dead-lettered',
  'dead letter written',
  'dead letter refused',
  'batch partly failed',
  'batch split',
  'first attempt past the age limit',
  'hop to another bus',
  ...(Object.keys(SERVICES) as Service[]).map((service) => `${service} called` as const),
  'routed destination called',
  'signed request with parameters',
  'body parameters sent',
  'failed before being sent',
  'expiry while stopped',
  'skipped at LATEST',
  'abandoned',
  'FIFO delivery retried',
  'history replayed',
  'redriven',
  'missed event sent',
  'connection deauthorized',
  'connection stopped by a refusal',
  'connection authorized again',
  'credentials erased',
  'signing secrets set',
  'events cut',
  'deliveries cut',
  'undelivered event kept',
  'kept event redriven',
  'kept event evicted',
  'delivery records kept',
  'dismissed',
  'event erased',
  'rule replaced',
  'rule disabled',
  'rule deleted',
  'classic bus deleted',
  'event for a missing bus',
  'retried after its target changed',
  'retried after its target was removed',
  'malformed template output',
  'dead letter of a rule',
  'hop to a classic bus',
  'second hop refused',
  'redriven to a replacement',
  'schedule fired',
  'schedule fired late',
  'event archived',
  'archive deleted',
  'event replayed',
  'replay completed',
  'replay cancelled',
  'record enriched',
  'record returned',
  'message came back',
  'shard finished',
  'part of a shard ahead',
  'pipe failing',
  'pipe deleted',
  'clock leapt',
  'append failed',
  'append unanswered',
  'crash while starting',
  'crash during a call',
  'crash during an attempt',
  'claim abandoned',
  'bus handed back',
  'takeover after a lapse',
  'frozen past the lease',
  'nodes raced to record a delivery',
  'store away past the lease',
  'store outage recorded',
] as const

export type Situation = (typeof SITUATIONS)[number]

/** The rarest comes in about one run of 200, so chance alone hides it less than once in 10,000 tries. */
const RUNS_TO_REACH_ALL = 2000

/** Returns the situations that this many runs should have reached, but did not. */
export const missedIn = (runs: number, countOf: (situation: Situation) => number): Situation[] =>
  runs < RUNS_TO_REACH_ALL ? [] : SITUATIONS.filter((situation) => countOf(situation) === 0)

type Shown = Situation | false | undefined

export const situationsOf = (attempt: Attempt): Situation[] => {
  const { isDeadLetter, subscriberArn, targetArn, outcome, url, headers, body } = attempt
  if (isDeadLetter && outcome !== 'succeeded') return ['dead letter refused']
  if (isDeadLetter) return [isRuleArn(subscriberArn) ? 'dead letter of a rule' : 'dead letter written']
  const type = targetTypeOf(targetArn)
  const shown: Shown[] = [
    outcome === 'partly-failed' && 'batch partly failed',
    type === 'custom-bus' && outcome === 'succeeded' && 'hop to another bus',
    type === 'classic-bus' && outcome === 'succeeded' && isRuleArn(subscriberArn) && 'hop to a classic bus',
    type && type in SERVICES && `${type as Service} called`,
    type === 'api-destination' && url === '' && 'routed destination called',
    'webhook-signature' in headers && 'x-tier' in headers && 'signed request with parameters',
    body.includes('"tenant"') && 'body parameters sent',
  ]
  return shown.filter((situation) => typeof situation === 'string')
}

/** Returns the situations that the records show. The others are noted where they are caused. */
export const situationsIn = (records: readonly RecordedEvent<DomainEvent>[]): Situation[] => {
  const subscribers = new Map<string, { isFifo?: boolean; isStopped?: boolean; version: number; changedMs: number }>()
  let isRefused = false
  const matchedUnder = new Map<string, number>()
  /** What last happened to each rule's target that was not new. */
  const targetChanges = new Map<string, { readonly shown: Situation; readonly timeMs: number }>()
  const retriedAfterChange = (id: string, { number, startedMs, ageMs }: FailedAttempt): Shown => {
    const change = targetChanges.get(id)
    return change && number > 1 && startedMs - ageMs < change.timeMs && change.timeMs < startedMs && change.shown
  }
  const subscriber = (id: string) => {
    const known = subscribers.get(id) ?? { version: 0, changedMs: 0 }
    subscribers.set(id, known)
    return known
  }

  const shownBy = ({ event, stream, timeMs }: RecordedEvent<DomainEvent>): Shown[] => {
    switch (event.type) {
      case 'SubscriberCreated':
        subscriber(event.id).isFifo = event.ordering === 'FIFO'
        return []
      case 'SubscriberUpdateAccepted':
        subscriber(idOf(stream)).changedMs = timeMs
        return []
      case 'SubscriberFiltersChanged':
        subscriber(idOf(stream)).version = event.version
        return []
      case 'RuleTargetsPut':
        for (const { subscriptionId, isNew } of event.targets)
          if (!isNew) targetChanges.set(subscriptionId, { shown: 'retried after its target changed', timeMs })
        return []
      case 'RuleTargetsRemoved':
        for (const id of event.subscriptionIds)
          targetChanges.set(id, { shown: 'retried after its target was removed', timeMs })
        return []
      case 'RuleStateChanged':
        return [event.state === 'DISABLED' && 'rule disabled']
      case 'BusEventsPublished':
        return event.entries.flatMap(({ missingBus, scheduled, archived, replayed, sourceRecord }): Shown[] => [
          (sourceRecord?.receiveCount ?? 0) > 1 && 'message came back',
          missingBus !== undefined && 'event for a missing bus',
          scheduled && (timeMs - scheduled.dueMs > 10 * SECOND_MS ? 'schedule fired late' : 'schedule fired'),
          archived && 'event archived',
          replayed && 'event replayed',
        ])
      case 'SubscriberRevisionApplied':
        subscriber(event.subscriberId).isStopped = event.state === 'stopped'
        return []
      case 'BusEventsMatched':
        for (const { subscriberId, sequences, filterVersion } of event.matches)
          for (const sequence of sequences) matchedUnder.set(`${subscriberId} ${sequence}`, filterVersion)
        return []
      case 'DeliveryAttemptsSucceeded': {
        const { version, changedMs } = subscriber(event.subscriberId)
        return event.attempts.flatMap(({ sequence, number, startedMs, durationMs, enrichment }): Shown[] => [
          enrichment && 'record enriched',
          number > 1 && 'delivered on a retry',
          (matchedUnder.get(`${event.subscriberId} ${sequence}`) ?? version) < version && 'old version delivered',
          startedMs < changedMs && changedMs < startedMs + durationMs && 'update during an attempt',
        ])
      }
      case 'DeliveryAttemptsFailed':
        return [
          ...event.attempts.map((attempt) => retriedAfterChange(event.subscriberId, attempt)),
          event.attempts.some(({ code }) => code === 'INVALID_JSON') && 'malformed template output',
          event.attempts.some(({ code }) => code === 'THIRD_ACCOUNT_HOP_DETECTED') && 'second hop refused',
          subscriber(event.subscriberId).isFifo &&
            event.attempts.some((each) => each.retryAtMs) &&
            'FIFO delivery retried',
          event.attempts.some(({ code }) => code === 'INPUT_TRANSFORMATION_FAILURE') && 'failed before being sent',
          event.attempts.some(({ splitInto }) => splitInto) && 'batch split',
          event.attempts.some(({ number, ageMs }) => number === 1 && ageMs > MINUTE_MS) &&
            'first attempt past the age limit',
        ]
      case 'DeliveriesEnded':
        return [
          event.exhausted && (event.exhausted === 'MaximumRetryAttempts' ? 'retries exhausted' : 'age exhausted'),
          event.end === 'expired' && subscriber(event.subscriberId).isStopped && 'expiry while stopped',
          event.end === 'skipped' && 'skipped at LATEST',
          event.end === 'returned' && 'record returned',
          (event.end === 'abandoned' || event.end === 'dead-lettered') && event.end,
        ]
      case 'ConnectionAuthorizationFailed':
        isRefused = true
        return [event.final ? 'connection stopped by a refusal' : 'connection deauthorized']
      case 'ConnectionCredentialsReplaced':
        isRefused = false
        return []
      case 'ConnectionAuthorized':
        return [isRefused && 'connection authorized again']
      case 'DeliveriesRedriven':
        return [
          event.missed ? 'missed event sent' : 'redriven',
          event.inheritedFrom !== undefined && 'redriven to a replacement',
          event.matches.some(({ ingestedMs }) => timeMs - ingestedMs > 26 * HOUR_MS) && 'kept event redriven',
        ]
      case 'BusEventsKept':
        return [event.deliveriesBefore > 0 ? 'delivery records kept' : 'undelivered event kept']
      case 'HistoryMatched':
        return [event.matches.length > 0 && 'history replayed']
      case 'StreamCut':
        return [
          categoryOf(event.stream) === 'events' && 'events cut',
          categoryOf(event.stream) === 'deliveries' && 'deliveries cut',
          event.evicted && 'kept event evicted',
        ]
      case 'ShardsCheckpointed':
        return event.shards.flatMap(({ isFinished, parts }): Shown[] => [
          isFinished && 'shard finished',
          parts && 'part of a shard ahead',
        ])
      case 'BusClaimSettled':
        return [event.outcome !== 'completed' && 'claim abandoned']
      case 'DeliveryTakenOver':
        return [event.afterLapse && 'takeover after a lapse']
      default:
        return [BY_TYPE[event.type]]
    }
  }

  return records
    .flatMap((recorded) => (isIn('refusals', recorded) ? [BY_REFUSAL[recorded.event.code]] : shownBy(recorded)))
    .filter((shown) => typeof shown === 'string')
}

const BY_TYPE: Partial<Record<DomainEvent['type'], Situation>> = {
  DuplicatesSuppressed: 'duplicate suppressed',
  DeliveriesDismissed: 'dismissed',
  BusEventsErased: 'event erased',
  ConnectionDeauthorized: 'credentials erased',
  ApiDestinationSigningSet: 'signing secrets set',
  StoreOutageEnded: 'store outage recorded',
  RulePatternChanged: 'rule replaced',
  RuleDeleted: 'rule deleted',
  ClassicBusDeleted: 'classic bus deleted',
  ArchiveDeleted: 'archive deleted',
  ReplayCompleted: 'replay completed',
  ReplayCancelled: 'replay cancelled',
  PipeFailing: 'pipe failing',
  PipeDeleted: 'pipe deleted',
  ClockLeapt: 'clock leapt',
  DeliveryHandedBack: 'bus handed back',
}

const BY_REFUSAL: Partial<Record<string, Situation>> = {
  LimitExceeded: 'filter quota refusal',
  ConcurrentModification: 'concurrent modification',
}
