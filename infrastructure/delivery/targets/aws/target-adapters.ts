import { createMask, type Mask } from '../../../../domain/targets/http/mask.js'
import type { FullAnswer } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter, CallOptions } from '../services/target-adapter.js'
import type { SendListener } from '../services/network.js'
import type { ServiceConfig } from './sdk.js'

/** The adapter for each type of target that is called through AWS's APIs. Each is loaded when it is first needed. */
const ADAPTERS = {
  sqs: () => import('./sqs.js'),
  sns: () => import('./sns.js'),
  lambda: () => import('./lambda.js'),
  'step-functions': () => import('./step-functions.js'),
  kinesis: () => import('./kinesis.js'),
  firehose: () => import('./firehose.js'),
  logs: () => import('./logs.js'),
  'api-gateway': () => import('./api-gateway.js'),
  'classic-bus': () => import('./classic-bus.js'),
}

export const hasAwsAdapter = (type: string): type is keyof typeof ADAPTERS => Object.hasOwn(ADAPTERS, type)

const masked = (answer: FullAnswer, mask: Mask): FullAnswer => {
  const { error, failed, response, requestId } = answer
  return {
    ...answer,
    error: error && { ...error, message: mask(error.message) },
    failed: failed?.map(({ eventId, reason }) => ({ eventId, reason: reason && mask(reason) })),
    response: response && mask(response),
    requestId: requestId && mask(requestId),
  }
}

/** Loads one service's adapter, and wraps it to convert the SDK's errors and to mask credentials in its answers. */
export const createAwsAdapter = async (type: keyof typeof ADAPTERS, config: ServiceConfig): Promise<TargetAdapter> => {
  const { answerOfError } = await import('./sdk.js')
  const adapter = (await ADAPTERS[type]()).createAdapter(config)
  return async (invocation, callOptions) => {
    // A service that refuses a signature quotes the headers that were signed.
    const secrets: string[] = []
    const watched: CallOptions & SendListener = {
      ...callOptions,
      onSend: (headers) => secrets.push(headers['x-amz-security-token'] ?? '', headers.authorization ?? ''),
    }
    const answer: FullAnswer = await adapter(invocation, watched).catch(answerOfError)
    const mask = createMask(secrets)
    if (!invocation.outputBytesMax) return masked(answer, mask)
    const output = answer.output ?? { bytes: Buffer.from(answer.response ?? '') }
    return { ...masked(answer, mask), output: { ...output, mask } }
  }
}
