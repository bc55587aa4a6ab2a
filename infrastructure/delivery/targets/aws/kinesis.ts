import { Kinesis } from '@aws-sdk/client-kinesis'
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, failedInOrder, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new Kinesis(clientConfig(config))
  return async ({ targetArn, entries }, callOptions) => {
    // Kinesis emulators know a stream only by its name.
    const stream = config.endpoint ? { StreamName: parseResourceArn(targetArn).name } : { StreamARN: targetArn }
    const Records = entries.map(({ payload, parameters: { KinesisParameters } }) => ({
      Data: payload,
      PartitionKey: KinesisParameters?.PartitionKey,
      ExplicitHashKey: KinesisParameters?.ExplicitHashKey,
    }))
    const output = await client.putRecords({ ...stream, Records }, callOptions)
    return { ...answered(output), failed: failedInOrder(entries, output.Records) }
  }
}
