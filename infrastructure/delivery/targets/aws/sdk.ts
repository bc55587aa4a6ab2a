// What the mappings onto the SDK clients share.
import { defaultProvider } from '@aws-sdk/credential-provider-node'
import { codeOfStatus } from '../../../../domain/targets/http/response.js'
import type { ErrorCode } from '../../../../domain/targets/attempt-result.js'
import { unsent, type Answer, type FullAnswer, type InvocationEntry } from '../../../../domain/targets/invocation.js'
import { Oversized, SERVICE_RESPONSE_BYTES_MAX, type Network } from '../services/network.js'

/** Where one service is called. With no endpoint, that is AWS. */
export interface Site {
  readonly region: string
  readonly endpoint: string | undefined
  readonly useAws: boolean
  readonly network: Network
}

const STAND_IN_CREDENTIALS = { accessKeyId: 'ledgerbus', secretAccessKey: 'ledgerbus' }

/** Everything that the environment could otherwise decide, and that could make a client look further. */
const SEALED = {
  defaultsMode: 'legacy',
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  authSchemePreference: ['sigv4'] as string[],
} as const

/** The chain's own clients, such as SSO's, are given our handler, so that they use the same proxy. */
export const credentialsAt = ({ useAws, network }: Pick<Site, 'useAws' | 'network'>) =>
  useAws ? defaultProvider({ clientConfig: { requestHandler: network.handler } }) : STAND_IN_CREDENTIALS

export const clientConfig = ({ region, endpoint, useAws, network }: Site) => ({
  region,
  endpoint,
  credentials: credentialsAt({ useAws, network }),
  // The retry policy is the subscriber's, and the ledger must show every attempt.
  maxAttempts: 1,
  retryMode: 'standard',
  requestHandler: network.handler,
  disableHostPrefix: endpoint !== undefined,
  ...(!useAws && SEALED),
})

interface Metadata {
  readonly httpStatusCode?: number
  readonly requestId?: string
}

export const answered = ({ $metadata }: { $metadata: Metadata }): Answer => ({
  status: $metadata.httpStatusCode,
  requestId: $metadata.requestId,
})

/** For a service that answers for each entry in order. One that it leaves out is not known to have arrived. */
export const failedInOrder = (
  entries: readonly InvocationEntry[],
  results: readonly ({ ErrorCode?: string; ErrorMessage?: string } | undefined)[] = [],
): Answer['failed'] =>
  entries.flatMap(({ eventId }, index) => {
    const { ErrorCode, ErrorMessage } = results[index] ?? {
      ErrorCode: 'NoResult',
      ErrorMessage: 'The answer left it out',
    }
    return ErrorCode ? [{ eventId, reason: [ErrorCode, ErrorMessage].filter(Boolean).join(': ') }] : []
  })

/** A success that the service itself would never give, so the endpoint is probably something else. */
export const unrecognized = (output: { $metadata: Metadata }, cause: string): Answer => {
  const message = `The endpoint answered ${output.$metadata.httpStatusCode}, but not as the service does: ${cause}`
  return { ...answered(output), error: { code: 'INVOCATION_DEPENDENCY_INTERNAL', message } }
}

/** Services answer 400 for most things, so the name of the error comes before its status. */
const CODES: readonly (readonly [RegExp, ErrorCode])[] = [
  [/^StateMachineTypeNotSupported/, 'SFN_TYPE_NOT_SUPPORTED'],
  [/^kms.*(Disabled|InvalidState)/i, 'KMS_INVALID_STATE'],
  [/Throttl|TooManyRequests|ThroughputExceeded|LimitExceeded|OverLimit/, 'THROTTLING'],
  [/NotFound|DoesNotExist|NonExistent/, 'RESOURCE_NOT_FOUND'],
  [/AccessDenied|AuthorizationError|UnrecognizedClient|InvalidClientTokenId|ExpiredToken|Signature/, 'ACCESS_DENIED'],
  [/TooLarge|TooLong/, 'REQUEST_TOO_LARGE'],
  [/AlreadyExists|AlreadyStarted|Conflict/, 'RESOURCE_CONFLICT'],
]

/** Throws again what is neither a service's answer nor a lack of credentials. */
export const answerOfError = (error: unknown): FullAnswer => {
  const { name, message, $metadata = {} } = error as Error & { $metadata?: Metadata }
  if (name === 'CredentialsProviderError') return unsent('ACCESS_DENIED', `There are no AWS credentials: ${message}`)
  const status = $metadata.httpStatusCode
  if (status === undefined) throw error
  if (error instanceof Oversized)
    return unrecognized({ $metadata }, `its body is larger than ${SERVICE_RESPONSE_BYTES_MAX} bytes.`)
  if (status < 300) return unrecognized({ $metadata }, 'its body cannot be read.')
  const code = CODES.find(([pattern]) => pattern.test(name))?.[1] ?? codeOfStatus(status)
  return { ...answered({ $metadata }), error: { code, message }, response: `${name}: ${message}` }
}

export const textOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString()

/** What follows a service's name in the name of its host. */
export const awsHost = ({ region }: Site): string => `${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`
