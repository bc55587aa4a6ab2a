import { expect, test } from 'vitest'
import { sequenceAt } from '../../../domain/publishing/sequence.js'
import { BusEventLog } from '../../../infrastructure/runtime/bus-event-log.js'

test('only the newest batches stay parsed, however long matching leaves them, and only until it has read them', async () => {
  const log = new BusEventLog(undefined)
  for (let revision = 0; revision < 4; revision++)
    log.remember('bus', { revision, busEvents: [{ payload: Buffer.alloc(1_000_000) }], documents: [{ value: 1 }] })
  const parsed = async () => {
    const batches = await log.read({ busId: 'bus', fromSequence: 0, beforeSequence: sequenceAt(4, 0) })
    return batches.map(({ documents }) => documents !== undefined)
  }
  expect(await parsed()).toEqual([false, false, true, true])
  expect(await parsed()).toEqual([false, false, false, false])
})
