// Where in the ledger to look. It holds an entry for each record, not for each bus event, and no fact of its own.
import type { CaptureEvent } from '../../domain/aws-import/events.js'
import type { HandoverEvent } from '../../domain/server/cluster/events.js'
import { sequencesIn, type DeliveryEvent } from '../../domain/delivery/events.js'
import type { SubscriptionProgress } from '../../domain/delivery/progress.js'
import type { PublishingEvent } from '../../domain/publishing/events.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { CallRefused } from '../../domain/server/events.js'
import { idOf, streams as streamNames } from '../../domain/event-sourcing/streams.js'
import type { DeliveriesDismissed } from '../../domain/undelivered/events.js'
import type { Kept } from './kept.js'
import type { Streams } from '../ledger/stream-heads.js'
import { deleteOldest, digits, entriesOf, startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'

/** A revision of a subscriber, and where the deliveries stream says what it was used for. */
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

export const createRecordIndex = (tables: Tables, streams: Streams, kept: Kept) => {
  const mentions = (busId: string) => tables.paged<string, readonly SequenceRange[]>(`mentions/${busId}`)
  const duplicates = (busId: string) => tables.paged<string, readonly SequenceRange[]>(`duplicates/${busId}`)
  const applied = (subscriberId: string) => tables.paged<number, Applied>(`applied/${subscriberId}`)
  /** By the sequence number that each step of the replay stopped before. */
  const replayed = (subscriberId: string) => tables.paged<number, Replayed>(`replayed/${subscriberId}`)
  const redrives = (subscriberId: string) => tables.paged<number, RevisionUse>(`redrives/${subscriberId}`)
  const dismissals = (subscriberId: string) => tables.paged<number, number>(`dismissals/${subscriberId}`)
  const takeovers = (busId: string) => tables.paged<number, Takeover>(`takeovers/${busId}`)
  /** By revision, for cutting, and by what each named. */
  const refusals = tables.paged<number, string>('refusals')
  const refusalsByResource = tables.paged<string, number>('refusals-by-resource')
  /** AWS's ids say nothing of where their bus events are. */
  const capturedIds = tables.paged<string, { busId: string; sequence: number }>('captured-ids')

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
    const retainedFrom = streams.cutOf(streamNames.busEvents(idOf(stream))).beforeRevision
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

  return {
    applyDelivery(recorded: RecordedEvent<DeliveryEvent>): void {
      const { event, timeMs, revision: recordRevision } = recorded
      mention(mentions, recorded, sequencesIn(event))
      if (event.type === 'SubscriberRevisionApplied') {
        const { revision, fromSequence, state } = event
        applied(event.subscriberId).set(revision, { revision, timeMs, recordRevision, fromSequence, state })
      } else if (event.type === 'HistoryMatched')
        replayed(event.subscriberId).set(event.beforeSequence, { revision: event.revision, timeMs, recordRevision })
      else if (event.type === 'DeliveriesRedriven')
        redrives(event.subscriberId).set(recordRevision, { revision: event.revision, timeMs, recordRevision })
    },

    applyDismissal(recorded: RecordedEvent<DeliveriesDismissed>): void {
      mention(mentions, recorded, recorded.event.sequences)
      dismissals(recorded.event.subscriberId).set(recorded.revision, recorded.revision)
    },

    applyHandover({ stream, revision, timeMs }: RecordedEvent<unknown>, event: HandoverEvent): void {
      if (event.type === 'DeliveryTakenOver')
        takeovers(idOf(stream)).set(revision, { revision, timeMs, name: event.name, afterLapse: event.afterLapse })
    },

    applyPublishing(recorded: RecordedEvent<PublishingEvent>): void {
      if (recorded.event.type === 'DuplicatesSuppressed')
        mention(
          duplicates,
          recorded,
          recorded.event.duplicates.map(({ sequence }) => sequence),
        )
    },

    applyCapture({ event, stream, revision }: RecordedEvent<CaptureEvent>): void {
      if (event.type !== 'BusEventsCaptured') return
      event.entries.forEach(({ id }, index) =>
        capturedIds.set(textKey(id), { busId: idOf(stream), sequence: sequenceAt(revision, index) }),
      )
    },

    applyRefusal({ event, revision }: RecordedEvent<CallRefused>): void {
      if (event.resource === undefined) return
      const key = `${textKey(event.resource)}/${digits(revision)}`
      refusals.set(revision, key)
      refusalsByResource.set(key, revision)
    },

    cutRefusals(beforeRevision: number): void {
      for (const key of valuesOf(refusals, { below: beforeRevision })) refusalsByResource.delete(key)
      deleteOldest(refusals, { below: beforeRevision })
    },

    /** Forgets the mentions of the publishes in that range of revisions, unless they have a copy. */
    cutBusEvents(busId: string, fromRevision: number, beforeRevision: number): void {
      const range = { from: digits(fromRevision), below: digits(beforeRevision) }
      deleteOldest(duplicates(busId), range)
      for (const [key] of entriesOf(mentions(busId), range))
        if (!kept.publishAt(busId, parseInt(key))) mentions(busId).delete(key)
    },

    /** Forgets what dropped deliveries records said of bus events that are kept. The others' mentions went earlier. */
    cutMentions(busId: string, beforeRevision: number): void {
      const below = digits(streams.cutOf(streamNames.busEvents(busId)).beforeRevision)
      for (const [key, spans] of entriesOf(mentions(busId), { below })) {
        const left = spans.filter(([revision]) => revision >= beforeRevision)
        if (left.length === 0) mentions(busId).delete(key)
        else if (left.length < spans.length) mentions(busId).set(key, left)
      }
    },

    cutDismissals: (subscriberId: string, beforeRevision: number) =>
      deleteOldest(dismissals(subscriberId), { below: beforeRevision }),

    cutTakeovers: (busId: string, beforeRevision: number) => deleteOldest(takeovers(busId), { below: beforeRevision }),

    cutDeliveries(subscriberId: string, beforeRevision: number): void {
      const isDropped = ({ recordRevision }: RevisionUse) => recordRevision < beforeRevision
      deleteOldest(applied(subscriberId), {}, isDropped)
      deleteOldest(replayed(subscriberId), {}, isDropped)
      deleteOldest(redrives(subscriberId), {}, isDropped)
    },

    /** The revisions, in order, of the deliveries records that may mention a bus event, or any in a range of them. */
    deliveriesMentioning: mentioning(mentions),
    /** The same for the records of suppressed duplicates, in the bus's events stream. */
    duplicatesOf: mentioning(duplicates),
    /** Oldest first, from that revision of the deliveries stream on. */
    takeoversOf: (busId: string, from: number) => valuesOf(takeovers(busId), { from }),
    /** Oldest first. What applied before these is the subscriber's carried progress. */
    appliedTo: (subscriberId: string) => valuesOf(applied(subscriberId)),
    /** The step of the subscriber's replay that reached that bus event, if one has. */
    replayedAt: (subscriberId: string, sequence: number) =>
      valuesOf(replayed(subscriberId), { from: sequence + 1, limit: 1 })[0],
    /** The revisions, in order, of the deliveries records that redrove something to the subscriber. */
    redrivesOf: (subscriberId: string) =>
      redrives(subscriberId)
        .scan()
        .map(([revision]) => revision),
    /** The same for the records that dismissed some of its undelivered events. */
    dismissalsOf: (subscriberId: string) => valuesOf(dismissals(subscriberId)),
    /** The revisions, from that one on, of the refusals whose request gave this name or ARN. */
    refusalsOf: (resource: string, fromRevision: number) =>
      valuesOf(refusalsByResource, {
        ...startingWith(`${textKey(resource)}/`),
        from: `${textKey(resource)}/${digits(fromRevision)}`,
      }),
    captured: (eventId: string) => capturedIds.get(textKey(eventId)),
  }
}
