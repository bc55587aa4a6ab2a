// Builds the message that reports dead-lettered deliveries. The subscription's failure policy chooses its format.
import { hash } from 'node:crypto'
import type { PendingDeadLetter } from './view.js'
import type { BusEvent } from '../publishing/bus-event.js'
import type { Subscription } from './subscription.js'
import type { Invocation } from '../targets/invocation.js'
import { parseArn } from '../aws/arn.js'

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
    if (!groups.has(key)) groups.set(key, [])
    groups.get(key)!.push(busEvent)
  }
  return [...groups.values()]
}

/** Gives a message's body and attributes. `payloadOf` gives what the target was to be sent for a bus event. */
export type DeadLetterFormat = (
  subscription: Subscription,
  letter: PendingDeadLetter,
  busEvents: readonly BusEvent[],
  payloadOf: (busEvent: BusEvent) => Uint8Array,
) => {
  readonly body: string
  readonly attributes?: Readonly<Record<string, { readonly DataType: string; readonly StringValue: string }>>
}

const errorMessageOf = ({ message, code }: PendingDeadLetter): string => message.replace(NOT_FOR_SQS, '\uFFFD') || code

const recordOf = (subscription: Subscription, letter: PendingDeadLetter, busEvents: readonly BusEvent[]) => ({
  version: '1.0',
  busArn: subscription.busArn,
  subscriberArn: subscription.arn,
  targetArn: subscription.targetArn,
  errorCode: letter.code,
  errorMessage: errorMessageOf(letter),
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

const commonAttributesOf = ({ targetArn }: Subscription, letter: PendingDeadLetter) => ({
  ERROR_CODE: text(letter.code),
  ERROR_MESSAGE: text(errorMessageOf(letter)),
  TARGET_ARN: text(targetArn),
  ...(letter.exhausted && { EXHAUSTED_RETRY_CONDITION: text(letter.exhausted) }),
})

/** A subscriber's message names the bus events, and holds none of their data. */
export const summaryLetter: DeadLetterFormat = (subscription, letter, busEvents) => ({
  body: JSON.stringify(recordOf(subscription, letter, busEvents)),
  attributes: {
    ...commonAttributesOf(subscription, letter),
    SUBSCRIBER_ARN: text(subscription.arn),
    BUS_ARN: text(subscription.busArn),
    RETRY_ATTEMPTS: { DataType: 'Number', StringValue: String(letter.retryAttempts) },
  },
})

/** A rule's message is the payload itself. A rule has no batches, so each of its letters has one bus event. */
export const payloadLetter: DeadLetterFormat = (subscription, letter, [busEvent], payloadOf) => ({
  body: Buffer.from(payloadOf(busEvent!)).toString(),
  attributes: {
    ...commonAttributesOf(subscription, letter),
    RULE_ARN: text(subscription.arn),
    ...(letter.exhausted && { RETRY_ATTEMPTS: text(String(letter.retryAttempts)) }),
  },
})

/** A pipe's message points to a run of one shard's records, and holds none of their data. */
export const pointerLetter: DeadLetterFormat = ({ arn, pipe }, { exhausted, endedMs }, busEvents) => {
  const [first, last] = [busEvents[0]!.entry.sourceRecord!, busEvents.at(-1)!.entry.sourceRecord!]
  const streamArn = pipe!.sourceArn
  const condition = exhausted === 'MaximumEventAgeInSeconds' ? 'RecordAgeExceeded' : 'RetryAttemptsExhausted'
  const pointer = {
    context: { partnerResourceArn: arn, condition },
    version: '1.0',
    timestamp: new Date(endedMs),
    [parseArn(streamArn).service === 'kinesis' ? 'KinesisBatchInfo' : 'DDBStreamBatchInfo']: {
      shardId: first.shardId,
      startSequenceNumber: first.sequenceNumber,
      endSequenceNumber: last.sequenceNumber,
      approximateArrivalOfFirstRecord: new Date(first.arrivedMs!),
      approximateArrivalOfLastRecord: new Date(last.arrivedMs!),
      batchSize: busEvents.length,
      streamArn,
    },
  }
  return { body: JSON.stringify(pointer) }
}

/** JSON can hold such a character only inside a string, where its escape means the same. */
const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`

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
  { body, attributes }: ReturnType<DeadLetterFormat>,
): Invocation => {
  const first = busEvents[0]!
  const payload = Buffer.from(body.replace(NOT_FOR_SQS, escaped))
  const isTopic = parseArn(letter.queueArn).service === 'sns'
  const block = {
    ...(attributes && { MessageAttributes: attributes }),
    ...(isFifo(letter) && orderingOf(subscription, letter, messageGroupOf(first))),
  }
  return {
    subscriberArn: subscription.arn,
    targetId: subscription.owner.targetId,
    targetArn: letter.queueArn,
    targetType: isTopic ? 'sns' : 'sqs',
    isDeadLetter: true,
    eventIds: busEvents.map(({ entry }) => entry.id),
    entries: [
      { eventId: first.entry.id, payload, parameters: isTopic ? { SnsParameters: block } : { SqsParameters: block } },
    ],
    body: payload,
    headers: {},
    timeoutMs: TIMEOUT_MS,
  }
}
