// People search for what they read in a ticket or on a screen, and not for how a publisher happened to spell it.
import { systemMetadataOf, type BusEvent } from '../../../domain/publishing/bus-event.js'
import { BINARY_CONTENT } from '../../../domain/publishing/events.js'

const ESCAPES = /(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+/g

/** JSON inside a JSON string is escaped twice, and a queue's wrapper round that makes three. */
const ESCAPINGS_MAX = 3

/** Among a million random ids, some would hold a short order number by chance. */
const ID_PART_LENGTH_MIN = 8

/** The ids that the bus derives are costly to make, and the shortest is a sequence number. */
const DERIVED_ID_LENGTH_MIN = 20

const unescaped = (json: string): string => json.replace(ESCAPES, (escapes) => JSON.parse(`"${escapes}"`) as string)

const utf8 = new TextDecoder()

/** Whether the text, in any letter case, is in an event's data, metadata or ids. */
export const containing = (text: string): ((busEvent: BusEvent) => boolean) => {
  const sought = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu')
  const isIn = (place: string | undefined): boolean => place !== undefined && sought.test(place)
  const isInJson = (json: string, escapings = ESCAPINGS_MAX): boolean =>
    isIn(json) || (escapings > 0 && json.includes('\\') && isInJson(unescaped(json), escapings - 1))

  return (busEvent) => {
    const { id, contentType, groupId, deduplicationId, source, detailType, metadata } = busEvent.entry
    return (
      isInJson(utf8.decode(busEvent.payload)) ||
      [groupId, deduplicationId, source, detailType].some(isIn) ||
      (metadata !== undefined && Object.entries(metadata).flat().some(isIn)) ||
      (contentType === BINARY_CONTENT && Buffer.from(busEvent.payload).toString('base64') === text) ||
      (text.length >= ID_PART_LENGTH_MIN && isIn(id)) ||
      (text.length >= DERIVED_ID_LENGTH_MIN && Object.values(systemMetadataOf(busEvent, 'LIVE')).some(isIn))
    )
  }
}
