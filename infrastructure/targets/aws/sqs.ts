import { SQS } from '@aws-sdk/client-sqs'
import { parseArn } from '../../../domain/api/arn.js'
import { unsent, type InvocationEntry } from '../../../domain/target/invocation.js'
import type { Carrier } from '../carrier.js'
import { attributesOf, failedById } from './messages.js'
import { answered, awsHost, clientConfig, textOf, type Site } from './sdk.js'

const messageOf = ({ payload, parameters: { SqsParameters = {} } }: InvocationEntry, index: number) => ({
  ...SqsParameters,
  Id: String(index),
  MessageBody: textOf(payload),
  DelaySeconds: SqsParameters.DelaySeconds === undefined ? undefined : Number(SqsParameters.DelaySeconds),
  MessageAttributes: attributesOf(SqsParameters.MessageAttributes),
  MessageSystemAttributes: attributesOf(SqsParameters.MessageSystemAttributes),
})

export const carrierAt = (site: Site): Carrier => {
  const client = new SQS({ ...clientConfig(site), useQueueUrlAsEndpoint: false })
  const base = site.endpoint?.replace(/\/$/, '') ?? `https://sqs.${awsHost(site)}`
  return async ({ targetArn, entries }, abortSignal) => {
    const { account, resource } = parseArn(targetArn)
    const Entries = entries.map(messageOf)
    if (Entries.some(({ DelaySeconds = 0 }) => !Number.isInteger(DelaySeconds)))
      return unsent('CUSTOMER_VALIDATION', 'SqsParameters.DelaySeconds is not a whole number.')
    const output = await client.sendMessageBatch(
      { QueueUrl: `${base}/${account}/${resource}`, Entries },
      { abortSignal },
    )
    return { ...answered(output), failed: failedById(entries, output.Failed) }
  }
}
