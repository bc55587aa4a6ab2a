import { expect, test } from 'vitest'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { DAY, startScene } from '../../support/scene.js'

test('a deleted subscriber leaves nothing on the heap, and its counts can still be read', async () => {
  const store = createMemoryTables()
  const residents = new Set<string>()
  const scene = await startScene({
    tables: { ...store, resident: (name) => (residents.add(name), store.resident(name)) },
  })
  const { id, SubscriberArn, progress } = await scene.subscribe()
  const mentioning = () => [...residents].filter((name) => JSON.stringify(store.resident(name).scan()).includes(id))
  await scene.publish(1, 2)
  expect(mentioning()).toEqual(expect.arrayContaining(['progress', 'tallies', 'delivery-meters']))

  await scene.v2.deleteSubscriber({ SubscriberArn })
  // The second time, retention has carried its counts into a cut.
  for (const spanMs of [0, 3 * DAY]) {
    await scene.clock.advance(spanMs)
    expect(mentioning()).toEqual([])
    expect(progress().ends).toEqual({ delivered: 2 })
    expect(scene.runtime.context.projections.deliveryCounts.of(scene.busId, id).invocations).toBe(2)
    expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
  }
})
