import { isDeliveryEvent } from '../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../domain/delivery/events.js'
import type { SubscriptionProgress } from '../../domain/delivery/progress.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams as streamNames } from '../../domain/event-sourcing/streams.js'
import type { Kept } from './kept.js'
import type { StreamHeads } from '../ledger/stream-heads.js'
import { deleteOldest, digits, entriesOf, startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'
import type { Directory } from '../resources/directory.js'
import { projection, type Truncation } from '../projection.js'
import { parseResourceArn } from '../../domain/aws/arn.js'

/** A use of a subscriber's revision, and the record in the deliveries stream that tells of it. */
export interface RevisionUse {
  readonly revision: number
  readonly timeMs: number
  readonly recordRevision: number
}

export interface Applied extends RevisionUse {
  readonly fromSequence: number
  readonly state: SubscriptionProgress['state']
}

export type Replayed = RevisionUse

/** A node's taking over of a bus. `revision` is that of its record in the deliveries stream. */
export interface Takeover {
  readonly revision: number
  readonly timeMs: number
  readonly name?: string
  readonly afterLapse?: true
}

/** A record's revision, and the first and last bus events of one publish that it mentions. */
type SequenceRange = readonly [revision: number, first: number, last: number]

/** A publish that reaches a hundred subscribers is mentioned by a hundred records, so neighbours share a row. */
const REVISIONS_PER_ROW = 64

/** Tells queries which records to read. It has an entry for each record, not each bus event, and no facts of its own. */
export const createRecordIndex = (tables: Tables, streams: StreamHeads, directory: Directory, kept: Kept) => {
  const mentions = (busId: string) => tables.paged<string, readonly SequenceRange[]>(`mentions/${busId}`)
  const duplicates = (busId: string) => tables.paged<string, readonly SequenceRange[]>(`duplicates/${busId}`)
  const applied = (subscriberId: string) => tables.paged<number, Applied>(`applied/${subscriberId}`)
  /** By the sequence number that each step of the replay stopped before. */
  const replayed = (subscriberId: string) => tables.paged<number, Replayed>(`replayed/${subscriberId}`)
  const redrives = (subscriberId: string) => tables.paged<number, RevisionUse>(`redrives/${subscriberId}`)
  const dismissals = (subscriberId: string) => tables.paged<number, number>(`dismissals/${subscriberId}`)
  const takeovers = (busId: string) => tables.paged<number, Takeover>(`takeovers/${busId}`)
  /** Refusals are indexed by revision, for truncating, and by the resource that each named. */
  const refusals = tables.paged<number, string>('refusals')
  const refusalsByResource = tables.paged<string, number>('refusals-by-resource')

  const mention = (
    tableOf: typeof mentions,
    { stream, revision }: RecordedEvent<unknown>,
    sequences: readonly number[],
  ): void => {
    const spans = new Map<number, [number, number, number]>()
    let span: [number, number, number] | undefined
    for (const sequence of sequences) {
      if (!span || revisionOf(span[1]) !== revisionOf(sequence)) span = spans.get(revisionOf(sequence))
      if (!span) spans.set(revisionOf(sequence), (span = [revision, sequence, sequence]))
      else if (sequence < span[1]) span[1] = sequence
      else if (sequence > span[2]) span[2] = sequence
    }
    const retainedFrom = streams.truncationOf(streamNames.busEvents(idOf(stream))).beforeRevision
    for (const [published, span] of spans) {
      // Records of duplicates go with their bus events, and are never copied.
      if (published < retainedFrom && (tableOf === duplicates || !kept.publishAt(idOf(stream), published))) continue
      const table = tableOf(idOf(stream))
      const key = `${digits(published)}/${digits(Math.floor(revision / REVISIONS_PER_ROW))}`
      table.set(key, table.get(key)?.concat([span]) ?? [span])
    }
  }

  const mentioning =
    (tableOf: typeof mentions) =>
    (busId: string, first: number, last = first): number[] =>
      valuesOf(tableOf(busId), { from: digits(revisionOf(first)), below: startingWith(digits(revisionOf(last))).below })
        .flat()
        .filter((span) => span[1] <= last && first <= span[2])
        .map(([revision]) => revision)
        .sort((a, b) => a - b)
        .filter((revision, index, all) => revision !== all[index - 1])

  const indexDelivery = (recorded: RecordedEvent<DeliveryEvent>): void => {
    const { event, timeMs, revision: recordRevision } = recorded
    mention(mentions, recorded, sequencesIn(event))
    if (event.type === 'SubscriberRevisionApplied') {
      const { revision, fromSequence, state } = event
      applied(event.subscriberId).set(revision, { revision, timeMs, recordRevision, fromSequence, state })
    } else if (event.type === 'HistoryMatched')
      replayed(event.subscriberId).set(event.beforeSequence, { revision: event.revision, timeMs, recordRevision })
    else if (event.type === 'DeliveriesRedriven')
      redrives(event.subscriberId).set(recordRevision, { revision: event.revision, timeMs, recordRevision })
  }

  /** Deletes the mentions of the publishes in that range of revisions, unless they have a copy. */
  const forgetPublishes = (busId: string, from: number, below: number): void => {
    const range = { from: digits(from), below: digits(below) }
    deleteOldest(duplicates(busId), range)
    for (const [key] of entriesOf(mentions(busId), range))
      if (!kept.publishAt(busId, parseInt(key))) mentions(busId).delete(key)
  }

  const truncateDeliveries = ({ stream, beforeRevision, carried }: Truncation): void => {
    const busId = idOf(stream)
    deleteOldest(takeovers(busId), { below: beforeRevision })
    // Only bus events that have a copy still have mentions here. The others' went with their publishes.
    const below = digits(streams.truncationOf(streamNames.busEvents(busId)).beforeRevision)
    for (const [key, spans] of entriesOf(mentions(busId), { below })) {
      const left = spans.filter(([revision]) => revision >= beforeRevision)
      if (left.length === 0) mentions(busId).delete(key)
      else if (left.length < spans.length) mentions(busId).set(key, left)
    }
    const isDropped = ({ recordRevision }: RevisionUse) => recordRevision < beforeRevision
    for (const [id] of carried?.progress ?? [])
      for (const table of [applied(id), replayed(id), redrives(id)]) deleteOldest(table, {}, isDropped)
    for (const { id } of directory.subscribersOf(busId)) deleteOldest(dismissals(id), { below: beforeRevision })
  }

  return projection({
    name: 'record-index',

    on: {
      deliveries(recorded) {
        const { stream, event, revision, timeMs } = recorded
        if (event.type === 'DeliveryTakenOver')
          takeovers(idOf(stream)).set(revision, { revision, timeMs, name: event.name, afterLapse: event.afterLapse })
        else if (event.type === 'DeliveriesDismissed') {
          mention(mentions, recorded, event.sequences)
          dismissals(event.subscriberId).set(revision, revision)
        } else if (isDeliveryEvent(recorded)) indexDelivery(recorded)
      },

      events(recorded) {
        if (recorded.event.type !== 'DuplicatesSuppressed') return
        const sequences = recorded.event.duplicates.map(({ sequence }) => sequence)
        mention(duplicates, recorded, sequences)
      },

      refusals({ event, revision }) {
        if (event.resource === undefined) return
        // A classic call is recorded with its ARN, but is looked for by name, since nothing may ever have had that ARN.
        const { service, id, name } = parseResourceArn(event.resource)
        const key = `${textKey(['events', 'pipes'].includes(service) && name && !id ? name : event.resource)}/${digits(revision)}`
        refusals.set(revision, key)
        refusalsByResource.set(key, revision)
      },
    },

    truncate(truncation) {
      const { stream, category, fromRevision, beforeRevision } = truncation
      if (category === 'events') forgetPublishes(idOf(stream), fromRevision, beforeRevision)
      else if (category === 'deliveries') truncateDeliveries(truncation)
      else if (category === 'refusals') {
        for (const key of valuesOf(refusals, { below: beforeRevision })) refusalsByResource.delete(key)
        deleteOldest(refusals, { below: beforeRevision })
      }
    },

    forgetPublishes,

    /** Returns the revisions, in order, of the deliveries records that may mention a bus event, or any in a range. */
    deliveriesMentioning: mentioning(mentions),
    /** Does the same for the records of suppressed duplicates, in the bus's events stream. */
    duplicatesOf: mentioning(duplicates),
    /** Returns a bus's takeovers, oldest first, from that revision of the deliveries stream on. */
    takeoversOf: (busId: string, from: number) => valuesOf(takeovers(busId), { from }),
    /** Returns the applied revisions, oldest first. Earlier ones are summarized in a truncation's snapshot. */
    appliedTo: (subscriberId: string) => valuesOf(applied(subscriberId)),
    /** Returns the step of the subscriber's replay that reached that bus event, if one has. */
    replayedAt: (subscriberId: string, sequence: number) =>
      valuesOf(replayed(subscriberId), { from: sequence + 1, limit: 1 })[0],
    /** Returns the revisions, in order, of the deliveries records that redrove something to the subscriber. */
    redrivesOf: (subscriberId: string) =>
      redrives(subscriberId)
        .scan()
        .map(([revision]) => revision),
    /** Does the same for the records that dismissed some of its undelivered events. */
    dismissalsOf: (subscriberId: string) => valuesOf(dismissals(subscriberId)),
    /** Returns the revisions, from that one on, of the refusals whose request gave this name or ARN. */
    refusalsOf: (resource: string, fromRevision: number) =>
      valuesOf(refusalsByResource, {
        ...startingWith(`${textKey(resource)}/`),
        from: `${textKey(resource)}/${digits(fromRevision)}`,
      }),
  })
}
