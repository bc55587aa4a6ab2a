import { Kinesis } from '@aws-sdk/client-kinesis'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { clientConfig, type ServiceConfig } from '../../delivery/targets/aws/sdk.js'
import type { Shard, ShardPosition, StreamCalls } from '../sources.js'
import { callSource } from './call.js'

const startOf = (position: ShardPosition) => {
  if (typeof position === 'string') return { ShardIteratorType: position }
  return 'after' in position
    ? ({ ShardIteratorType: 'AFTER_SEQUENCE_NUMBER', StartingSequenceNumber: position.after } as const)
    : ({ ShardIteratorType: 'AT_TIMESTAMP', Timestamp: new Date(position.atMs) } as const)
}

export const createSource = (config: ServiceConfig): StreamCalls => {
  const client = new Kinesis(clientConfig(config))
  // Kinesis emulators know a stream only by its name.
  const byArn = (StreamARN: string) => (config.endpoint ? undefined : { StreamARN })
  const streamOf = (arn: string) => byArn(arn) ?? { StreamName: parseResourceArn(arn).name }

  return {
    async listShards(arn) {
      const shards: Shard[] = []
      let NextToken: string | undefined
      do {
        const request = NextToken ? { NextToken } : streamOf(arn)
        const output = await callSource('ListShards on Kinesis', (options) => client.listShards(request, options))
        for (const { ShardId = '', ParentShardId, AdjacentParentShardId, SequenceNumberRange } of output.Shards ?? [])
          shards.push({
            shardId: ShardId,
            parentIds: [ParentShardId, AdjacentParentShardId].flatMap((id) => id ?? []),
            firstSequenceNumber: SequenceNumberRange?.StartingSequenceNumber,
          })
        NextToken = output.NextToken
      } while (NextToken)
      return shards
    },

    async shardIterator(arn, ShardId, position) {
      const request = { ...streamOf(arn), ShardId, ...startOf(position) }
      const output = await callSource('GetShardIterator on Kinesis', (options) =>
        client.getShardIterator(request, options),
      )
      return output.ShardIterator
    },

    async readRecords(arn, ShardIterator, Limit) {
      const request = { ...byArn(arn), ShardIterator, Limit }
      const output = await callSource('GetRecords on Kinesis', (options) => client.getRecords(request, options))
      const { Records = [], NextShardIterator, MillisBehindLatest = 0 } = output
      return {
        records: Records.map(({ SequenceNumber = '', ApproximateArrivalTimestamp, PartitionKey = '', Data }) => ({
          sequenceNumber: SequenceNumber,
          arrivedMs: ApproximateArrivalTimestamp?.getTime() ?? Date.now(),
          partitionKey: PartitionKey,
          data: Data ?? new Uint8Array(),
        })),
        next: NextShardIterator,
        isBehind: MillisBehindLatest > 0 || Records.length === Limit,
      }
    },
  }
}
