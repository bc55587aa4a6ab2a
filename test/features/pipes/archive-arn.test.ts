import { expect, test } from 'vitest'
import { arnOf, startPipeScene } from './pipe-scene.js'

test("a route reaches a target that has an archive's ARN, unless it is that archive's own feed", async () => {
  const { bus, classic, create, attemptsTo } = await startPipeScene()
  const EventSourceArn = arnOf('events', 'event-bus/default')
  const { ArchiveArn } = await classic.createArchive({ ArchiveName: 'all', EventSourceArn })
  const queue = bus.queue('in')
  await create(queue, ArchiveArn)
  await queue.send('piped')
  await classic.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Placed', Detail: '{}' }] })
  await bus.clock.advance(1000)
  expect(attemptsTo(ArchiveArn).map(({ body }) => body)).toEqual([expect.stringContaining('piped')])
  expect((await classic.describeArchive({ ArchiveName: 'all' })).EventCount).toBe(1)
})
