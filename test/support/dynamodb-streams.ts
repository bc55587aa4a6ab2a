// A double of DynamoDB Streams, with the operations, members and errors of AWS's model. It is as awkward as the service
// may be: it lists one shard at a time, and gives an empty page before each page of records.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

class ServiceError extends Error {}

export const createDynamoDbStreams = (StreamArn) => {
  const shards = []
  let sequence = 0
  /** An iterator of an earlier generation has expired. */
  let generation = 0
  const shardOf = (ShardId) => shards.find((shard) => shard.ShardId === ShardId)
  const iteratorOf = (ShardId, at, isAfterGap = false) => JSON.stringify({ ShardId, at, isAfterGap, generation })

  const operations = {
    DescribeStream(request) {
      if (request.StreamArn !== StreamArn) throw new ServiceError('ResourceNotFoundException')
      const at = shards.indexOf(shardOf(request.ExclusiveStartShardId)) + 1
      const { ShardId, ParentShardId } = shards[at]
      const LastEvaluatedShardId = at < shards.length - 1 ? ShardId : undefined
      return {
        StreamDescription: {
          StreamArn,
          StreamStatus: 'ENABLED',
          Shards: [{ ShardId, ParentShardId }],
          LastEvaluatedShardId,
        },
      }
    },

    GetShardIterator({ ShardId, ShardIteratorType, SequenceNumber }) {
      const { records, trimmedCount } = shardOf(ShardId)
      const after = records.findIndex(({ dynamodb }) => dynamodb.SequenceNumber === SequenceNumber) + 1
      const at = { TRIM_HORIZON: trimmedCount, LATEST: records.length, AFTER_SEQUENCE_NUMBER: after }[ShardIteratorType]
      if (at === undefined) throw new ServiceError('ValidationException')
      if (at < trimmedCount) throw new ServiceError('TrimmedDataAccessException')
      return { ShardIterator: iteratorOf(ShardId, at) }
    },

    GetRecords({ ShardIterator, Limit }) {
      const { ShardId, at, isAfterGap, ...iterator } = JSON.parse(ShardIterator)
      const { records, isClosed } = shardOf(ShardId)
      if (Limit > 1000) throw new ServiceError('LimitExceededException')
      if (iterator.generation < generation) throw new ServiceError('ExpiredIteratorException')
      if (!isAfterGap) return { Records: [], NextShardIterator: iteratorOf(ShardId, at, true) }
      const Records = records.slice(at, at + Limit)
      const next = at + Records.length
      return { Records, NextShardIterator: isClosed && next === records.length ? undefined : iteratorOf(ShardId, next) }
    },
  }

  const server = createServer(async (request, response) => {
    const answer = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(JSON.stringify(body))
    try {
      answer(
        200,
        operations[request.headers['x-amz-target'].replace('DynamoDBStreams_20120810.', '')](await json(request)),
      )
    } catch (error) {
      answer(error instanceof ServiceError ? 400 : 500, { __type: `com.amazonaws.dynamodb.v20120810#${error.message}` })
    }
  })

  /** Closes the open shard, if any, and opens its child. */
  const rollOver = () => {
    const parent = shards.at(-1)
    if (parent) parent.isClosed = true
    const ShardId = `shardId-00000001700000000000-${String(shards.length).padStart(8, '0')}`
    shards.push({ ShardId, ParentShardId: parent?.ShardId, records: [], trimmedCount: 0 })
  }
  rollOver()

  return {
    server,
    rollOver,
    expireIterators: () => generation++,
    trim: () => (shards.at(-1).trimmedCount = shards.at(-1).records.length),
    insert(NewImage, timeMs) {
      const SequenceNumber = String(++sequence).padStart(21, '1')
      const record = {
        eventID: `event-${sequence}`,
        eventName: 'INSERT',
        eventVersion: '1.1',
        eventSource: 'aws:dynamodb',
        awsRegion: 'us-east-1',
        dynamodb: {
          ApproximateCreationDateTime: Math.floor(timeMs / 1000),
          Keys: { id: NewImage.id },
          NewImage,
          SequenceNumber,
          SizeBytes: 10,
          StreamViewType: 'NEW_IMAGE',
        },
      }
      shards.at(-1).records.push(record)
      return record
    },
  }
}
