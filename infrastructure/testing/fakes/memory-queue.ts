import { hash } from 'node:crypto'
import type { QueueMessage } from '../../../domain/pipes/records.js'
import type { VisibilityChange } from '../../pipes/sources.js'
import type { Clock } from '../../support/clock.js'
import type { Random } from '../../support/random.js'
import { optionsOf, wholeNumber } from '../arguments.js'

export interface QueueOptions {
  /** The default is 30. */
  readonly visibilityTimeoutSeconds?: number
  /** A message that has been received this often goes to `deadLetters` instead of coming back. The default is never. */
  readonly maxReceiveCount?: number
}

export interface MessageOptions {
  /** A FIFO queue needs one. */
  readonly groupId?: string
  /** Message attributes of the type String. */
  readonly attributes?: Readonly<Record<string, string>>
}

export interface TestMessage {
  readonly messageId: string
  readonly body: string
  readonly groupId: string | undefined
  readonly receiveCount: number
  /** It is hidden until then. */
  readonly visibleAtMs: number
}

/** An SQS queue in memory. It is a FIFO queue if its name ends in `.fifo`. */
export interface TestQueue {
  readonly arn: string
  /** Returns the message's id. Anything but text is sent as JSON. */
  send(body: string | object, options?: MessageOptions): string
  /** The messages that have not been deleted, oldest first. */
  readonly messages: readonly TestMessage[]
  readonly deadLetters: readonly TestMessage[]
}

interface StoredMessage extends MessageOptions {
  readonly messageId: string
  readonly body: string
  readonly number: number
  readonly sentMs: number
  firstReceivedMs?: number
  receiveCount: number
  visibleAtMs: number
  receiptHandle?: string
}

const shown = ({ messageId, body, groupId, receiveCount, visibleAtMs }: StoredMessage): TestMessage => ({
  messageId,
  body,
  groupId,
  receiveCount,
  visibleAtMs,
})

export class MemoryQueue implements TestQueue {
  readonly deadLetters: TestMessage[] = []
  readonly visibilityTimeoutMs: number
  readonly #maxReceiveCount: number
  readonly #messages = new Set<StoredMessage>()
  /** Only a message's newest handle is here, and only that one works. */
  readonly #byHandle = new Map<string | undefined, StoredMessage>()
  #sentCount = 0

  constructor(
    readonly arn: string,
    options: QueueOptions | undefined,
    private readonly clock: Clock,
    private readonly random: Random,
    private readonly onChange: () => void,
  ) {
    const given = optionsOf(options, ['visibilityTimeoutSeconds', 'maxReceiveCount'])
    this.visibilityTimeoutMs = 1000 * wholeNumber('visibilityTimeoutSeconds', given.visibilityTimeoutSeconds ?? 30)
    this.#maxReceiveCount = wholeNumber('maxReceiveCount', given.maxReceiveCount ?? Number.MAX_SAFE_INTEGER)
  }

  get messages(): TestMessage[] {
    return [...this.#messages].map(shown)
  }

  send(given: string | object, options?: MessageOptions): string {
    const { groupId, attributes } = optionsOf(options, ['groupId', 'attributes'])
    if (this.#isFifo && !groupId) throw new TypeError('A message to a FIFO queue needs a groupId.')
    const body = typeof given === 'string' ? given : JSON.stringify(given)
    const [messageId, sentMs, number] = [this.random.uuid(), this.clock.nowMs(), ++this.#sentCount]
    this.#messages.add({ messageId, body, groupId, attributes, number, sentMs, receiveCount: 0, visibleAtMs: sentMs })
    this.onChange()
    return messageId
  }

  /** Returns when a receive will next give something, unless the queue changes first. */
  readableAtMs(): number {
    let atMs = Infinity
    const groups = new Set<string | undefined>()
    for (const { groupId, visibleAtMs } of this.#messages) {
      if (!groups.has(groupId)) atMs = Math.min(atMs, visibleAtMs)
      if (this.#isFifo) groups.add(groupId)
    }
    return atMs
  }

  /** A FIFO queue gives nothing that is behind a hidden message of its group. */
  receive(countMax: number): QueueMessage[] {
    const nowMs = this.clock.nowMs()
    const blockedGroups = new Set<string | undefined>()
    const received: QueueMessage[] = []
    for (const message of this.#messages) {
      if (received.length === countMax) break
      if (message.visibleAtMs > nowMs || blockedGroups.has(message.groupId)) {
        if (this.#isFifo) blockedGroups.add(message.groupId)
        continue
      }
      this.#byHandle.delete(message.receiptHandle)
      if (message.receiveCount < this.#maxReceiveCount) received.push(this.#receiveOne(message, nowMs))
      else if (this.#messages.delete(message)) this.deadLetters.push(shown(message))
    }
    return received
  }

  /** Returns the ids of the messages that it deleted. */
  delete(receiptHandles: readonly string[]): string[] {
    const messages = receiptHandles.flatMap((handle) => this.#byHandle.get(handle) ?? [])
    for (const message of messages) {
      this.#messages.delete(message)
      this.#byHandle.delete(message.receiptHandle)
    }
    this.onChange()
    return messages.map(({ messageId }) => messageId)
  }

  changeVisibility(changes: readonly VisibilityChange[]): void {
    for (const { receiptHandle, seconds } of changes) {
      const message = this.#byHandle.get(receiptHandle)
      if (message) message.visibleAtMs = this.clock.nowMs() + 1000 * seconds
    }
    this.onChange()
  }

  get #isFifo(): boolean {
    return this.arn.endsWith('.fifo')
  }

  #receiveOne(message: StoredMessage, nowMs: number): QueueMessage {
    const { messageId, body, groupId = '', attributes = {}, number, sentMs } = message
    const receiptHandle = (message.receiptHandle = Buffer.from(this.random.uuid()).toString('base64'))
    this.#byHandle.set(receiptHandle, message)
    message.visibleAtMs = nowMs + this.visibilityTimeoutMs
    const attributeOf = (stringValue: string) => ({
      stringValue,
      stringListValues: [],
      binaryListValues: [],
      dataType: 'String',
    })
    return {
      messageId,
      receiptHandle,
      body,
      attributes: {
        ApproximateReceiveCount: String(++message.receiveCount),
        SentTimestamp: String(sentMs),
        SenderId: 'tester',
        ApproximateFirstReceiveTimestamp: String((message.firstReceivedMs ??= nowMs)),
        ...(this.#isFifo && {
          SequenceNumber: String(number),
          MessageGroupId: groupId,
          MessageDeduplicationId: messageId,
        }),
      },
      messageAttributes: Object.fromEntries(
        Object.entries(attributes).map(([name, value]) => [name, attributeOf(value)]),
      ),
      md5OfBody: hash('md5', body),
    }
  }
}
