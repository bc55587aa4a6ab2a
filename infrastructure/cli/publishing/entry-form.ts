import { JSON_CONTENT } from '../../../domain/publishing/events.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import { isFault, type Fault, type InputText } from '../../support/input/values.js'

export interface FormOptions {
  readonly group?: string
  readonly source?: string
  readonly detailType?: string
}

/** How a value becomes an entry of one of the two publish operations. */
export interface EntryForm {
  readonly operation: string
  entryOf(text: string): object
  /** As the API counts them. */
  bytesOf(text: string): number
  problemWith(text: string): string | undefined
}

export const formOf = ({ group: EventGroupId, source: Source, detailType: DetailType }: FormOptions): EntryForm =>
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

/** Finds the faults for which the server would refuse the entry, or with it the whole request. */
export const checked = (event: InputText | Fault, form: EntryForm): InputText | Fault => {
  if (isFault(event)) return event
  const { text, ...place } = event
  const bytes = form.bytesOf(text)
  const problem =
    bytes > REQUEST_BYTES_MAX ? `${bytes} bytes, and an event may have ${REQUEST_BYTES_MAX}` : form.problemWith(text)
  return problem === undefined ? event : { ...place, problem }
}
