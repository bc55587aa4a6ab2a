import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataFilter, rawEntry, ROLE } from '../support/scene.js'
import { jsonLines, run, scratchFolder, serve } from './processes.js'

test('scripts get only events from events, and a status from what-if', async () => {
  const { endpoint, v2 } = await serve('memory:')
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const InvokeConfiguration = { RoleArn: ROLE, TargetArn: 'arn:aws:sqs:us-east-1:000000000000:jobs' }
  await v2.createSubscriber({ Name: 'billing', EventBusArn, InvokeConfiguration, State: 'STOPPED' })
  await v2.putRawEvents({ EventBusArn, Entries: [rawEntry({ n: 1 }), rawEntry({ n: 2 })] })
  const file = join(scratchFolder(), 'update.json')
  writeFileSync(file, `\ufeff${JSON.stringify({ FilterConfiguration: dataFilter({ n: [1] }) })}\r\n`)

  const ledgerbus = (...args) => run([...args, '--json', '--endpoint', endpoint])
  const [all, none, checked, passed] = await Promise.all([
    ledgerbus('events', 'orders'),
    ledgerbus('events', 'orders', '--contains', 'absent'),
    ledgerbus('what-if', 'billing', file, '--check'),
    ledgerbus('what-if', 'billing', file),
  ])
  expect(jsonLines(all.stdout).map(({ data }) => data.text)).toEqual(['{"n":1}', '{"n":2}'])
  expect([none.status, none.stdout, jsonLines(none.stderr)]).toMatchObject([0, '', [{ searched: { events: 2 } }]])
  expect([checked.status, passed.status, jsonLines(checked.stdout)]).toMatchObject([1, 0, [{ noLongerMatched: 1 }]])
})
