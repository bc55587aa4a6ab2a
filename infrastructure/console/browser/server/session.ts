// Who is calling. The secret stays in this module's memory: it signs requests, and is never sent or stored.
import { Sha256Js } from '@smithy/core/checksum'
import { SignatureV4 } from '@smithy/signature-v4'
import { PERMISSION_PATH, type Mode, type Permission } from '../../mode.js'

interface Key {
  readonly accessKeyId: string
  readonly secretAccessKey: string
}

export const MODE = document.body.dataset.mode as Mode

/** A server with no access keys takes any, and records its id as the caller. */
let key: Key = { accessKeyId: 'ledgerbus-console', secretAccessKey: 'unchecked' }

let permission: Permission = MODE === 'read-only' ? 'read' : 'write'

export const mayWrite = (): boolean => permission === 'write'

interface Post {
  readonly path: string
  readonly query?: Record<string, string>
  readonly headers: Record<string, string>
  readonly body: string | Uint8Array<ArrayBuffer>
  /** Questions are about every region, so any will do for them. */
  readonly region?: string
  /** Whose resource is to be changed. Without access keys the page shows every account, and acts as this one. */
  readonly account?: string
  readonly signal?: AbortSignal
}

export const unreachable = (cause: unknown): Error =>
  new Error(`The server at ${location.host} does not answer. Check that it is still running.`, { cause })

export const post = async ({
  path,
  query,
  headers,
  body,
  region = 'us-east-1',
  account,
  signal,
}: Post): Promise<Response> => {
  const credentials = MODE === 'open' && account ? { ...key, accessKeyId: `${key.accessKeyId}@${account}` } : key
  // Hashing in JavaScript, because a page served over plain HTTP has no WebCrypto unless it is on loopback.
  const signer = new SignatureV4({ credentials, region, service: 'events', sha256: Sha256Js })
  const { protocol, hostname, host } = location
  const request = { method: 'POST', protocol, hostname, path, query, headers: { ...headers, host }, body }
  const signed = await signer.sign(request)
  const url = query ? `${path}?${new URLSearchParams(query)}` : path
  return fetch(url, { method: 'POST', headers: signed.headers, body, signal, credentials: 'omit' }).catch((cause) =>
    Promise.reject(unreachable(cause)),
  )
}

/** Rejects with the server's reason if it does not take the key. */
export const signInWith = async (given: Key): Promise<void> => {
  key = given
  const response = await post({ path: PERMISSION_PATH, headers: {}, body: '' })
  const answer = (await response.text()).trim()
  if (!response.ok) throw new Error(answer)
  permission = answer as Permission
}
