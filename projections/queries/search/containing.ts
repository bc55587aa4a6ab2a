import { systemMetadataOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { BINARY_CONTENT } from '../../../domain/publishing/events.js'
import { matchInJson, literalPattern } from './text-match.js'

/** Shorter text is not looked for in event ids, because some random ids would contain a short order number by chance. */
const ID_PART_LENGTH_MIN = 8

/**
 * Shorter text is not looked for in system metadata, which is costly to derive. The shortest id there, a sequence
 * number, is this long.
 */
const DERIVED_ID_LENGTH_MIN = 20

const utf8 = new TextDecoder()

/**
 * Returns a test of whether a bus event's data, metadata or ids contain the text, in any letter case. Binary data also
 * matches if the text is exactly its Base64.
 */
export const containing = (text: string): ((busEvent: BusEvent) => boolean) => {
  const pattern = literalPattern(text)
  const isIn = (place: string | undefined): boolean => place !== undefined && pattern.test(place)

  return (busEvent) => {
    const { id, contentType, groupId, deduplicationId, source, detailType, metadata, replayed, sourceRecord } =
      busEvent.entry
    return (
      matchInJson(pattern, utf8.decode(busEvent.payload)) !== null ||
      [groupId, deduplicationId, source, detailType].some(isIn) ||
      (metadata !== undefined && Object.entries(metadata).flat().some(isIn)) ||
      (contentType === BINARY_CONTENT && Buffer.from(busEvent.payload).toString('base64') === text) ||
      (text.length >= ID_PART_LENGTH_MIN && (isIn(id) || isIn(replayed?.eventId) || isIn(sourceRecord?.id))) ||
      (text.length >= DERIVED_ID_LENGTH_MIN && Object.values(systemMetadataOf(busEvent, 'LIVE')).some(isIn))
    )
  }
}
