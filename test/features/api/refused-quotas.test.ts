import { expect, test } from 'vitest'
import { numbers, rawEntry, startScene } from '../../support/scene.js'

const THROTTLED = { name: 'ThrottlingException' }

const codesOf = (results) => results.map(({ SuccessCode, ErrorCode }) => SuccessCode ?? ErrorCode)

test("a publish that its bus's rate refuses spends none of the account's", async () => {
  const scene = await startScene({ settings: { quotas: { accountEventsPerSecond: 10, busEventsPerSecond: 5 } } })
  const putTo = async (Name, count) => {
    const { EventBusArn } = await scene.v2.createEventBus({ Name })
    await scene.settle()
    return scene.v2.putRawEvents({ EventBusArn, Entries: numbers(count).map((number) => rawEntry(number)) })
  }
  await scene.put(...numbers(5))
  await expect(scene.put(...numbers(5))).rejects.toMatchObject(THROTTLED)
  expect(await putTo('second', 5)).toMatchObject({ FailedEntryCount: 0 })
  await expect(putTo('third', 1)).rejects.toMatchObject(THROTTLED)
})

test.each(['accountEventsPerSecond', 'busEventsPerSecond'])('entries that fail spend none of %s', async (quota) => {
  const scene = await startScene({ settings: { quotas: { [quota]: 3, groupUnitsPerSecond: 2 } } })
  const grouped = rawEntry(1, { EventGroupId: 'one' })
  expect(codesOf(await scene.put(grouped, grouped, rawEntry('{')))).toEqual([
    'PUBLISHED',
    'THROTTLING',
    'ValidationError',
  ])
  expect(codesOf(await scene.put(2, 3))).toEqual(['PUBLISHED', 'PUBLISHED'])
  await expect(scene.put(4)).rejects.toMatchObject(THROTTLED)
})

test('a refused create or delete spends none of the rate for subscriber changes', async () => {
  const scene = await startScene({ settings: { quotas: { subscriberChangesPerSecond: 1 } } })
  const SubscriberArn = `arn:aws:events:us-east-1:000000000000:subscriber/gone/${'a'.repeat(25)}`
  await expect(scene.subscribe({ Name: '?' })).rejects.toMatchObject({ name: 'InvalidInputException' })
  await expect(scene.v2.deleteSubscriber({ SubscriberArn })).rejects.toMatchObject({
    name: 'ResourceNotFoundException',
  })
  await scene.subscribe()
  await expect(scene.subscribe()).rejects.toMatchObject(THROTTLED)
})
