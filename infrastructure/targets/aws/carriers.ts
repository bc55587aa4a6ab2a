import type { Carrier } from '../carrier.js'
import { answerOfError, type Site } from './sdk.js'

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

/** Loads that one service's client. */
export const awsCarrier = async (type: keyof typeof MAPPINGS, site: Site): Promise<Carrier> => {
  const carrier = (await MAPPINGS[type]()).carrierAt(site)
  return (invocation, leash) => carrier(invocation, leash).catch(answerOfError)
}
