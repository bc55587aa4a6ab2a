// Builds the SQS message that reports dead-lettered deliveries. It names the bus events, and holds none of their data.
import { hash } from 'node:crypto'
import type { PendingDeadLetter } from './view.js'
import type { BusEvent } from '../publishing/bus-event.js'
import type { Subscription } from './subscription.js'
import type { Invocation } from '../targets/invocation.js'

const TIMEOUT_MS = 10_000

/** SQS refuses a message that holds any other character, and an error may quote whatever a target said. */
const NOT_FOR_SQS = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu

const isFifo = ({ queueArn }: PendingDeadLetter): boolean => queueArn.endsWith('.fifo')

const messageGroupOf = ({ entry }: BusEvent): string => entry.groupId ?? entry.id

/** Splits a dead letter's bus events into messages: one for each group if the queue is FIFO, and otherwise just one. */
export const splitLetter = (letter: PendingDeadLetter, busEvents: readonly BusEvent[]): BusEvent[][] => {
  const groups = new Map<string, BusEvent[]>()
  for (const busEvent of busEvents) {
    const key = isFifo(letter) ? messageGroupOf(busEvent) : ''
    groups.set(key, [...(groups.get(key) ?? []), busEvent])
  }
  return [...groups.values()]
}

const recordOf = (subscription: Subscription, letter: PendingDeadLetter, busEvents: readonly BusEvent[]) => ({
  version: '1.0',
  busArn: subscription.busArn,
  subscriberArn: subscription.arn,
  targetArn: subscription.targetArn,
  errorCode: letter.code,
  errorMessage: letter.message.replace(NOT_FOR_SQS, '\uFFFD') || letter.code,
  exhaustedRetryCondition: letter.exhausted,
  retryAttempts: letter.retryAttempts,
  failedMessages: busEvents.map(({ entry, ingestedMs }) => ({
    eventId: entry.id,
    eventGroupId: entry.groupId ?? null,
    deduplicationId: entry.deduplicationId ?? null,
    timestamp: new Date(ingestedMs).toISOString(),
    targetRequestId: letter.targetRequestId ?? '',
  })),
})

const text = (StringValue: string) => ({ DataType: 'String', StringValue })

const attributesOf = (record: ReturnType<typeof recordOf>) => ({
  ERROR_CODE: text(record.errorCode),
  ERROR_MESSAGE: text(record.errorMessage),
  SUBSCRIBER_ARN: text(record.subscriberArn),
  TARGET_ARN: text(record.targetArn),
  BUS_ARN: text(record.busArn),
  ...(record.exhaustedRetryCondition && { EXHAUSTED_RETRY_CONDITION: text(record.exhaustedRetryCondition) }),
  RETRY_ATTEMPTS: { DataType: 'Number', StringValue: String(record.retryAttempts) },
})

/** The deduplication id is the same on every attempt, so a FIFO queue drops a message that a crash made us send twice. */
const orderingOf = (subscription: Subscription, letter: PendingDeadLetter, group: string) => ({
  MessageGroupId: /^[!-~]+$/.test(group) ? group : hash('sha256', group),
  MessageDeduplicationId: hash('sha256', `${subscription.id}/${letter.id}/${group}`),
})

/** Builds the call that sends one message. `busEvents` is one of the parts that `splitLetter` returns. */
export const deadLetterOf = (
  subscription: Subscription,
  letter: PendingDeadLetter,
  busEvents: readonly BusEvent[],
): Invocation => {
  const first = busEvents[0]!
  const record = recordOf(subscription, letter, busEvents)
  const payload = Buffer.from(JSON.stringify(record).replace(NOT_FOR_SQS, '\uFFFD'))
  const SqsParameters = {
    MessageAttributes: attributesOf(record),
    ...(isFifo(letter) && orderingOf(subscription, letter, messageGroupOf(first))),
  }
  return {
    subscriberArn: subscription.arn,
    targetArn: letter.queueArn,
    targetType: 'sqs',
    isDeadLetter: true,
    eventIds: busEvents.map(({ entry }) => entry.id),
    entries: [{ eventId: first.entry.id, payload, parameters: { SqsParameters } }],
    body: payload,
    headers: {},
    timeoutMs: TIMEOUT_MS,
  }
}
