// The metrics, under the names that AWS gives them.
import { flowOf } from '../overview/flow.js'
import { FAILED_ENDS } from '../../delivery/redrivable.js'
import type { PublishCounts } from '../../metrics/publish-counts.js'
import type { Labels, Readings, Series, SubscriberReading } from './series.js'
import type { ExecutionCount } from '../../metrics/execution-counts.js'

export interface Sample {
  /** The sample's name, where it differs from the metric's. */
  readonly metricName?: string
  readonly labels: Labels
  readonly value: number
}

export interface Metric {
  readonly name: string
  readonly type: 'counter' | 'gauge' | 'summary'
  readonly help: string
  samplesIn(series: Series): Sample[]
}

type Read = (reading: SubscriberReading) => number | undefined

const total = (readings: readonly SubscriberReading[], read: Read): number =>
  readings.reduce((sum, reading) => sum + (read(reading) ?? 0), 0)

/** Makes the metrics of the series that `of` picks. */
const metricsOf = (of: (series: Series) => readonly Readings[]) => {
  const counter = (name: string, help: string, read: Read): Metric => ({
    ...{ name, help, type: 'counter' },
    samplesIn: (series) => of(series).map(({ labels, readings }) => ({ labels, value: total(readings, read) })),
  })
  const gauge = (name: string, help: string, read: Read): Metric => ({ ...counter(name, help, read), type: 'gauge' })
  const summary = (name: string, help: string, sum: Read, count: Read): Metric => ({
    ...{ name, help, type: 'summary' },
    samplesIn: (series) =>
      of(series).flatMap(({ labels, readings }) => [
        { metricName: `${name}_sum`, labels, value: total(readings, sum) },
        { metricName: `${name}_count`, labels, value: total(readings, count) },
      ]),
  })
  return { counter, gauge, summary }
}

const ofAll = ({ subscribers, rules, pipes }: Series) => [...subscribers, ...rules, ...pipes]

const { counter, summary } = metricsOf(({ subscribers }) => subscribers)
const ofRules = metricsOf(({ rules }) => rules)
const ofPipes = metricsOf(({ pipes }) => pipes)
const shared = metricsOf(ofAll)

const ofPublishing = (name: string, help: string, read: (counts: PublishCounts) => number | undefined): Metric => ({
  ...{ name: `PublishEvents${name}`, help, type: 'counter' },
  samplesIn: ({ buses }) => buses.map(({ labels, counts }) => ({ labels, value: read(counts) ?? 0 })),
})

const called: Read = ({ counts }) => counts.called

const attempts: Read = ({ progress }) => progress.failedAttempts + (progress.ends.delivered ?? 0)
const delivered: Read = ({ progress }) => progress.ends.delivered
const failed = ({ progress: { ends } }: SubscriberReading): number =>
  FAILED_ENDS.reduce((sum, end) => sum + (ends[end] ?? 0), 0)

const triggeredRules: Metric = {
  name: 'TriggeredRules',
  type: 'counter',
  help: 'Times that the rule matched or fired',
  samplesIn: ({ rules }) =>
    rules.map(({ labels, readings, untargeted }) => ({
      labels,
      value: untargeted + total(readings, ({ counts }) => counts.matched),
    })),
}

/** These are the metrics of the namespace AWS/Events. Its RetryInvocationAttempts shares a name with a subscriber's. */
const RULE_METRICS: readonly Metric[] = [
  {
    name: 'MatchedEvents',
    type: 'counter',
    help: 'Events that matched the rule, or any rule of the bus',
    samplesIn: (series) => [
      ...series.classicBuses.map(({ labels, matched }) => ({ labels, value: matched })),
      ...triggeredRules.samplesIn(series),
    ],
  },
  triggeredRules,
  ofRules.counter(
    'Invocations',
    'Deliveries that succeeded or finally failed',
    (each) => (delivered(each) ?? 0) + failed(each),
  ),
  ofRules.counter('FailedInvocations', 'Deliveries that finally failed', failed),
  ofRules.counter('InvocationAttempts', 'Attempts', attempts),
  ofRules.counter('SuccessfulInvocationAttempts', 'Attempts that succeeded', delivered),
  ofRules.counter('InvocationsSentToDlq', 'Dead letters written', ({ counts }) => counts.lettersWritten),
  ofRules.counter('InvocationsFailedToBeSentToDlq', 'Dead letters given up', ({ counts }) => counts.lettersLost),
  ofRules.counter('DeadLetterInvocations', 'Deliveries withheld as loops', ({ counts }) => counts.loops),
  ofRules.counter('ThrottledRules', "Always 0, because there is no quota on a rule's invocations", () => 0),
  ofRules.summary(
    'IngestionToInvocationStartLatency',
    'Milliseconds from ingestion to the first attempt',
    ({ counts }) => counts.toFirstMs,
    ({ counts }) => counts.firsts,
  ),
  ofRules.summary(
    'IngestionToInvocationSuccessLatency',
    'Milliseconds from ingestion to the end of the attempt that succeeded',
    ({ counts }) => counts.toSuccessMs,
    ({ counts }) => counts.successes,
  ),
]

const countOf =
  (name: ExecutionCount): Read =>
  ({ counts }) =>
    counts[name]

/** These are the metrics of the namespace AWS/EventBridge/Pipes. An execution is one batch. */
const PIPE_METRICS: readonly Metric[] = [
  {
    name: 'EventCount',
    type: 'counter',
    help: 'Records read, whether or not a filter then took them',
    samplesIn: ({ pipes }) => pipes.map(({ labels, read }) => ({ labels, value: read.entries ?? 0 })),
  },
  {
    name: 'EventSize',
    type: 'summary',
    help: 'Bytes of each record read, as filters see it',
    samplesIn: ({ pipes }) =>
      pipes.flatMap(({ labels, read }) => [
        { metricName: 'EventSize_sum', labels, value: read.bytes ?? 0 },
        { metricName: 'EventSize_count', labels, value: read.entries ?? 0 },
      ]),
  },
  {
    name: 'ConcurrentExecutions',
    type: 'gauge',
    help: 'Executions that this node has under way',
    samplesIn: ({ pipes }) => pipes.map(({ labels, executions }) => ({ labels, value: executions })),
  },
  ofPipes.summary('Duration', 'Milliseconds of each execution', countOf('executionMs'), countOf('executions')),
  ofPipes.counter('ExecutionFailed', 'Executions in which every record failed', countOf('executionsFailed')),
  ofPipes.counter(
    'ExecutionPartiallyFailed',
    'Executions in which only some failed',
    countOf('executionsPartlyFailed'),
  ),
  ofPipes.counter('ExecutionTimeout', 'Executions that got no answer in time', countOf('executionsTimedOut')),
  ofPipes.counter(
    'ExecutionThrottled',
    'Executions that were throttled by what they called',
    countOf('executionsThrottled'),
  ),
  ofPipes.summary(
    'EnrichmentStageDuration',
    'Milliseconds of each call to the enrichment',
    countOf('enrichmentMs'),
    countOf('enrichments'),
  ),
  ofPipes.counter('EnrichmentStageFailed', 'Calls to the enrichment that failed', countOf('enrichmentsFailed')),
  ofPipes.summary(
    'TargetStageDuration',
    'Milliseconds of each call to the target',
    countOf('targetMs'),
    countOf('targetCalls'),
  ),
  ofPipes.counter(
    'TargetStageFailed',
    'Calls to the target in which every record failed',
    countOf('targetCallsFailed'),
  ),
]

export const METRICS: readonly Metric[] = [
  counter('FilterEvaluated', 'Events tested against the filters', ({ counts }) => counts.evaluated),
  counter('FilterMatched', 'Events that passed the filters', ({ progress }) => flowOf(progress).matched),
  counter('EventDeliveryAttempts', 'Attempts, counted for each event', attempts),
  counter('TargetInvocations', 'Calls to the target', ({ counts }) => counts.invocations),
  metricsOf(({ subscribers, rules }) => [...subscribers, ...rules]).summary(
    'RetryInvocationAttempts',
    'One sample for each retry: 1 for the first, 2 for the second, and so on',
    ({ counts }) => counts.retryNumbers,
    ({ counts }) => counts.retries,
  ),
  counter('EventsDelivered', 'Events that the target accepted', delivered),
  counter('EgressBytes', 'Bytes delivered', ({ counts }) => counts.egressBytes),
  counter('EventTransformationFailures', 'Failed transformations', ({ counts }) => counts.transformationFailures),
  summary(
    'IngestionToInvocationStartTime',
    'Milliseconds from ingestion to the start of a call',
    ({ counts }) => counts.toStartMs,
    called,
  ),
  summary(
    'IngestionToInvocationEndTime',
    'Milliseconds from ingestion to the end of a call',
    ({ counts }) => counts.toEndMs,
    called,
  ),
  counter('OnFailureDestinationDelivered', 'Dead-letter records written', ({ counts }) => counts.lettersWritten),
  counter('OnFailureDestinationFailed', 'Dead-letter records given up', ({ counts }) => counts.lettersLost),
  counter(
    'EventsDropped',
    'Events exhausted with no on-failure destination, or expired undelivered',
    ({ progress: { ends } }) => (ends.dropped ?? 0) + (ends.expired ?? 0),
  ),
  {
    name: 'ApproximateBacklogAge',
    type: 'gauge',
    help: 'Milliseconds since the oldest event in the backlog was ingested',
    samplesIn: (series) =>
      ofAll(series).map(({ labels, readings }) => ({
        labels,
        value: readings.reduce((oldest, { backlogAgeMs }) => Math.max(oldest, backlogAgeMs), 0),
      })),
  },
  shared.gauge(
    'EventsInBacklog',
    'Events that were matched, and whose delivery has not ended',
    ({ progress }) => progress.open,
  ),
  shared.gauge(
    'EventsRetrying',
    'Events in the backlog that have failed and will be tried again',
    ({ retrying }) => retrying,
  ),
  shared.gauge(
    'EventsUndelivered',
    'Events that ended undelivered, with no redrive or dismissal since',
    ({ undelivered }) => undelivered.count,
  ),
  shared.counter(
    'UndeliveredEventsEvicted',
    'Undelivered events given up early, because their bus reached undeliveredBytesMax',
    ({ undelivered }) => undelivered.evicted?.count,
  ),
  counter(
    'SubscriberLogRecordsDropped',
    'Log records that this node could not write since it started',
    ({ logRecordsDropped }) => logRecordsDropped,
  ),
  ofPublishing(
    'ApproximateCallCount',
    'Publish calls',
    ({ accepted = 0, throttled = 0, refused = 0 }) => accepted + throttled + refused,
  ),
  ofPublishing('ApproximateSuccessCallCount', 'Calls answered with 200', ({ accepted }) => accepted),
  ofPublishing('ApproximateThrottledCallCount', 'Calls that were throttled', ({ throttled }) => throttled),
  ofPublishing('ApproximateFailedCallCount', 'Calls refused for any other reason', ({ refused }) => refused),
  ofPublishing('EntryCount', 'Entries submitted, duplicates included', ({ entries }) => entries),
  ofPublishing('FailedEntriesCount', 'Entries that failed, alone or with their call', (each) => each.failedEntries),
  {
    name: 'PublishEventsIngressBytes',
    type: 'counter',
    help: 'Bytes of event data stored',
    samplesIn: ({ buses, publishers }) => [
      ...buses.flatMap(({ labels, counts }) => (counts.bytes ? { labels, value: counts.bytes } : [])),
      ...publishers.map(({ labels, bytes }) => ({ labels, value: bytes })),
    ],
  },
  ...RULE_METRICS,
  ...PIPE_METRICS,
]
