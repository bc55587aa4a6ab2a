import type { Message, MessageAttributeValue } from '@aws-sdk/client-sqs'
import type { QueueMessage } from '../../../domain/pipes/records.js'
import type { ServiceConfig } from '../../delivery/targets/aws/sdk.js'
import { createSqsClient } from '../../delivery/targets/aws/sqs.js'
import type { CallOptions } from '../../delivery/targets/services/target-adapter.js'
import type { QueueCalls } from '../sources.js'
import { callSource } from './call.js'

/**
 * A receive is never cut off, because the queue would hide the messages of an answer that nobody got. So stopping a
 * pipe, or the server, waits for it, and it must be short.
 */
const WAIT_SECONDS = 2

const DEFAULT_VISIBILITY_SECONDS = 30

const attributeOf = ({ StringValue, BinaryValue, DataType }: MessageAttributeValue) => ({
  stringValue: StringValue,
  binaryValue: BinaryValue && Buffer.from(BinaryValue).toString('base64'),
  stringListValues: [],
  binaryListValues: [],
  dataType: DataType,
})

const messageOf = (message: Message): QueueMessage => ({
  messageId: message.MessageId ?? '',
  receiptHandle: message.ReceiptHandle ?? '',
  body: message.Body ?? '',
  attributes: message.Attributes ?? {},
  messageAttributes: Object.fromEntries(
    Object.entries(message.MessageAttributes ?? {}).map(([name, value]) => [name, attributeOf(value)]),
  ),
  md5OfBody: message.MD5OfBody ?? '',
  md5OfMessageAttributes: message.MD5OfMessageAttributes,
})

export const createSource = (config: ServiceConfig): QueueCalls => {
  const { client, withUrl } = createSqsClient(config)
  const call = <Output>(
    operation: string,
    arn: string,
    send: (url: string | undefined, options: CallOptions) => Promise<Output>,
  ) => callSource(`${operation} on SQS`, (options) => withUrl(arn, options, (url) => send(url, options)))

  return {
    async visibilityTimeoutMsOf(arn) {
      // This is the first call that finds a queue missing, and AWS words that as a failure to receive.
      const { Attributes } = await call('ReceiveMessage', arn, (QueueUrl, options) =>
        client.getQueueAttributes({ QueueUrl, AttributeNames: ['VisibilityTimeout'] }, options),
      )
      return 1000 * Number(Attributes?.VisibilityTimeout ?? DEFAULT_VISIBILITY_SECONDS)
    },

    async receiveMessages(arn, MaxNumberOfMessages) {
      const { Messages = [] } = await call('ReceiveMessage', arn, (QueueUrl, options) =>
        client.receiveMessage(
          {
            QueueUrl,
            MaxNumberOfMessages,
            WaitTimeSeconds: WAIT_SECONDS,
            MessageSystemAttributeNames: ['All'],
            MessageAttributeNames: ['All'],
          },
          options,
        ),
      )
      return Messages.map(messageOf)
    },

    async deleteMessages(arn, receiptHandles) {
      const Entries = receiptHandles.map((ReceiptHandle, index) => ({ Id: String(index), ReceiptHandle }))
      const { Failed = [] } = await call('DeleteMessageBatch', arn, (QueueUrl, options) =>
        client.deleteMessageBatch({ QueueUrl, Entries }, options),
      )
      return Failed.flatMap(({ Id, SenderFault }) => (SenderFault ? [] : (receiptHandles[Number(Id)] ?? [])))
    },

    async changeVisibility(arn, changes) {
      const Entries = changes.map(({ receiptHandle, seconds }, index) => ({
        Id: String(index),
        ReceiptHandle: receiptHandle,
        VisibilityTimeout: seconds,
      }))
      await call('ChangeMessageVisibilityBatch', arn, (QueueUrl, options) =>
        client.changeMessageVisibilityBatch({ QueueUrl, Entries }, options),
      )
    },
  }
}
