import { EventBridge } from '@aws-sdk/client-eventbridge'
import { classicEntryOf } from '../../../../domain/targets/classic-entry.js'
import type { Carrier } from '../services/target-adapter.js'
import { answered, clientConfig, failedInOrder, type Site } from './sdk.js'

export const carrierAt = (site: Site): Carrier => {
  const client = new EventBridge(clientConfig(site))
  return async ({ targetArn, entries }, leash) => {
    const Entries = entries.map(({ payload }) => ({ ...classicEntryOf(payload), EventBusName: targetArn }))
    const output = await client.putEvents({ Entries }, leash)
    return { ...answered(output), failed: failedInOrder(entries, output.Entries) }
  }
}
