import { Firehose } from '@aws-sdk/client-firehose'
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { Carrier } from '../services/target-adapter.js'
import { answered, clientConfig, failedInOrder, type Site } from './sdk.js'

export const carrierAt = (site: Site): Carrier => {
  const client = new Firehose(clientConfig(site))
  return async ({ targetArn, entries }, leash) => {
    const Records = entries.map(({ payload }) => ({ Data: payload }))
    const request = { DeliveryStreamName: parseResourceArn(targetArn).name, Records }
    const output = await client.putRecordBatch(request, leash)
    return { ...answered(output), failed: failedInOrder(entries, output.RequestResponses) }
  }
}
