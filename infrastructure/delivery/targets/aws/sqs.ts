import { SQS } from '@aws-sdk/client-sqs'
import { parseArn } from '../../../../domain/aws/arn.js'
import type { InvocationEntry } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter, CallOptions } from '../services/target-adapter.js'
import { attributesOf, failedById } from './messages.js'
import { answered, awsHost, clientConfig, textOf, type ServiceConfig } from './sdk.js'

const messageOf = ({ payload, parameters: { SqsParameters = {} } }: InvocationEntry, index: number) => ({
  ...SqsParameters,
  Id: String(index),
  MessageBody: textOf(payload),
  DelaySeconds: SqsParameters.DelaySeconds === undefined ? undefined : Number(SqsParameters.DelaySeconds),
  MessageAttributes: attributesOf(SqsParameters.MessageAttributes),
  MessageSystemAttributes: attributesOf(SqsParameters.MessageSystemAttributes),
})

/** Creates a client, and `withUrl`, which makes a call with the URL of the queue that an ARN names. */
export const createSqsClient = (config: ServiceConfig) => {
  const client = new SQS({ ...clientConfig(config), useQueueUrlAsEndpoint: false })
  const urls = new Map<string, string | undefined>()

  /** Emulators are asked for a queue's URL, which varies. AWS's is known, and asking needs another permission. */
  const urlOf = async (queueArn: string, callOptions: CallOptions) => {
    const { account, resource: QueueName } = parseArn(queueArn)
    if (config.endpoint === undefined) return `https://sqs.${awsHost(config)}/${account}/${QueueName}`
    if (!urls.has(queueArn)) {
      const { QueueUrl } = await client.getQueueUrl({ QueueName, QueueOwnerAWSAccountId: account }, callOptions)
      urls.set(queueArn, QueueUrl)
    }
    return urls.get(queueArn)
  }

  const withUrl = async <Output>(
    queueArn: string,
    callOptions: CallOptions,
    call: (url: string | undefined) => Promise<Output>,
  ) =>
    call(await urlOf(queueArn, callOptions)).catch((error: unknown) => {
      urls.delete(queueArn)
      throw error
    })

  return { client, withUrl }
}

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const { client, withUrl } = createSqsClient(config)
  return async ({ targetArn, entries }, callOptions) => {
    const Entries = entries.map(messageOf)
    const output = await withUrl(targetArn, callOptions, (QueueUrl) =>
      client.sendMessageBatch({ QueueUrl, Entries }, callOptions),
    )
    return { ...answered(output), failed: failedById(entries, output) }
  }
}
