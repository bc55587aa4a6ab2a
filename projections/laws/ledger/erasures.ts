// An erased payload still matches its hash, so only the record of its erasure tells it from one that was tampered with.
import type { Source } from '../../../domain/contents.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { readStream, type StreamReader } from '../../ledger/read-stream.js'
import { law } from '../law.js'

export const erasuresAreRecorded = law({
  name: 'erasures-are-recorded',
  statement: 'A payload is erased only if the ledger records the erasure of the event that it derives from.',
})

export interface RecordedErasures {
  readonly sequences: ReadonlySet<number>
  readonly eventIds: ReadonlySet<string>
}

/** Returns a function that reads all of a log's erasures, once. They come later in the ledger than what they erase. */
export const createErasureReader = (reader: StreamReader): ((logId: string) => Promise<RecordedErasures>) => {
  const byLog = new Map<string, Promise<RecordedErasures>>()
  const read = async (logId: string): Promise<RecordedErasures> => {
    const [sequences, eventIds] = [new Set<number>(), new Set<string>()]
    for await (const { event } of readStream(reader, streams.erasures(logId))) {
      if (event.type !== 'BusEventsErased') continue
      for (const sequence of event.sequences) sequences.add(sequence)
      for (const eventId of event.eventIds) eventIds.add(eventId)
    }
    return { sequences, eventIds }
  }
  return (logId) => byLog.get(logId) ?? byLog.set(logId, read(logId)).get(logId)!
}

/** A record need not name the other events of a call, so any erasure on its log accounts for what a call shared. */
export const accountsFor = ({ sequences, eventIds }: RecordedErasures, sources: readonly Source[]): boolean =>
  sources.length > 0 &&
  sources.every((source) => {
    if (source.kind === 'step') return eventIds.has(source.eventId)
    return source.kind === 'quote' || source.call ? sequences.size > 0 : sequences.has(source.sequence)
  })
