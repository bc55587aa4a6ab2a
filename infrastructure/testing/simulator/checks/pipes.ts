// Checks pipes against what was put into their sources, and what their targets took.
import { isPassing } from '../../../../domain/aggregates/pipe/state.js'
import type { DomainEvent } from '../../../../domain/catalogue.js'
import { sequencesIn } from '../../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../../../domain/publishing/sequence.js'
import type { Projections } from '../../../../projections/projections.js'
import type { Violation, World } from '../world.js'
import { FINAL, type FedRecord, type PipeUser } from '../pipes/user.js'

const pipeOf = ({ pipes }: Projections, { source }: FedRecord) => pipes.all().find(({ name }) => name === source)

/** Whether the record has left its queue, or is behind its shard's checkpoint. */
const isAcknowledged = (user: PipeUser, projections: Projections, record: FedRecord): boolean => {
  const { source, id, shardId, sequenceNumber = '' } = record
  if (source !== 'clicks') return user.queue(source).messages.every(({ messageId }) => messageId !== id)
  const { shards } = projections.pipes.checkpointsOf(pipeOf(projections, record)?.id ?? '')
  return shards.some((each) => each.shardId === shardId && sequenceNumber <= (each.sequenceNumber ?? ''))
}

export const arePipesDrained = (user: PipeUser, projections: Projections): boolean =>
  projections.pipes.all().every(({ currentState }) => !isPassing(currentState)) &&
  user.fed.every((record) => !pipeOf(projections, record)?.isPolling || isAcknowledged(user, projections, record))

/** Returns the sources' ids of the records that a filter dropped, or that a pipe gave up, at any time. */
const excusedIn = (records: readonly RecordedEvent<DomainEvent>[]): Set<string | undefined> => {
  const unmatched = new Map<string, Map<number, string>>()
  const ids = new Map<string, string>()
  const excused = new Set<string | undefined>()
  for (const { event, stream, revision } of records) {
    const waiting = unmatched.get(idOf(stream)) ?? new Map<number, string>()
    if (event.type === 'BusEventsPublished') {
      unmatched.set(idOf(stream), waiting)
      for (const [index, { sourceRecord }] of event.entries.entries())
        if (sourceRecord) waiting.set(sequenceAt(revision, index), sourceRecord.id)
    } else if (event.type === 'BusEventsMatched')
      for (const [sequence, id] of waiting) {
        if (sequence >= event.beforeSequence) break
        waiting.delete(sequence)
        if (sequencesIn(event).includes(sequence)) ids.set(`${stream} ${sequence}`, id)
        else excused.add(id)
      }
    else if (event.type === 'DeliveriesEnded' && (event.end === 'dropped' || event.end === 'dead-lettered'))
      for (const sequence of event.sequences) excused.add(ids.get(`${stream} ${sequence}`))
  }
  return excused
}

/** Returns the records that targets took, in order. Those behind a refused entry of their group are sent again. */
const takenIn = ({ targets }: World, fed: readonly FedRecord[]): FedRecord[] =>
  targets.attempts.flatMap(({ outcome, body, entries = [{ body, eventId: '' }], failedEventIds = [] }) => {
    if (!body.includes(FINAL) || (outcome !== 'succeeded' && outcome !== 'partly-failed')) return []
    const refusedGroups = new Set<string>()
    return entries.flatMap((entry) => {
      const record = fed[Number(/"serial":(\d+)/.exec(entry.body)?.[1])]!
      if (failedEventIds.includes(entry.eventId))
        refusedGroups.add(record.source === 'inbox' ? record.id : record.group)
      return refusedGroups.has(record.id) || refusedGroups.has(record.group) ? [] : record
    })
  })

export const checkPipes = (
  world: World,
  user: PipeUser,
  projections: Projections,
  records: readonly RecordedEvent<DomainEvent>[],
): Violation | undefined => {
  const excused = excusedIn(records)
  for (const source of ['inbox', 'inbox.fifo'] as const)
    for (const { messageId } of user.queue(source).deadLetters) excused.add(messageId)
  const taken = new Set(takenIn(world, user.fed))

  const lost = user.fed.find(
    (each) => !taken.has(each) && !excused.has(each.id) && isAcknowledged(user, projections, each),
  )
  if (lost) {
    const message = `Record ${lost.id} of ${lost.source} was acknowledged, but no target took it and no end says why.`
    return { check: 'no-record-lost', eventId: lost.id, message }
  }

  const latest = new Map<string, FedRecord>()
  for (const record of taken) {
    if (record.source === 'inbox' || excused.has(record.id)) continue
    const key = `${record.source} ${record.group}`
    const ahead = latest.get(key)
    if (ahead && ahead.serial > record.serial) {
      const message = `Record ${record.id} of ${record.source} first reached its target after ${ahead.id}, which came later in its group.`
      return { check: 'records-keep-order', eventId: record.id, message }
    }
    latest.set(key, record)
  }
  return undefined
}
