import { DynamoDBStreams, type _Record } from '@aws-sdk/client-dynamodb-streams'
import type { StreamRecord } from '../../../domain/pipes/records.js'
import { canonicalJson } from '../../../domain/support/json/canonical.js'
import { clientConfig, type ServiceConfig } from '../../delivery/targets/aws/sdk.js'
import type { Shard, ShardPosition, StreamCalls } from '../sources.js'
import { callSource } from './call.js'

const RECORDS_PER_PAGE_MAX = 1000

/** DynamoDB Streams cannot start at a time. */
const startOf = (position: ShardPosition) => {
  if (typeof position === 'string') return { ShardIteratorType: position }
  return 'after' in position
    ? ({ ShardIteratorType: 'AFTER_SEQUENCE_NUMBER', SequenceNumber: position.after } as const)
    : ({ ShardIteratorType: 'TRIM_HORIZON' } as const)
}

/** Undoes the SDK's decoding of times and bytes. */
function asSent(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const member = this[key]
  if (member instanceof Date) return member.getTime() / 1000
  return member instanceof Uint8Array ? Buffer.from(member).toString('base64') : value
}

const recordOf = (record: _Record): StreamRecord => {
  const change = JSON.parse(JSON.stringify(record, asSent)) as { eventID: string; dynamodb?: { Keys?: object } }
  return {
    sequenceNumber: record.dynamodb?.SequenceNumber ?? '',
    arrivedMs: record.dynamodb?.ApproximateCreationDateTime?.getTime() ?? Date.now(),
    partitionKey: canonicalJson(change.dynamodb?.Keys ?? {}),
    change,
  }
}

export const createSource = (config: ServiceConfig): StreamCalls => {
  const client = new DynamoDBStreams(clientConfig(config))
  return {
    async listShards(StreamArn) {
      const shards: Shard[] = []
      let ExclusiveStartShardId: string | undefined
      do {
        const request = { StreamArn, ExclusiveStartShardId }
        const output = await callSource('DescribeStream on DynamoDB', (options) =>
          client.describeStream(request, options),
        )
        for (const { ShardId = '', ParentShardId } of output.StreamDescription?.Shards ?? [])
          shards.push({ shardId: ShardId, parentIds: ParentShardId ? [ParentShardId] : [] })
        ExclusiveStartShardId = output.StreamDescription?.LastEvaluatedShardId
      } while (ExclusiveStartShardId)
      return shards
    },

    async shardIterator(StreamArn, ShardId, position) {
      const request = { StreamArn, ShardId, ...startOf(position) }
      const output = await callSource('GetShardIterator on DynamoDB', (options) =>
        client.getShardIterator(request, options),
      )
      return output.ShardIterator
    },

    async readRecords(_, ShardIterator, countMax) {
      const request = { ShardIterator, Limit: Math.min(countMax, RECORDS_PER_PAGE_MAX) }
      const output = await callSource('GetRecords on DynamoDB', (options) => client.getRecords(request, options))
      const { Records = [], NextShardIterator } = output
      return { records: Records.map(recordOf), next: NextShardIterator, isBehind: Records.length > 0 }
    },
  }
}
