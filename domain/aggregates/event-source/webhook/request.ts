// Turns a webhook's HTTP request into a bus event.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../aws/arn.js'
import { authorize, type PolicyResource } from '../../../policy/authorize.js'
import { entryKeys } from '../../../policy/entry-keys.js'
import { JSON_CONTENT } from '../../../publishing/events.js'
import { REQUEST_BYTES_MAX, submitRawEvents, type Submitted } from '../../../publishing/submission.js'
import { refuse, type Result } from '../../../event-sourcing/refusal.js'
import type { WebhookConfiguration } from '../requests.js'
import type { EventSource } from '../state.js'
import type { WebhookRequest } from './authenticate.js'

export const WEBHOOK_PATH = '/webhooks/'

const METADATA_VALUE_BYTES_MAX = 1024

/**
 * Reads Node's raw headers, which alternate names and values and have a byte in each character. Repeated headers are
 * joined.
 */
export const webhookHeaders = (raw: readonly string[]): Map<string, string> => {
  const headers = new Map<string, string>()
  for (let index = 0; index < raw.length; index += 2) {
    const name = raw[index]?.toLowerCase() ?? ''
    const value = Buffer.from(raw[index + 1] ?? '', 'latin1').toString()
    const earlier = headers.get(name)
    headers.set(name, earlier && value ? `${earlier}, ${value}` : earlier || value)
  }
  return headers
}

type Metadata = Readonly<Record<string, string>>

const metadataOf = ({ headers }: WebhookRequest, names: readonly string[] = []): [string, string][] =>
  names.flatMap((listed): [string, string][] => {
    const name = listed.toLowerCase()
    const value = headers.get(name)
    return value && Buffer.byteLength(value) <= METADATA_VALUE_BYTES_MAX ? [[name, value]] : []
  })

export const TOO_LARGE = refuse('InvalidInput', `The body and the copied headers exceed ${REQUEST_BYTES_MAX} bytes`)

/** Checks what needs no credential, and returns the headers to copy into the metadata. */
export const validateWebhookRequest = (
  method: string,
  request: WebhookRequest,
  settings: WebhookConfiguration,
): Result<Metadata> => {
  if (method !== 'POST') return refuse('InvalidInput', 'The method must be POST')
  if (request.body.length === 0) return refuse('InvalidInput', 'The body is missing')
  const metadata = metadataOf(request, settings.MetadataHttpHeaders)
  return request.body.length + Buffer.byteLength(metadata.flat().join('')) > REQUEST_BYTES_MAX
    ? TOO_LARGE
    : E.right(Object.fromEntries(metadata))
}

/** Asks the bus's policies about a request that has been authenticated. */
export const authorizeWebhook = (
  bus: PolicyResource,
  source: EventSource,
  { RoleArn: roleArn }: WebhookConfiguration,
  metadata: Metadata,
): Result<unknown> => {
  if (source.revoked) return refuse('AccessDenied', "The event bus's owner has revoked this event source")
  const keys = entryKeys('PutRawEvents', { contentType: JSON_CONTENT, metadata })
  return authorize(bus, { account: parseArn(source.arn).account, roleArn }, 'PutWebhookEvents', keys)
}

const FORM_START = Buffer.from('payload=')

/** GitHub and Slack send JSON as a form whose one field is `payload`. No JSON starts so, and any other body is left. */
const dataOf = (body: Uint8Array): Uint8Array => {
  if (!FORM_START.equals(body.subarray(0, FORM_START.length)) || body.includes('&'.charCodeAt(0))) return body
  // With a byte in each character, bytes that are not UTF-8 are refused later and never replaced.
  const value = Buffer.from(body.subarray(FORM_START.length)).toString('latin1').replaceAll('+', ' ')
  return Buffer.from(
    value.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))),
    'latin1',
  )
}

/** Gives the likely cause and its remedy. It never quotes the request. */
const whyNotJson = ({ headers, compressedBody }: WebhookRequest): string => {
  if (!compressedBody && !/^(identity)?$/i.test(headers.get('content-encoding') ?? ''))
    return 'The body is not JSON, and cannot be read in its Content-Encoding. Send it as gzip, as zlib deflate, or uncompressed'
  if (/^application\/x-www-form-urlencoded/i.test(headers.get('content-type') ?? ''))
    return 'The body is neither JSON nor a form with JSON in its one field, payload. Have the provider send application/json'
  return 'The body is not JSON'
}

export const submitWebhook = (
  source: EventSource,
  { DeduplicationConfiguration }: WebhookConfiguration,
  request: WebhookRequest,
  metadata: Metadata,
): Result<Submitted[]> => {
  const Metadata = Object.keys(metadata).length > 0 ? metadata : undefined
  const Entries = [{ Data: dataOf(request.body), Metadata, SystemMetadata: { ContentType: JSON_CONTENT } }]
  return E.tap(
    submitRawEvents({ EventBusArn: source.busArn, Entries, DeduplicationConfiguration }, parseArn(source.arn)),
    (submitted) => (submitted.some(E.isLeft) ? refuse('InvalidInput', whyNotJson(request)) : E.right(undefined)),
  )
}
