import { createMask, type Mask } from '../../../../domain/targets/http/mask.js'
import type { FullAnswer } from '../../../../domain/targets/invocation.js'
import type { TargetAdapter, CallOptions } from '../services/target-adapter.js'
import type { Witness } from '../services/network.js'
import type { Site } from './sdk.js'

const MAPPINGS = {
  sqs: () => import('./sqs.js'),
  sns: () => import('./sns.js'),
  lambda: () => import('./lambda.js'),
  'step-functions': () => import('./step-functions.js'),
  kinesis: () => import('./kinesis.js'),
  firehose: () => import('./firehose.js'),
  'api-gateway': () => import('./api-gateway.js'),
  'classic-bus': () => import('./classic-bus.js'),
}

export const hasClient = (type: string): type is keyof typeof MAPPINGS => Object.hasOwn(MAPPINGS, type)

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

/** Loads that one service's client. */
export const awsTargetAdapter = async (type: keyof typeof MAPPINGS, site: Site): Promise<TargetAdapter> => {
  const { answerOfError } = await import('./sdk.js')
  const targetAdapter = (await MAPPINGS[type]()).targetAdapterAt(site)
  return async (invocation, callOptions) => {
    // A service that refuses a signature quotes the headers that were signed.
    const secrets: string[] = []
    const watched: CallOptions & Witness = {
      ...callOptions,
      onSend: (headers) => secrets.push(headers['x-amz-security-token'] ?? '', headers.authorization ?? ''),
    }
    return masked(await targetAdapter(invocation, watched).catch(answerOfError), createMask(secrets))
  }
}
