import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, onTestFinished, test } from 'vitest'
import { rawEntry, ROLE } from '../support/scene.js'
import { clientConfig } from '../support/test-bus.js'
import { run, scratchFolder, serve } from './processes.js'

test('a suggested command keeps its ledger or server, and names one resource', async () => {
  const cwd = scratchFolder()
  const { endpoint, v2 } = await serve('my ledger', [], { cwd })
  const abroad = new EventBridgeV2(clientConfig(endpoint, 'eu-west-1'))
  onTestFinished(() => abroad.destroy())
  const subscribe = async (client, region) => {
    const { EventBusArn } = await client.createEventBus({ Name: 'orders' })
    const InvokeConfiguration = { RoleArn: ROLE, TargetArn: `arn:aws:sqs:${region}:000000000000:jobs` }
    const request = { Name: 'billing', EventBusArn, InvokeConfiguration, State: 'STOPPED' }
    return { EventBusArn, arn: (await client.createSubscriber(request)).SubscriberArn }
  }
  const { EventBusArn, arn } = await subscribe(v2, 'us-east-1')
  await subscribe(abroad, 'eu-west-1')
  const [{ EventId }] = (await v2.putRawEvents({ EventBusArn, Entries: [rawEntry(1)] })).Entries
  writeFileSync(join(cwd, 'my fix.json'), '{"Description":"new"}')

  const [folder, server] = [
    ['--ledger', 'my ledger'],
    ['--endpoint', endpoint],
  ]
  const inFolder = "--ledger 'my ledger'"
  const cases = [
    [['show', arn, ...folder], `history ${arn} --kind subscriber ${inFolder}`],
    [['history', arn, ...server], `show ${arn} --kind subscriber --at \\S+ --endpoint ${endpoint}`],
    [['diff', arn, '--from', '1h', ...server], `history ${arn} .* --endpoint ${endpoint}`],
    [['events', EventBusArn, ...server], `explain ${EventId} --endpoint ${endpoint}`],
    [['explain', EventId, ...server], `history ${arn} --endpoint ${endpoint}`],
    [['redrive', arn, '--dry-run', '--id', EventId, ...folder], `explain ${EventId} --subscriber ${arn} ${inFolder}`],
    [['what-if', arn, 'my fix.json', ...server], `update ${arn} 'my fix.json' --if-match \\w+ --endpoint ${endpoint}`],
    [['what-if', arn, 'my fix.json', ...folder], `update ${arn} 'my fix.json' --if-match \\w+ --endpoint URL`],
  ]
  const results = await Promise.all(cases.map(([args]) => run(args, { cwd })))
  expect(results.map(({ stdout, stderr }) => stdout + stderr)).toEqual(
    cases.map(([, suggested]) => expect.stringMatching(`ledgerbus ${suggested}\n`)),
  )
})

test.each([
  [['events', 'b', '--subscriber', 's', '--verdict', 'dropped,lost'], /'lost' is invalid.* filtered-out/],
  [['redrive', 's', '--end', 'abandoned'], /choices are dead-lettered, dropped, expired, skipped/],
  [['redrive', 's', '--code', '503'], /choices are .*THROTTLING/],
  [['what-if', 's', 'update.json', '--examples', '101'], /from 0 to 100/],
])('%j is wrong usage, and is told the choices', async (args, choices) => {
  expect(await run([...args, '--ledger', scratchFolder()])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(choices),
  })
})

test('a redrive from a ledger names the options that would work', async () => {
  expect(await run(['redrive', 'billing', '--ledger', scratchFolder()])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/--endpoint.*--dry-run/),
  })
})
