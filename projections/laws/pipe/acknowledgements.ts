import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import type { ShardsCheckpointed } from '../../../domain/pipes/checkpoints.js'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { entriesOf, startingWith, textKey } from '../../tables/tables.js'
import { DAY_MS, law, type Checker, type LawContext } from '../law.js'

/** A stream's record that no checkpoint has passed yet. */
interface Unacknowledged {
  readonly sequenceNumber: string
  readonly arrivedMs: number
  readonly hasEnded: boolean
}

/** A sequence number has at most 129 digits. */
const keyInShard = (shardId: string, sequenceNumber = ''): string =>
  `${textKey(shardId)}/${sequenceNumber && sequenceNumber.padStart(129, '0')}`

const watch = ({ notes, observations, projections, referenceModel, truncations }: LawContext): Checker => {
  /** By sequence number, the key of the record that each read was of, until the read has ended. */
  const readsOf = (pipeId: string) => notes.dense<string>(`pipe-reads/${pipeId}`)
  const recordsOf = (pipeId: string) => notes.paged<string, Unacknowledged>(`pipe-records/${pipeId}`)
  /** By pipe, where the last match ended, and by pipe and shard, the key of the last record that is acknowledged. */
  const matchedBefore = new Map<string, number>()
  const acknowledged = new Map<string, string>()
  /** By queue and id, the position at which each message first ended. It is kept only if deletions were observed. */
  const messageEnds = new Map<string, bigint>()
  const checkpointed = new Set<string>()

  const end = (pipeId: string, sequence: number, position: bigint): void => {
    const key = readsOf(pipeId).get(sequence)
    if (key === undefined) return
    readsOf(pipeId).delete(sequence)
    const record = recordsOf(pipeId).get(key)
    if (record) recordsOf(pipeId).set(key, { ...record, hasEnded: true })
    else if (observations.deleted && !messageEnds.has(key)) messageEnds.set(key, position)
  }

  const noteReads = ({ event, revision }: RecordedEvent<DomainEvent>, pipeId: string, sourceArn: string): void => {
    if (event.type !== 'BusEventsPublished') return
    event.entries.forEach(({ sourceRecord }, index) => {
      const { id, shardId, sequenceNumber = '', arrivedMs = 0 } = sourceRecord ?? {}
      const key = shardId === undefined ? `${sourceArn} ${id}` : keyInShard(shardId, sequenceNumber)
      readsOf(pipeId).set(sequenceAt(revision, index), key)
      const isNew =
        shardId !== undefined && key > (acknowledged.get(`${pipeId} ${shardId}`) ?? '') && !recordsOf(pipeId).get(key)
      if (isNew) recordsOf(pipeId).set(key, { sequenceNumber, arrivedMs, hasEnded: false })
    })
  }

  const noteOutcomes = ({ event, position }: RecordedEvent<DomainEvent>, pipeId: string): void => {
    const reads = readsOf(pipeId)
    if (event.type === 'BusEventsMatched') {
      const matched = new Set(sequencesIn(event))
      // What is read after a pipe's deletion is tested by no filter.
      const isFiltering = referenceModel.subscriptions.get(pipeId)?.applied?.subscription.state !== 'withdrawn'
      for (const [sequence] of reads.scan({ from: matchedBefore.get(pipeId) ?? 0, below: event.beforeSequence }))
        if (isFiltering && !matched.has(sequence)) end(pipeId, sequence, position)
      matchedBefore.set(pipeId, event.beforeSequence)
    } else if (event.type === 'DeliveriesEnded' && event.end === 'returned')
      for (const sequence of event.sequences) reads.delete(sequence)
    else if (event.type === 'DeliveriesEnded' || event.type === 'DeliveryAttemptsSucceeded')
      for (const sequence of sequencesIn(event)) end(pipeId, sequence, position)
  }

  const checkCheckpoint = ({ shards }: ShardsCheckpointed, pipeId: string, timeMs: number): string | undefined => {
    for (const { shardId, sequenceNumber = '0', isFinished } of shards) {
      const shard = startingWith(keyInShard(shardId))
      const through = keyInShard(shardId, sequenceNumber)
      acknowledged.set(`${pipeId} ${shardId}`, through)
      for (const [key, record] of entriesOf(
        recordsOf(pipeId),
        isFinished ? shard : { ...shard, below: `${through}+` },
      )) {
        recordsOf(pipeId).delete(key)
        // A stream keeps a record for at least a day. After that it may have dropped one that was returned.
        if (!record.hasEnded && timeMs < record.arrivedMs + DAY_MS)
          return `passes record ${record.sequenceNumber} of ${shardId}, whose end had not been recorded`
      }
    }
    return undefined
  }

  return {
    record(recorded) {
      const { stream, revision, timeMs } = recorded
      const pipeId = idOf(stream)
      const pipe = referenceModel.subscriptions.get(pipeId)?.subscription.pipe
      if (!pipe) return undefined
      if (isIn('events', recorded)) return void noteReads(recorded, pipeId, pipe.sourceArn)
      if (!isIn('checkpoints', recorded)) return void noteOutcomes(recorded, pipeId)
      const isFirst = checkpointed.size < checkpointed.add(pipeId).size
      if (isFirst && revision > 0 && !recorded.event.isSnapshot && projections.pipes.byId(pipeId))
        return 'is the first checkpoint that is left, and does not list every shard'
      return checkCheckpoint(recorded.event, pipeId, timeMs)
    },

    finish() {
      const bare = projections.pipes
        .all()
        .find(({ id }) => truncations.has(streams.checkpoints(id)) && !checkpointed.has(id))
      if (bare) return { cause: `Every checkpoint of ${bare.arn} has been dropped.` }
      if ([...truncations.keys()].some((stream) => categoryOf(stream) === 'events')) return undefined
      const early = observations.deleted?.find(
        ({ queueArn, messageId, position }) => (messageEnds.get(`${queueArn} ${messageId}`) ?? Infinity) > position,
      )
      return (
        early && { cause: `Message ${early.messageId} was deleted from ${early.queueArn} before its end was recorded.` }
      )
    },
  }
}

export const acknowledgementFollowsEnd = law({
  name: 'acknowledgement-follows-end',
  statement:
    'A pipe deletes a message, or moves a checkpoint past a record, only after the ledger shows that it was filtered out, delivered or given up.',
  watch,
})
