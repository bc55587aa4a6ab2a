import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { sequenceNumberOf } from '../readers/bus-events.js'
import { shown, type ShownPayload } from '../context/payload.js'
import { iso } from '../context/time.js'

/** Enough of a bus event to recognise it, and to ask `explain` about it. */
export interface ShownEvent {
  readonly eventId: string
  /** When the bus ingested it. */
  readonly time: string
  readonly sequenceNumber: string
  readonly contentType: string
  readonly group?: string
  readonly deduplicationId?: string
  readonly source?: string
  readonly detailType?: string
  readonly metadata?: Readonly<Record<string, string>>
  readonly data: ShownPayload
  /** It was sent to a classic bus of this name that did not exist, and is only recorded on the default bus. */
  readonly missingBus?: string
  /** Set if a pipe read it. `id` is its `messageId` or `eventID`, which every read of it shares. */
  readonly sourceRecord?: { readonly id: string; readonly receiveCount?: number }
  /** It was captured on AWS. */
  readonly imported?: true
}

export const shownEvent = (busEvent: BusEvent): ShownEvent => {
  const { id, contentType, groupId, deduplicationId, source, detailType, metadata, missingBus, seen } = busEvent.entry
  const { sourceRecord } = busEvent.entry
  return {
    eventId: id,
    time: iso(busEvent.ingestedMs),
    sequenceNumber: sequenceNumberOf(busEvent),
    contentType,
    group: groupId,
    deduplicationId,
    source,
    detailType,
    metadata,
    data: shown(busEvent.payload),
    missingBus,
    sourceRecord: sourceRecord && { id: sourceRecord.id, receiveCount: sourceRecord.receiveCount },
    imported: seen && true,
  }
}
