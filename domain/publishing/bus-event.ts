import { hash } from 'node:crypto'
import { readJson, type JsonDocument } from '../support/json/document.js'
import type { FilterSubject } from '../pattern/subject.js'
import { BINARY_CONTENT, ENVELOPE_CONTENT, type BusEventsPublished, type Entry } from './events.js'
import { formatSequence, sequenceAt } from './sequence.js'
import { ERASED, isErased } from '../event-sourcing/erased.js'

export type DeliveryType = 'LIVE' | 'REPLAY'

/** What a publisher sent, as the bus stored it. */
export interface BusEvent {
  readonly sequence: number
  readonly ingestedMs: number
  readonly account: string
  readonly entry: Entry
  readonly payload: Uint8Array
}

/** The bus events of one record. A record of suppressed duplicates has none. */
export interface PublishedRecord {
  readonly revision: number
  readonly ingestedMs: number
  readonly busEvents: readonly BusEvent[]
  /** Their data, if publishing has just parsed it. */
  readonly documents?: readonly (JsonDocument | undefined)[]
}

/** If the record holds only part of a publish, `places` gives each entry's index in the original. */
type Published = Omit<BusEventsPublished, 'type'> & { readonly places?: readonly number[] }

export const sequenceIn = ({ places }: Published, revision: number, index: number): number =>
  sequenceAt(revision, places?.[index] ?? index)

export const busEventsOf = (published: Published, revision: number, recordedMs: number): BusEvent[] =>
  published.entries.map((entry, index) => {
    const payload = published.payloads[index]
    if (!payload) throw new Error(`Bus event ${entry.id} has no payload`)
    const ingestedMs = entry.seen?.ingestedMs ?? recordedMs
    const sequence = sequenceIn(published, revision, index)
    return { sequence, ingestedMs, account: published.account, entry, payload }
  })

/**
 * Returns the FIFO group, or `null` for an event that has none and so is a group of its own. The same id from two
 * accounts is two groups.
 */
export const groupOf = ({ account, entry }: Pick<BusEvent, 'account' | 'entry'>): string | null =>
  entry.groupId === undefined ? null : `${account}/${entry.groupId}`

/** Derives the id that is shown where the publisher gave no group or deduplication id. Deriving it saves storing it. */
const generatedId = (eventId: string): string =>
  hash('sha256', eventId).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5')

export const systemMetadataOf = (busEvent: BusEvent, deliveryType: DeliveryType): Record<string, string> => {
  const { id, contentType, groupId, deduplicationId, source, detailType, seen } = busEvent.entry
  if (seen) return { ...seen.systemMetadata, 'aws:DeliveryType': deliveryType }
  const lacksAnId = groupId === undefined || deduplicationId === undefined
  const generated = isErased(busEvent.payload) ? ERASED : lacksAnId ? generatedId(id) : ''
  const fields: Record<string, string> = {
    ContentType: contentType,
    EventGroupId: groupId ?? generated,
    DeduplicationId: deduplicationId ?? generated,
    'aws:EventId': id,
    'aws:IngestionTime': new Date(busEvent.ingestedMs).toISOString(),
    'aws:SequenceNumber': formatSequence(busEvent.sequence),
    'aws:DeliveryType': deliveryType,
  }
  if (source !== undefined) fields['aws:Source'] = source
  if (detailType !== undefined) fields['aws:DetailType'] = detailType
  return fields
}

/** A bus event as filters see it. Each part is worked out once, and only if a filter asks. */
export const subjectOf = (
  busEvent: BusEvent,
  deliveryType: DeliveryType,
  parsed?: JsonDocument,
  read = readJson,
): FilterSubject => {
  const { contentType, metadata } = busEvent.entry
  let systemMetadata: Record<string, string> | undefined
  return {
    data: () => (contentType === BINARY_CONTENT ? undefined : (parsed ??= read(busEvent.payload))),
    metadata: () => metadata ?? (contentType === ENVELOPE_CONTENT ? undefined : {}),
    systemMetadata: () => (systemMetadata ??= systemMetadataOf(busEvent, deliveryType)),
  }
}
