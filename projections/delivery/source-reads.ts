import { idOf } from '../../domain/event-sourcing/streams.js'
import { sequenceIn } from '../../domain/publishing/bus-event.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { ErrorCode } from '../../domain/targets/attempt-result.js'
import { projection } from '../projection.js'
import { digits, entriesOf, startingWith, textKey, type Tables } from '../tables/tables.js'

/** One time that a pipe read a record. */
export interface Read {
  readonly pipeId: string
  readonly sequence: number
  /** Set if it is a queue's message, and its attempt failed. */
  readonly failedMs?: number
}

/** A queue's message whose attempt failed, and which its pipe has not read since. */
export interface FailedMessage {
  readonly sequence: number
  readonly code: ErrorCode
  readonly failedMs: number
}

/** Indexes what pipes have read by the sources' own ids, which every read of a record shares. The index is on disk. */
export const createSourceReads = (tables: Tables) => {
  const reads = tables.paged<string, Read>('source-reads')
  const publishes = (pipeId: string) =>
    tables.paged<number, { readonly ids: readonly string[]; readonly isQueue: boolean }>(`source-ids/${pipeId}`)
  const failed = (pipeId: string) => tables.paged<string, FailedMessage>(`failed-messages/${pipeId}`)

  const prefixOf = (id: string, pipeId: string): string => `${textKey(id)}/${pipeId}/`
  // A table is scanned only upwards, and the latest read is the one that is wanted most.
  const keyOf = (id: string, { pipeId, sequence }: Read): string =>
    prefixOf(id, pipeId) + digits(Number.MAX_SAFE_INTEGER - sequence)
  const failureKeyOf = (failedMs: number, sequence: number): string => `${digits(failedMs)}/${digits(sequence)}`

  const latestOf = (pipeId: string, id: string): Read | undefined =>
    reads.scan({ ...startingWith(prefixOf(id, pipeId)), limit: 1 })[0]?.[1]

  const forgetFailure = (read: Read | undefined): void => {
    if (read?.failedMs !== undefined) failed(read.pipeId).delete(failureKeyOf(read.failedMs, read.sequence))
  }

  return projection({
    name: 'source-reads',

    on: {
      events({ event, stream, revision }) {
        if (event.type !== 'BusEventsPublished' || !event.entries[0]?.sourceRecord) return
        const pipeId = idOf(stream)
        const records = event.entries.map(({ sourceRecord }) => sourceRecord!)
        const isQueue = records[0]!.shardId === undefined
        publishes(pipeId).set(revision, { ids: records.map(({ id }) => id), isQueue })
        for (const [place, { id, receiveCount }] of records.entries()) {
          if (isQueue && receiveCount !== 1) forgetFailure(latestOf(pipeId, id))
          const read = { pipeId, sequence: sequenceIn(event, revision, place) }
          reads.set(keyOf(id, read), read)
        }
      },

      deliveries({ event, stream, timeMs: failedMs }) {
        // A pipe's log and its subscription have one id.
        if (event.type !== 'DeliveryAttemptsFailed' || event.subscriberId !== idOf(stream)) return
        const pipeId = event.subscriberId
        for (const { sequence, code } of event.attempts) {
          const publish = publishes(pipeId).get(revisionOf(sequence))
          const id = publish?.isQueue && publish.ids[sequence - sequenceAt(revisionOf(sequence))]
          if (!id || latestOf(pipeId, id)?.sequence !== sequence) continue
          const read = { pipeId, sequence, failedMs }
          reads.set(keyOf(id, read), read)
          failed(pipeId).set(failureKeyOf(failedMs, sequence), { sequence, code, failedMs })
        }
      },
    },

    truncate({ stream, category, beforeRevision }) {
      if (category !== 'events') return
      const pipeId = idOf(stream)
      for (const [revision, { ids }] of entriesOf(publishes(pipeId), { below: beforeRevision })) {
        for (const [place, id] of ids.entries()) {
          const key = keyOf(id, { pipeId, sequence: sequenceAt(revision, place) })
          forgetFailure(reads.get(key))
          reads.delete(key)
        }
        publishes(pipeId).delete(revision)
      }
    },

    /** Returns the sequence number of the pipe's latest retained read of the record. */
    latestOf: (pipeId: string, id: string): number | undefined => latestOf(pipeId, id)?.sequence,
    /** Returns those of all its retained reads of the record, oldest first. */
    allOf: (pipeId: string, id: string): number[] =>
      Array.from(entriesOf(reads, startingWith(prefixOf(id, pipeId))), ([, { sequence }]) => sequence).reverse(),

    /** Yields the messages that failed at or after that time, and have not been read again. The oldest comes first. */
    *failedSince(pipeId: string, sinceMs: number): Iterable<FailedMessage> {
      for (const [, message] of entriesOf(failed(pipeId), { from: digits(Math.max(0, sinceMs)) })) yield message
    },
  })
}
