// From a request's first line to its answer: which endpoint takes it, its body, and who is calling.
import * as E from 'fp-ts/lib/Either.js'
import type { IncomingMessage } from 'node:http'
import type { Refusal } from '../../domain/refusal.js'
import type { Chance } from '../runtime/chance.js'
import type { Log } from '../runtime/log.js'
import { createAuthenticator } from './authentication.js'
import { plainText, type Answer, type Endpoint } from './endpoint.js'
import { foreignProblem } from './loopback.js'
import { statusOf } from './protocols.js'
import type { AccessSettings } from './settings.js'

/** Well above the 1 MiB that a publish may hold. */
const BODY_BYTES_MAX = 4 * 2 ** 20

/** Resolves with nothing if the body is too large, having read it to the end so that the client hears why. */
const readBody = (incoming: IncomingMessage, bytesMax: number): Promise<Buffer | undefined> =>
  new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let bytes = 0
    incoming
      .on('data', (chunk: Buffer) => (bytes += chunk.length) <= bytesMax && chunks.push(chunk))
      .on('end', () => resolve(bytes <= bytesMax ? Buffer.concat(chunks, bytes) : undefined))
      .on('error', reject)
  })

/** All that serving needs of whoever serves: a bus, or the console on a ledger that is only read. */
export interface Host {
  readonly settings: AccessSettings
  readonly chance: Chance
  readonly log: Log
}

export const createReception = (
  { chance, settings }: Host,
  endpoints: readonly Endpoint[],
): ((incoming: IncomingMessage) => Promise<Answer>) => {
  const authenticate = createAuthenticator(settings)

  return async (incoming) => {
    const { method = '', url: path = '', headers, rawHeaders } = incoming
    const arrival = { method, path, headers, rawHeaders, requestId: chance.uuid() }
    const endpoint = endpoints.find((each) => each.takes(arrival))
    if (!endpoint) return plainText(404, 'Not found')
    const refused = (refusal: Refusal) =>
      endpoint.refusal?.(refusal, arrival) ?? plainText(statusOf(refusal.code), refusal.message)

    const foreign = endpoint.needsCaller && !settings.accessKeys && foreignProblem(arrival)
    if (foreign) return refused({ code: 'AccessDenied', message: foreign })
    const { bodyBytesMax = BODY_BYTES_MAX } = endpoint
    const body = await readBody(incoming, bodyBytesMax)
    if (!body)
      return refused({ code: 'InvalidInput', message: `The request body exceeds the maximum of ${bodyBytesMax} bytes` })
    if (!endpoint.needsCaller) return endpoint.answer({ ...arrival, body })
    const caller = authenticate(arrival, body, arrival.requestId, endpoint.takesBasic)
    return E.isLeft(caller) ? refused(caller.left) : endpoint.answer({ ...arrival, body }, caller.right)
  }
}
