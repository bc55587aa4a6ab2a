// A client token lets a caller that lost our answer repeat a create without making a second resource.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { hash } from 'node:crypto'
import { text } from './shape.js'
import { canonicalJson } from '../support/json/canonical.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { HOUR_MS } from '../support/time.js'

const REMEMBERED_MS = 8 * HOUR_MS

export const ClientToken = text({ min: 1, max: 64, pattern: '[\\u0021-\\u007E]+' })

/** A token, with a digest of the request that it came in. */
export const TokenUse = t.readonly(t.type({ token: t.string, digest: t.string }))
export type TokenUse = t.TypeOf<typeof TokenUse>

export interface CreatedWithToken {
  readonly createdMs: number
  readonly clientToken?: TokenUse
}

interface TokenRequest {
  readonly ClientToken?: string
}

export const tokenUseOf = ({ ClientToken: token, ...parameters }: TokenRequest): TokenUse | undefined =>
  token === undefined ? undefined : { token, digest: hash('sha256', canonicalJson(parameters)) }

/** Whether a request repeats the one that made `earlier`, the resource last created with the same token. */
export const isRepeat = (
  request: TokenRequest,
  earlier: CreatedWithToken | undefined,
  nowMs: number,
): Result<boolean> => {
  if (earlier === undefined || nowMs - earlier.createdMs >= REMEMBERED_MS) return E.right(false)
  return earlier.clientToken?.digest === tokenUseOf(request)?.digest
    ? E.right(true)
    : refuse('IdempotentParameterMismatch', 'ClientToken was used by a previous request with different parameters')
}
