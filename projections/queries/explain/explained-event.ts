// Describes the bus event itself, and the duplicates of it that were suppressed.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { subjectOf, systemMetadataOf } from '../../../domain/publishing/bus-event.js'
import { busEventsStreamOf, sequenceNumberOf } from '../readers/bus-events.js'
import { shown } from '../context/payload.js'
import { readOne } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'
import { plural } from '../context/wording.js'
import type { Duplicates, ExplainedEvent } from './answer.js'
import type { EventContext } from './event-context.js'
import type { QueryContext } from '../context/query.js'
import { erasureNotes, shownErasure } from '../erasure/shown.js'

/** A publisher with a constant deduplication id makes as many duplicates as it can send in five minutes. */
const DUPLICATE_RECORDS_MAX = 100

export const replayNameOf = ({ projections }: QueryContext, { replayId }: { readonly replayId: string }): string =>
  // A scoped bundle has the event without its replay.
  projections.directory.byId(replayId)?.name ?? replayId

export const explainedEvent = async ({ context, bus, busEvent, published }: EventContext): Promise<ExplainedEvent> => {
  const { entry, sequence } = busEvent
  const { replayed } = entry
  const revisions = context.projections.recordIndex.duplicatesOf(bus.id, sequence)
  const duplicates: Duplicates[] = []
  for (const revision of revisions.slice(0, DUPLICATE_RECORDS_MAX)) {
    const recorded = await readOne(context, busEventsStreamOf(bus), revision)
    if (recorded?.event.type !== 'DuplicatesSuppressed') continue
    const own = recorded.event.duplicates.filter((each) => each.sequence === sequence)
    const { timeMs, caller } = recorded
    if (own[0])
      duplicates.push({ time: iso(timeMs), count: own.length, deduplicationId: own[0].deduplicationId, caller })
  }
  return {
    id: entry.id,
    sequenceNumber: sequenceNumberOf(busEvent),
    bus: bus.name,
    busArn: bus.arn,
    busKind: bus.kind,
    time: iso(busEvent.ingestedMs),
    imported: bus.imported,
    caller: published.caller,
    missingBus: entry.missingBus,
    forwarded: entry.forwarded,
    replayed: replayed && { replay: replayNameOf(context, replayed), eventId: replayed.eventId },
    data: shown(busEvent.payload),
    erased: shownErasure(context.projections.erasures.of(bus.id, sequence)),
    metadata: subjectOf(busEvent, 'LIVE').metadata(),
    systemMetadata: entry.seen?.systemMetadata ?? systemMetadataOf(busEvent, 'LIVE'),
    duplicates,
    moreDuplicates: revisions.length > DUPLICATE_RECORDS_MAX,
  }
}

export const notesOn = ({
  imported,
  forwarded,
  replayed,
  duplicates,
  moreDuplicates,
  erased,
}: ExplainedEvent): string[] => {
  const notes = erasureNotes(erased)
  if (imported) notes.push('It was captured on AWS, so only what the described filters make of it is known.')
  if (replayed)
    notes.push(`The replay ${replayed.replay} took it from an archive, where it is event ${replayed.eventId}.`)
  if (forwarded) {
    const buses = forwarded.busArns.map((arn) => parseResourceArn(arn).name)
    const before = buses.length > 1 ? ` Before that it crossed ${buses.slice(0, -1).join(', ')}.` : ''
    notes.push(`It was forwarded from bus ${buses.at(-1)}, where it is event ${forwarded.eventId}.${before}`)
  }
  const [first] = duplicates
  if (!first) return notes
  const count = duplicates.reduce((sum, each) => sum + each.count, 0)
  const likeness = first.deduplicationId === undefined ? 'content' : `DeduplicationId, ${first.deduplicationId},`
  return [
    ...notes,
    `${moreDuplicates ? 'At least ' : ''}${plural(count, 'duplicate')} with the same ${likeness} ${count === 1 ? 'was' : 'were'} suppressed, from ${first.time}. The publisher was told DEDUPLICATED and given this event's id, and nothing more was delivered.`,
  ]
}
