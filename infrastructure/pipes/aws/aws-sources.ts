import { parseArn } from '../../../domain/aws/arn.js'
import type { ServiceConfig } from '../../delivery/targets/aws/sdk.js'
import type { ServiceTargets } from '../../delivery/targets/services/service-targets.js'
import type { Clock } from '../../support/clock.js'
import type { QueueCalls, Sources, StreamCalls } from '../sources.js'

/**
 * The pause after a read that found nothing more. Kinesis allows a shard five reads a second, which all its consumers
 * share. A queue's receive does its own waiting, so that pause only protects against an emulator that does not.
 */
const PAUSES_MS: Readonly<Record<string, number>> = { sqs: 20, kinesis: 1000, dynamodb: 250 }

/** Reads sources through the AWS SDK clients, each of which is loaded when it is first needed. */
export const createAwsSources = (services: ServiceTargets, clock: Clock): Sources => {
  const adapterOf = <Calls>(load: (service: string) => Promise<{ createSource(config: ServiceConfig): Calls }>) => {
    const adapters = new Map<string, Promise<Calls>>()
    return (arn: string): Promise<Calls> => {
      const { service, region } = parseArn(arn)
      const create = async () => (await load(service)).createSource(await services.configOf(parseArn(arn)))
      const key = `${service} ${region}`
      return adapters.get(key) ?? adapters.set(key, create()).get(key)!
    }
  }
  const queue = adapterOf<QueueCalls>(() => import('./sqs.js'))
  const stream = adapterOf<StreamCalls>((service) =>
    service === 'kinesis' ? import('./kinesis.js') : import('./dynamodb-streams.js'),
  )

  return {
    whyUnreachable(pipeArn, sourceArn) {
      const { service } = parseArn(sourceArn)
      if (!services.isTrusted(pipeArn)) return "The pipe's account is not in trustedAccounts, so it may read no source."
      return services.hasEndpoint(service)
        ? undefined
        : `Set endpoints.${service}, or set useAws to read from AWS itself.`
    },
    whenReadable: (arn, _, signal) =>
      new Promise((resolve) => {
        const cancel = clock.at(clock.nowMs() + PAUSES_MS[parseArn(arn).service]!, resolve)
        signal.addEventListener('abort', cancel)
      }),
    visibilityTimeoutMsOf: async (arn) => (await queue(arn)).visibilityTimeoutMsOf(arn),
    receiveMessages: async (arn, ...rest) => (await queue(arn)).receiveMessages(arn, ...rest),
    deleteMessages: async (arn, ...rest) => (await queue(arn)).deleteMessages(arn, ...rest),
    changeVisibility: async (arn, ...rest) => (await queue(arn)).changeVisibility(arn, ...rest),
    listShards: async (arn) => (await stream(arn)).listShards(arn),
    shardIterator: async (arn, ...rest) => (await stream(arn)).shardIterator(arn, ...rest),
    readRecords: async (arn, ...rest) => (await stream(arn)).readRecords(arn, ...rest),
  }
}
