// Reads a bus event in the form in which a WITH_METADATA subscriber receives it.
import * as E from 'fp-ts/lib/Either.js'
import { map, structure, text } from '../aws/shape.js'
import type { JsonDocument } from '../support/json/document.js'
import { writtenValueOf } from '../support/json/members.js'
import { BINARY_CONTENT } from '../publishing/events.js'
import type { Captured } from './import-document.js'
import { instant, readAs } from './shapes.js'

const TextMap = map(text(), text(), { max: Infinity })

const Maps = structure({ SystemMetadata: TextMap }, { Metadata: TextMap })

const Essentials = structure({
  SystemMetadata: structure({ 'aws:EventId': text({ min: 1 }), 'aws:IngestionTime': instant, ContentType: text() }),
})

const payloadOf = (data: string | undefined, contentType: string): E.Either<string, Uint8Array> => {
  if (data === undefined) return E.left('Data is missing')
  if (contentType !== BINARY_CONTENT) return E.right(Buffer.from(data))
  const base64: unknown = JSON.parse(data)
  const bytes = Buffer.from(String(base64), 'base64')
  // Decoding skips whatever is not Base64.
  return bytes.toString('base64') === base64 ? E.right(bytes) : E.left(`Data of ${BINARY_CONTENT} must be Base64`)
}

export const readCaptured = (document: JsonDocument): E.Either<string, Captured> => {
  const maps = readAs(Maps, document.value)
  if (E.isLeft(maps)) return maps
  const essentials = readAs(Essentials, document.value)
  if (E.isLeft(essentials)) return essentials

  const { Metadata: metadata, SystemMetadata: system } = maps.right
  const { 'aws:EventId': id, 'aws:IngestionTime': ingestedMs, ContentType } = essentials.right.SystemMetadata
  const entry = {
    id,
    contentType: ContentType,
    groupId: system.EventGroupId,
    deduplicationId: system.DeduplicationId,
    source: system['aws:Source'],
    detailType: system['aws:DetailType'],
    metadata,
    seen: { ingestedMs, systemMetadata: system },
  }
  const payload = payloadOf(writtenValueOf(document.text, 'Data'), ContentType)
  return E.isLeft(payload) ? payload : E.right({ kind: 'captured', entry, payload: payload.right })
}
