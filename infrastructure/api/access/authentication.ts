// Authenticates callers. Nothing that is refused here is recorded, so a stranger cannot write to the ledger.
import * as E from 'fp-ts/lib/Either.js'
import { LRUCache } from 'lru-cache'
import { hash, timingSafeEqual } from 'node:crypto'
import { DEFAULT_REGION, REGION } from '../../../domain/aws/arn.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { valueOf } from '../../settings/configured-secret.js'
import type { WireRequest } from '../wire.js'
import { SKEW_MINUTES_MAX } from '../../settings/key-rules.js'
import { LOCAL_ACCOUNT, type AccessKey, type AccessSettings } from '../../settings/access.js'
import { parseAuthorization, signatureOf, signingKeyOf, stampOf, type ParsedAuthorization } from './signature.js'
import { signingNameOf } from '../aws/protocols.js'

type Authenticate = (request: WireRequest, body: Buffer, requestId: string, takesBasic?: boolean) => Result<Caller>

const CREDENTIAL = /Credential=([^,\s]{0,128}?)\/\d{8}\/([^/,\s]{0,64})\//
const NAMED_ACCOUNT = /^(?:(.+)@)?(\d{12})$/
const IS_REGION = new RegExp(`^${REGION}$`)

const UNRECOGNIZED = refuse(
  'UnrecognizedClient',
  "The security token included in the request is invalid. The access key id is not in this server's configuration.",
)
const MISMATCH = refuse(
  'InvalidSignature',
  'The request signature we calculated does not match the signature you provided. ' +
    'Check your AWS Secret Access Key and signing method.',
)

/**
 * The signature's scope is the only statement of who is calling and in which region. It is not verified. A key id of
 * twelve digits, or `LABEL@` and twelve digits, names the caller's account. Any other caller is in `usualAccount`.
 */
const unverified =
  (usualAccount: string): Authenticate =>
  ({ headers }, _, requestId) => {
    const [, keyId = 'anonymous', region = DEFAULT_REGION] = CREDENTIAL.exec(String(headers.authorization)) ?? []
    const [, keyLabel = keyId, account = usualAccount] = NAMED_ACCOUNT.exec(keyId) ?? []
    return IS_REGION.test(region)
      ? E.right({ account, region, keyLabel, verified: false, requestId })
      : refuse('InvalidInput', `The request was signed for '${region}', which is not the name of a region`)
  }

export const anyCredentials = unverified(LOCAL_ACCOUNT)

/**
 * Checks the signature's time against the machine's clock, not the bus's, which may be simulated. The Date header, from
 * which an SDK corrects its own clock, uses the same one.
 */
const skewProblem = ({ stamp, signedMs }: ParsedAuthorization): string | undefined => {
  const nowMs = Date.now()
  const aheadMs = signedMs - nowMs
  const limitMs = SKEW_MINUTES_MAX * 60_000
  if (Math.abs(aheadMs) <= limitMs) return undefined
  return aheadMs < 0
    ? `Signature expired: ${stamp} is now earlier than ${stampOf(nowMs - limitMs)} (${stampOf(nowMs)} - ${SKEW_MINUTES_MAX} min.)`
    : `Signature not yet current: ${stamp} is still later than ${stampOf(nowMs + limitMs)} (${stampOf(nowMs)} + ${SKEW_MINUTES_MAX} min.)`
}

const scopeProblem = (
  { stamp }: ParsedAuthorization,
  [date, region = '', service]: readonly string[],
  signingName: string,
): string | undefined => {
  if (service !== signingName) return `Credential should be scoped to correct service: '${signingName}'.`
  if (!IS_REGION.test(region)) return 'Credential should be scoped to a valid region.'
  return date === stamp.slice(0, 8) ? undefined : 'Date in Credential scope does not match the X-Amz-Date header.'
}

const secretOf = ({ id, secret }: AccessKey): string => valueOf(secret, `Access key ${id}`)

const callerWith = (key: AccessKey, region: string, requestId: string): Result<Caller> => {
  const { id, account, label: keyLabel = id, roleArn, readOnly, operator } = key
  return E.right({ account, region, keyLabel, verified: true, requestId, roleArn, readOnly, operator })
}

const sameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'))

/** Throws if a key's secret is to come from a variable that is not set. */
export const createAuthenticator = ({ accessKeys, account }: AccessSettings): Authenticate => {
  if (accessKeys === undefined) return unverified(account)
  const keys = new Map(accessKeys.map((key) => [key.id, { ...key, secret: secretOf(key) }]))
  const signingKeys = new LRUCache<string, Buffer>({ max: 4096 })

  const byPassword = (encoded: string, requestId: string): Result<Caller> => {
    const [id = '', ...password] = Buffer.from(encoded, 'base64').toString().split(':')
    const key = keys.get(id)
    return key && sameSecret(password.join(':'), key.secret)
      ? callerWith(key, DEFAULT_REGION, requestId)
      : refuse('UnrecognizedClient', 'The user name and password are not the id and secret of an access key')
  }

  return (request, body, requestId, takesBasic) => {
    const basic = takesBasic && /^Basic (\S+)$/i.exec(String(request.headers.authorization))?.[1]
    if (basic) return byPassword(basic, requestId)
    const parsed = parseAuthorization(request)
    if (E.isLeft(parsed)) return parsed
    const authorization = parsed.right
    const key = keys.get(authorization.keyId)
    if (!key) return UNRECOGNIZED
    const scope = authorization.scope.split('/')
    const problem = skewProblem(authorization) ?? scopeProblem(authorization, scope, signingNameOf(request))
    if (problem) return refuse('InvalidSignature', problem)

    const credential = `${key.id}/${authorization.scope}`
    const kept = signingKeys.get(credential)
    const signingKey = kept ?? signingKeyOf(key.secret, authorization.scope)
    if (
      !timingSafeEqual(
        signatureOf(request, body, authorization, signingKey),
        Buffer.from(authorization.signature, 'hex'),
      )
    )
      return MISMATCH
    // The key is cached only after it has verified, so that a stranger cannot push out the keys that are in use.
    if (!kept) signingKeys.set(credential, signingKey)
    return callerWith(key, scope[1]!, requestId)
  }
}
