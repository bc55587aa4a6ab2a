// Turns input values into the entries of PutRawEvents or PutEvents, and groups them into requests.
import { setTimeout as sleep } from 'node:timers/promises'
import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import { ENTRIES_MAX } from '../../../domain/publishing/sequence.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import { isInputError, type InputError, type InputText } from '../../support/input/values.js'

export interface FormatOptions {
  readonly group?: string
  readonly source?: string
  readonly detailType?: string
}

/** How a value becomes an entry of one of the two publish operations. */
export interface EntryFormat {
  readonly operation: string
  entryOf(text: string): object
  /** Returns the entry's size as the API counts it. */
  bytesOf(text: string): number
  problemWith(text: string): string | undefined
}

export const entryFormatOf = ({
  group: EventGroupId,
  source: Source,
  detailType: DetailType,
}: FormatOptions): EntryFormat =>
  Source === undefined || DetailType === undefined
    ? {
        operation: 'PutRawEvents',
        entryOf: (text) => ({ Data: Buffer.from(text), SystemMetadata: { ContentType: JSON_CONTENT, EventGroupId } }),
        bytesOf: (text) => Buffer.byteLength(text),
        problemWith: () => undefined,
      }
    : {
        operation: 'PutEvents',
        entryOf: (Detail) => ({ Source, DetailType, Detail, SystemMetadata: { EventGroupId } }),
        bytesOf: (text) => Buffer.byteLength(Source + DetailType + text),
        problemWith: (text) =>
          text.startsWith('{') ? undefined : "not a JSON object, as an envelope's detail must be",
      }

/** Returns the event, or the fault for which the server would refuse it or its whole request. */
export const checked = (event: InputText | InputError, format: EntryFormat): InputText | InputError => {
  if (isInputError(event)) return event
  const { text, ...place } = event
  const bytes = format.bytesOf(text)
  const problem =
    bytes > REQUEST_BYTES_MAX ? `${bytes} bytes, and an event may have ${REQUEST_BYTES_MAX}` : format.problemWith(text)
  return problem === undefined ? event : { ...place, problem }
}

/** How long a batch waits to fill, so that input that trickles in is published as it comes. */
const LINGER_MS = 20

/** Groups entries, in order, into the largest requests that the API allows. */
export async function* batchesOf<Entry>(
  entries: AsyncIterator<Entry>,
  bytesOf: (entry: Entry) => number,
): AsyncGenerator<Entry[]> {
  let next = entries.next()
  while (!(await next).done) {
    const batch: Entry[] = []
    const lingered = sleep(LINGER_MS, undefined, { ref: false })
    for (let bytes = 0; batch.length < ENTRIES_MAX; next = entries.next()) {
      const step = await Promise.race([next, lingered])
      if (!step || step.done) break
      bytes += bytesOf(step.value)
      if (bytes > REQUEST_BYTES_MAX && batch.length > 0) break
      batch.push(step.value)
    }
    // A read error is thrown at the top of the loop, once this batch has been sent.
    next.catch(() => undefined)
    yield batch
  }
}
