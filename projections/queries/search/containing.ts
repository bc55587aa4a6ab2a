import { systemMetadataOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { BINARY_CONTENT } from '../../../domain/publishing/events.js'
import { matchInJson, literalPattern } from './text-match.js'

/** Among a million random ids, some would hold a short order number by chance. */
const ID_PART_LENGTH_MIN = 8

/** The ids that the bus derives are costly to make, and the shortest is a sequence number. */
const DERIVED_ID_LENGTH_MIN = 20

const utf8 = new TextDecoder()

/** Whether the text, in any letter case, is in an event's data, metadata or ids. */
export const containing = (text: string): ((busEvent: BusEvent) => boolean) => {
  const pattern = literalPattern(text)
  const isIn = (place: string | undefined): boolean => place !== undefined && pattern.test(place)

  return (busEvent) => {
    const { id, contentType, groupId, deduplicationId, source, detailType, metadata } = busEvent.entry
    return (
      matchInJson(pattern, utf8.decode(busEvent.payload)) !== null ||
      [groupId, deduplicationId, source, detailType].some(isIn) ||
      (metadata !== undefined && Object.entries(metadata).flat().some(isIn)) ||
      (contentType === BINARY_CONTENT && Buffer.from(busEvent.payload).toString('base64') === text) ||
      (text.length >= ID_PART_LENGTH_MIN && isIn(id)) ||
      (text.length >= DERIVED_ID_LENGTH_MIN && Object.values(systemMetadataOf(busEvent, 'LIVE')).some(isIn))
    )
  }
}
