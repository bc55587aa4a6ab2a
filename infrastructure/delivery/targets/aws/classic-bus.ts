import { EventBridge } from '@aws-sdk/client-eventbridge'
import { classicEntryOf } from '../../../../domain/targets/classic-entry.js'
import type { TargetAdapter } from '../services/target-adapter.js'
import { answered, clientConfig, failedInOrder, type ServiceConfig } from './sdk.js'

export const createAdapter = (config: ServiceConfig): TargetAdapter => {
  const client = new EventBridge(clientConfig(config))
  return async ({ targetArn, entries }, callOptions) => {
    const Entries = entries.map(({ payload }) => ({ ...classicEntryOf(payload), EventBusName: targetArn }))
    const output = await client.putEvents({ Entries }, callOptions)
    return { ...answered(output), failed: failedInOrder(entries, output.Entries) }
  }
}
