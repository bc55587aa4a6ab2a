import { SNS } from '@aws-sdk/client-sns'
import type { InvocationEntry } from '../../../../domain/targets/invocation.js'
import type { Carrier } from '../services/target-adapter.js'
import { attributesOf, failedById } from './messages.js'
import { answered, clientConfig, textOf, type Site } from './sdk.js'

const messageOf = ({ payload, parameters: { SnsParameters = {} } }: InvocationEntry, index: number) => ({
  ...SnsParameters,
  Id: String(index),
  Message: textOf(payload),
  MessageAttributes: attributesOf(SnsParameters.MessageAttributes),
})

export const carrierAt = (site: Site): Carrier => {
  const client = new SNS(clientConfig(site))
  return async ({ targetArn, entries }, leash) => {
    const request = { TopicArn: targetArn, PublishBatchRequestEntries: entries.map(messageOf) }
    const output = await client.publishBatch(request, leash)
    return { ...answered(output), failed: failedById(entries, output) }
  }
}
