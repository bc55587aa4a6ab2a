// This is the code that the adapters for AWS services share.
import { defaultProvider } from '@aws-sdk/credential-provider-node'
import { codeOfStatus } from '../../../../domain/targets/http/response.js'
import { codeOfErrorName } from '../../../../domain/targets/error-names.js'
import { unsent, type Answer, type FullAnswer, type InvocationEntry } from '../../../../domain/targets/invocation.js'
import { ResponseTooLarge, SERVICE_RESPONSE_BYTES_MAX, type Network } from '../services/network.js'

/** Where and how one service is called. With no endpoint, the calls go to AWS itself. */
export interface ServiceConfig {
  readonly region: string
  readonly endpoint: string | undefined
  readonly useAws: boolean
  readonly network: Network
}

const PLACEHOLDER_CREDENTIALS = { accessKeyId: 'ledgerbus', secretAccessKey: 'ledgerbus' }

/** Without `useAws` these options are fixed, so that a client does not look for them in its environment. */
const FIXED_OPTIONS = {
  defaultsMode: 'legacy',
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  authSchemePreference: ['sigv4'] as string[],
} as const

/** Returns the credentials. The provider chain's own clients, such as SSO's, share our handler and so our proxy. */
export const credentialsFor = ({ useAws, network }: Pick<ServiceConfig, 'useAws' | 'network'>) =>
  useAws ? defaultProvider({ clientConfig: { requestHandler: network.handler } }) : PLACEHOLDER_CREDENTIALS

export const clientConfig = ({ region, endpoint, useAws, network }: ServiceConfig) => ({
  region,
  endpoint,
  credentials: credentialsFor({ useAws, network }),
  // The retry policy is the subscriber's, and the ledger must show every attempt.
  maxAttempts: 1,
  retryMode: 'standard',
  requestHandler: network.handler,
  disableHostPrefix: endpoint !== undefined,
  ...(!useAws && FIXED_OPTIONS),
})

interface Metadata {
  readonly httpStatusCode?: number
  readonly requestId?: string
}

export const answered = ({ $metadata }: { $metadata: Metadata }): Answer => ({
  status: $metadata.httpStatusCode,
  requestId: $metadata.requestId,
})

/** Lists the failed entries from results in order. An entry with no result fails, since it may not have arrived. */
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

/** Fails a successful response that the service would never give, since the endpoint is probably something else. */
export const unrecognized = (output: { $metadata: Metadata }, cause: string): Answer => {
  const message = `The endpoint answered ${output.$metadata.httpStatusCode}, but not as the service does: ${cause}`
  return { ...answered(output), error: { code: 'INVOCATION_DEPENDENCY_INTERNAL', message } }
}

/** Converts an SDK error to an answer. It rethrows unless the service answered or credentials are missing. */
export const answerOfError = (error: unknown): FullAnswer => {
  const { name, message, $metadata = {} } = error as Error & { $metadata?: Metadata }
  if (name === 'CredentialsProviderError') return unsent('ACCESS_DENIED', `There are no AWS credentials: ${message}`)
  const status = $metadata.httpStatusCode
  if (status === undefined) throw error
  if (error instanceof ResponseTooLarge)
    return unrecognized({ $metadata }, `its body is larger than ${SERVICE_RESPONSE_BYTES_MAX} bytes.`)
  if (status < 300) return unrecognized({ $metadata }, 'its body cannot be read.')
  const code = codeOfErrorName(name) ?? codeOfStatus(status)
  return { ...answered({ $metadata }), error: { code, message }, response: `${name}: ${message}` }
}

export const textOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString()

/** Returns the part of an AWS host name that follows the service's name. */
export const awsHost = ({ region }: ServiceConfig): string =>
  `${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`
