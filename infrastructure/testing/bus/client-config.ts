// Configuration that makes an unmodified SDK client call a function instead of a socket, deterministically.
import { isMap } from '../../../domain/aws/shape.js'
import type { Service } from '../../api/service.js'
import type { WireRequest, WireResponse } from '../../api/wire.js'
import type { Random } from '../../support/random.js'
import { homeOf, type Settings } from '../../settings/settings.js'

/** `attempt=1; max=3`, which is the only way that a retry strategy can learn the client's `maxAttempts`. */
const ATTEMPT_HEADER = 'amz-sdk-request'

interface SdkRequest extends WireRequest {
  readonly headers: Readonly<Record<string, string>>
  readonly body?: string | Uint8Array
  readonly query?: Readonly<Record<string, string | readonly string[]>>
}

/** Converts a body to bytes. `Buffer.from` would call a method of the SDK's bodies that prints a warning. */
const bytesOf = (body: SdkRequest['body'] = ''): Buffer =>
  typeof body === 'string' ? Buffer.from(body) : Buffer.concat([body])

const pathOf = ({ path, query = {} }: SdkRequest): string => {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  )
  return pairs.length > 0 ? `${path}?${String(new URLSearchParams(pairs))}` : path
}

const retryToken = (count: number) => ({ getRetryCount: () => count, getRetryDelay: () => 0 })

/** Retries what the SDK's own strategy does, as often, but without sleeping. */
const retryStrategy = {
  acquireInitialRetryToken: () => Promise.resolve(retryToken(0)),
  refreshRetryTokenForRetry(_: unknown, { error, errorType }: { error?: object; errorType: string }) {
    const { $response } = (error ?? {}) as { $response?: { headers: Record<string, string | undefined> } }
    const [made = 1, allowed = 1] = $response?.headers[ATTEMPT_HEADER]?.match(/\d+/g)?.map(Number) ?? []
    return made < allowed && (errorType === 'THROTTLING' || errorType === 'TRANSIENT')
      ? Promise.resolve(retryToken(made))
      : Promise.reject(new Error('No retry is left'))
  },
  recordSuccess() {},
}

/** Returns the first configured access key, or dummy credentials if there is none. */
const credentialsFor = ({ accessKeys: [key] = [] }: Settings) => {
  const { id: accessKeyId = 'tester', secret = 'not-a-secret' } = key ?? {}
  return { accessKeyId, secretAccessKey: typeof secret === 'string' ? secret : (process.env[secret.fromEnv] ?? '') }
}

export const createClientConfig = (
  settings: Settings,
  send: (request: WireRequest, body: Buffer) => Promise<WireResponse>,
) => ({
  region: homeOf(settings).region,
  endpoint: 'http://127.0.0.1',
  credentials: credentialsFor(settings),
  requestHandler: {
    async handle(request: SdkRequest) {
      const { status, headers, body } = await send({ ...request, path: pathOf(request) }, bytesOf(request.body))
      const texts = Object.entries({ ...headers, [ATTEMPT_HEADER]: request.headers[ATTEMPT_HEADER] ?? '' })
      const response = {
        statusCode: status,
        headers: Object.fromEntries(texts.map(([name, value]) => [name, String(value)])),
        body: new Uint8Array(body),
      }
      return { response }
    },
    updateHttpClientConfig() {},
    httpHandlerConfigs: () => ({}),
  },
  retryStrategy,
  // The SDK would look for each of these in the environment and in ~/.aws.
  maxAttempts: 3,
  retryMode: 'standard',
  defaultsMode: 'standard' as const,
  accountIdEndpointMode: 'disabled' as const,
  authSchemePreference: ['sigv4'],
  sigv4aSigningRegionSet: ['*'],
  disableClockSkewCorrection: true,
  useDualstackEndpoint: false,
  useFipsEndpoint: false,
  userAgentAppId: 'ledgerbus-testing',
})

export type ClientConfig = ReturnType<typeof createClientConfig>

const RANDOM_UUID = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/

/** Replaces the SDK's random `ClientToken`s, which the ledger keeps, with seeded ones. Repeats still match. */
export const withSeededTokens = (service: Service, random: Random): Service => {
  const replacements = new Map<string, string>()
  return (api, operation, input, ...rest) => {
    if (!isMap(input) || typeof input.ClientToken !== 'string' || !RANDOM_UUID.test(input.ClientToken))
      return service(api, operation, input, ...rest)
    const ClientToken = replacements.get(input.ClientToken) ?? random.uuid()
    replacements.set(input.ClientToken, ClientToken)
    return service(api, operation, { ...input, ClientToken }, ...rest)
  }
}
