import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataFilter, startScene } from '../support/scene.js'
import { run, scratchFolder } from './processes.js'

test('call and what-if exit with 1 for a misspelt member, and the filter stays', async () => {
  const scene = await startScene()
  const FilterConfiguration = dataFilter({ customer: ['acme'] })
  const { SubscriberArn } = await scene.subscribe({ Name: 'ship', FilterConfiguration })
  const file = join(scratchFolder(), 'update.json')
  writeFileSync(file, JSON.stringify({ SubscriberArn, FilterConfiguration: { Filter: FilterConfiguration.Filters } }))
  for (const words of [
    ['call', 'UpdateSubscriber', `@${file}`],
    ['what-if', 'ship', file],
  ])
    expect(await run([...words, '--endpoint', scene.endpoint])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('FilterConfiguration.Filter is unknown (did you mean Filters?)'),
    })
  expect(await scene.v2.describeSubscriber({ SubscriberArn })).toMatchObject({ FilterConfiguration })
})

const placed = { Source: 'shop', DetailType: 'Placed' }
const raw = (text) => ({ Data: btoa(text), SystemMetadata: { ContentType: 'application/json' } })

test.each([
  ['PutEvents', ({ EventBusArn }) => ({ EventBusArn, Entries: [placed, { ...placed, Detail: '{' }] })],
  ['PutRawEvents', ({ EventBusArn }) => ({ EventBusArn, Entries: [raw('{}'), raw('{')] })],
  ['FeedEventSources', () => ({ Entries: [{ ...placed, Source: 'aws.s3' }] })],
])('call %s prints the response and exits with 1 when an entry fails', async (operation, requestIn) => {
  const scene = await startScene()
  const { status, stdout } = await run([
    'call',
    operation,
    JSON.stringify(requestIn(scene)),
    '--endpoint',
    scene.endpoint,
  ])
  expect([status, JSON.parse(stdout).FailedEntryCount]).toEqual([1, 1])
})
