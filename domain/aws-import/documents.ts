// Tells AWS's outputs apart, and takes bus events out of the SQS messages that carry them.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { isMap } from '../aws/shape.js'
import { readDocument, type JsonDocument } from '../support/json/document.js'
import { readCaptured, type Captured } from './captured.js'
import { readDescribed, type Described } from './described.js'

/** One thing that was seen on AWS. */
export type ImportDocument = Described | Captured

/** A `Left` says what is wrong, and never quotes a payload. */
type ReadResult = E.Either<string, readonly ImportDocument[]>

const within = (what: string, result: E.Either<string, ImportDocument>): ReadResult =>
  E.isLeft(result) ? E.left(`${what}: ${result.left}`) : E.right([result.right])

const isCaptured = (value: unknown): boolean => isMap(value) && 'SystemMetadata' in value

/** The API calls the body `Body`, and a Lambda event calls it `body`. */
const bodyOf = (message: unknown): unknown => (isMap(message) ? (message.Body ?? message.body) : message)

const readMessage = (message: unknown): E.Either<string, Captured> => {
  const body = bodyOf(message)
  const document = typeof body === 'string' ? readDocument(body) : undefined
  return document && isCaptured(document.value)
    ? readCaptured(document)
    : E.left("its body is not an event with its SystemMetadata. The subscriber's transformer must be WITH_METADATA")
}

const readMessages = (messages: readonly unknown[]): ReadResult =>
  pipe(
    messages,
    E.traverseArrayWithIndex((index, message) => within(`SQS message ${index + 1}`, readMessage(message))),
    E.map((importDocuments) => importDocuments.flat()),
  )

export const readImportDocuments = (document: JsonDocument): ReadResult => {
  const { value } = document
  if (isCaptured(value)) return within('a captured event', readCaptured(document))
  if (typeof bodyOf(value) === 'string') return within('an SQS message', readMessage(value))
  if (isMap(value)) {
    // The JavaScript and Python SDKs add these to every response.
    const { $metadata, ResponseMetadata, ...response } = value
    const messages = response.Messages ?? response.Records
    if (Array.isArray(messages)) return readMessages(messages)
    if ('SubscriberArn' in response) return within('DescribeSubscriber output', readDescribed(response))
    // What receiving from an empty queue gives.
    if (Object.keys(response).length === 0) return E.right([])
  }
  return E.left(
    'this is not the start of a bundle, DescribeSubscriber output, an event captured WITH_METADATA, or SQS messages',
  )
}
