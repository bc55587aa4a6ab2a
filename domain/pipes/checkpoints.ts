// A checkpoint acknowledges a stream's records: the pipe will not read them again. It is recorded only after their ends.
import * as t from 'io-ts'
import { domainEvent } from '../event-sourcing/recorded.js'

export const ShardCheckpoint = t.readonly(
  t.intersection([
    t.type({ shardId: t.string }),
    t.partial({
      /** Every record up to and including this one has ended. */
      sequenceNumber: t.string,
      /**
       * The same for each part of a shard that `ParallelizationFactor` splits, while some part is further on. It keeps
       * those parts from being sent twice.
       */
      parts: t.readonlyArray(t.union([t.string, t.null])),
      /** The shard is closed and all its records have ended, so its children may be read. */
      isFinished: t.literal(true),
    }),
  ]),
)
export type ShardCheckpoint = t.TypeOf<typeof ShardCheckpoint>

/** Lists the shards whose checkpoints moved. A snapshot lists every shard, so retention can drop what precedes it. */
export const ShardsCheckpointed = domainEvent(
  'ShardsCheckpointed',
  { shards: t.readonlyArray(ShardCheckpoint) },
  { isSnapshot: t.literal(true) },
)
export type ShardsCheckpointed = t.TypeOf<typeof ShardsCheckpointed>

export const evolveCheckpoints = (
  checkpoints: readonly ShardCheckpoint[],
  { shards, isSnapshot }: Omit<ShardsCheckpointed, 'type'>,
): ShardCheckpoint[] => [
  ...new Map([...(isSnapshot ? [] : checkpoints), ...shards].map((each) => [each.shardId, each])).values(),
]
