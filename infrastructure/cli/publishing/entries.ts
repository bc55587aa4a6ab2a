// Turns input values into the entries of PutRawEvents or PutEvents, and groups them into requests.
import { setTimeout as sleep } from 'node:timers/promises'
import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import { ENTRIES_MAX } from '../../../domain/publishing/sequence.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import { isInputError, type InputError, type InputText } from '../../support/input/values.js'
import type { Client } from '../client.js'

export interface FormatOptions {
  readonly group?: string
  readonly source?: string
  readonly detailType?: string
}

/** How values become the entries of one of the publish operations. */
export interface EntryFormat {
  readonly entriesMax: number
  /** Publishes the values, and resolves with a result for each. */
  put(client: Client, texts: readonly string[]): Promise<readonly EntryResult[]>
  /** Returns the entry's size as the API counts it. */
  bytesOf(text: string): number
  problemWith(text: string): string | undefined
}

export const putEntries = async (client: Client, operation: string, request: object) =>
  (await client<{ Entries: EntryResult[] }>(operation, request)).Entries

export const problemWithDetail = (text: string): string | undefined =>
  text.startsWith('{') ? undefined : "not a JSON object, as an envelope's detail must be"

/** The format for a Custom Event Bus. */
export const entryFormatOf = (EventBusArn: string, options: FormatOptions): EntryFormat => {
  const { group: EventGroupId, source: Source, detailType: DetailType } = options
  const putting = (operation: string, entryOf: (text: string) => object): Pick<EntryFormat, 'entriesMax' | 'put'> => ({
    entriesMax: ENTRIES_MAX,
    put: (client, texts) => putEntries(client, operation, { EventBusArn, Entries: texts.map(entryOf) }),
  })
  return Source === undefined || DetailType === undefined
    ? {
        ...putting('PutRawEvents', (text) => ({
          Data: Buffer.from(text),
          SystemMetadata: { ContentType: JSON_CONTENT, EventGroupId },
        })),
        bytesOf: (text) => Buffer.byteLength(text),
        problemWith: () => undefined,
      }
    : {
        ...putting('PutEvents', (Detail) => ({ Source, DetailType, Detail, SystemMetadata: { EventGroupId } })),
        bytesOf: (text) => Buffer.byteLength(Source + DetailType + text),
        problemWith: problemWithDetail,
      }
}

/** Returns the event, or the fault for which the server would refuse it or its whole request. */
export const checked = (event: InputText | InputError, format: EntryFormat): InputText | InputError => {
  if (isInputError(event)) return event
  const { text, line, item } = event
  const bytes = format.bytesOf(text)
  const problem =
    bytes > REQUEST_BYTES_MAX ? `${bytes} bytes, and an event may have ${REQUEST_BYTES_MAX}` : format.problemWith(text)
  return problem === undefined ? event : { line, item, problem }
}

/** How long a batch waits to fill, so that input that trickles in is published as it comes. */
const LINGER_MS = 20

/** Groups entries, in order, into the largest requests that the API allows. */
export async function* batchesOf<Entry>(
  entries: AsyncIterator<Entry>,
  bytesOf: (entry: Entry) => number,
  entriesMax = ENTRIES_MAX,
): AsyncGenerator<Entry[]> {
  let next = entries.next()
  while (!(await next).done) {
    const batch: Entry[] = []
    const lingered = sleep(LINGER_MS, undefined, { ref: false })
    for (let bytes = 0; batch.length < entriesMax; next = entries.next()) {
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
