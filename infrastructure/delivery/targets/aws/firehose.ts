import { Firehose } from '@aws-sdk/client-firehose'
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, failedInOrder, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new Firehose(clientConfig(config))
  return async ({ targetArn, entries }, callOptions) => {
    const Records = entries.map(({ payload }) => ({ Data: payload }))
    const request = { DeliveryStreamName: parseResourceArn(targetArn).name, Records }
    const output = await client.putRecordBatch(request, callOptions)
    return { ...answered(output), failed: failedInOrder(entries, output.RequestResponses) }
  }
}
