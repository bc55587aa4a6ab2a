import { SNS } from '@aws-sdk/client-sns'
import type { InvocationEntry } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { attributesOf, failedById } from './messages.js'
import { answered, clientConfig, textOf, type ServiceConfig } from './sdk.js'

const messageOf = ({ payload, parameters: { SnsParameters = {} } }: InvocationEntry, index: number) => ({
  ...SnsParameters,
  Id: String(index),
  Message: textOf(payload),
  MessageAttributes: attributesOf(SnsParameters.MessageAttributes),
})

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new SNS(clientConfig(config))
  return async ({ targetArn, entries }, callOptions) => {
    const request = { TopicArn: targetArn, PublishBatchRequestEntries: entries.map(messageOf) }
    const output = await client.publishBatch(request, callOptions)
    return { ...answered(output), failed: failedById(entries, output) }
  }
}
