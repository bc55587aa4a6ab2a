// Validates a webhook's settings. credentials.ts validates its credentials.
import type { Auth, HmacAuth, WebhookConfiguration } from '../requests.js'

/** The headers that a proxy writes or may rewrite. */
const RESERVED =
  /^(host|x-forwarded-.*|forwarded|via|x-real-ip|x-amzn-trace-id|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|content-length)$/i

const CARRIES_CREDENTIALS = /^(authorization|cookie|set-cookie|x-api-key|x-amz-security-token)$/i

export const isSameHeader = (a: string, b: string | undefined): boolean => a.toLowerCase() === b?.toLowerCase()

const hmacProblem = (hmac: HmacAuth): string | undefined => {
  const { SignedMessageComposition: composition, TimestampHttpHeader: timestampHeader } = hmac
  if (composition === 'BODY')
    return (timestampHeader ?? hmac.TimestampToleranceInSeconds) === undefined
      ? undefined
      : 'BODY does not sign a timestamp, so it allows neither TimestampHttpHeader nor TimestampToleranceInSeconds'
  if (timestampHeader === undefined) return `${composition} requires TimestampHttpHeader`
  if (composition === 'MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY' && hmac.MessageIdHttpHeader === undefined)
    return `${composition} requires MessageIdHttpHeader`
  const canBeTakenApart = hmac.Delimiter && hmac.SignaturePrefix && hmac.TimestampPrefix
  return isSameHeader(hmac.SignatureHttpHeader, timestampHeader) && !canBeTakenApart
    ? 'One header for both the timestamp and the signature requires Delimiter, SignaturePrefix and TimestampPrefix'
    : undefined
}

/** The header that proves who sent a request. */
export const authHeaderOf = (auth: Auth): string =>
  auth.StaticTokenAuthConfiguration?.TokenHttpHeader ??
  auth.HmacAuthConfiguration?.SignatureHttpHeader ??
  'Authorization'

const metadataProblem = (names: readonly string[], proofHeader: string): string | undefined => {
  const repeated = names.find((name, index) => names.slice(0, index).some((earlier) => isSameHeader(name, earlier)))
  if (repeated) return `MetadataHttpHeaders must not repeat ${repeated}`
  const forbidden = names.find(
    (name) => RESERVED.test(name) || CARRIES_CREDENTIALS.test(name) || isSameHeader(name, proofHeader),
  )
  return (
    forbidden &&
    `MetadataHttpHeaders must not list ${forbidden}, which carries a credential or describes the network path`
  )
}

export const webhookProblem = (webhook: WebhookConfiguration): string | undefined => {
  const { AuthConfiguration: auth, MetadataHttpHeaders = [] } = webhook
  const hmac = auth.HmacAuthConfiguration
  const authHeaders = [authHeaderOf(auth), hmac?.TimestampHttpHeader, hmac?.MessageIdHttpHeader]
  const reserved = authHeaders.find((name) => name && RESERVED.test(name))
  if (reserved) return `AuthConfiguration must not use the header ${reserved}, which is reserved`
  return (hmac && hmacProblem(hmac)) ?? metadataProblem(MetadataHttpHeaders, authHeaderOf(auth))
}
