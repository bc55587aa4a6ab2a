// Holds the user's access key and signs requests. The secret stays in this module's memory, and is never sent or
// stored.
import { Sha256Js } from '@smithy/core/checksum'
import { SignatureV4 } from '@smithy/signature-v4'
import { isKeyId, SKEW_MINUTES_MAX } from '../../../settings/key-rules.js'
import { PERMISSION_PATH, type Mode, type Permission } from '../../mode.js'
import { fromServer } from './connection.js'

interface Key {
  readonly accessKeyId: string
  readonly secretAccessKey: string
}

export const MODE = document.body.dataset.mode as Mode

/** A server with no access keys takes any, and records its id as the caller. */
let key: Key = { accessKeyId: 'ledgerbus-console', secretAccessKey: 'unchecked' }

let permission: Permission = MODE === 'read-only' ? 'read' : 'write'

export const mayWrite = (): boolean => permission === 'write'

export interface Post {
  readonly path: string
  readonly query?: Record<string, string>
  readonly headers: Record<string, string>
  readonly body: string | Uint8Array<ArrayBuffer>
  /** The AWS service that the request is signed for. */
  readonly service?: string
  /** Queries cover every region, so any region will do for them. */
  readonly region?: string
  /** The account that owns the resource. Without access keys the page shows every account, and acts as this one. */
  readonly account?: string
  readonly signal?: AbortSignal
}

export const post = async ({
  path,
  query,
  headers,
  body,
  service = 'events',
  region = 'us-east-1',
  account,
  signal,
}: Post): Promise<Response> => {
  const credentials = MODE === 'open' && account ? { ...key, accessKeyId: `${key.accessKeyId}@${account}` } : key
  // The hash is computed in JavaScript, because a page served over plain HTTP has no WebCrypto except on loopback.
  const signer = new SignatureV4({ credentials, region, service, sha256: Sha256Js })
  const { protocol, hostname, host } = location
  const request = { method: 'POST', protocol, hostname, path, query, headers: { ...headers, host }, body }
  const signed = await signer.sign(request)
  const url = query ? `${path}?${new URLSearchParams(query)}` : path
  return fromServer(fetch(url, { method: 'POST', headers: signed.headers, body, signal, credentials: 'omit' }))
}

/** A signature holds the time, so a wrong clock is refused as a wrong secret is. */
const clockProblem = (response: Response): string | undefined => {
  const minutes = Math.abs(Date.now() - Date.parse(response.headers.get('date') ?? '')) / 60_000
  return minutes > SKEW_MINUTES_MAX
    ? `This computer's clock is ${Math.round(minutes)} minutes from the server's. To sign in, it must be within ${SKEW_MINUTES_MAX}.`
    : undefined
}

/** Rejects with the reason if the server does not take the key. */
export const signInWith = async (given: Key): Promise<void> => {
  // The browser would refuse to put some other characters in a header, and would not say why.
  if (!isKeyId(given.accessKeyId))
    throw new Error(
      'An access key id has only the letters A to Z in either case, digits and _ . @ + -, such as team-1.',
    )
  key = given
  const response = await post({ path: PERMISSION_PATH, headers: {}, body: '' })
  const answer = (await fromServer(response.text())).trim()
  if (!response.ok) throw new Error(clockProblem(response) ?? answer)
  permission = answer as Permission
}
