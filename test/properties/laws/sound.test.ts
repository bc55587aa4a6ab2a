// Sound ledgers that a law could mistake for broken ones.
import { expect, test } from 'vitest'
import { checkLaws } from '../../../infrastructure/queries/laws.js'
import { dataFilter, numbers, startScene } from '../../support/scene.js'
import { forger, openStage, sourcesOf } from './forgery.js'

const secrets = [`whsec_${Buffer.alloc(32, 1).toString('base64')}`]

test.each([
  ['a route takes the API destination', { routes: { '*api-destination/*': () => undefined } }],
  ['signing replaces a header', { signing: [{ destination: 'hook', secrets }] }],
])('literal parameters pass when %s', async (_, settings) => {
  const scene = await startScene()
  // The signing setting can name only a destination that exists.
  Object.assign(scene.runtime.context.settings, settings)
  await scene.restart()
  const HttpParameters = { HeaderParameters: { 'Webhook-Id': 'mine' }, QueryStringParameters: { tier: 'gold' } }
  await scene.subscribe({ HttpParameters })
  await scene.publish(1)
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true, checked: { outcomes: 1 } })
})

const firstBadIn = async (records) => (await checkLaws(await sourcesOf(records))).firstBad

test("the quota's law reads no message, and still judges a refusal that 0.1.0 recorded", async () => {
  const stage = await openStage()
  const change = (n) => stage.update({ FilterConfiguration: dataFilter({ n: [n] }) })
  for (const n of numbers(24)) await change(n)
  await expect(change(24)).rejects.toThrow('FILTER_CHANGE_LIMIT_EXCEEDED')
  const records = await stage.recorded()
  const refusal = forger(records).event('CallRefused')
  refusal.message += '. Try again then.'
  expect(await firstBadIn(records)).toBeUndefined()
  delete refusal.allowedAtMs
  expect(await firstBadIn(records)).toBeUndefined()
  refusal.resource += 'x'
  expect(await firstBadIn(records)).toMatchObject({ law: 'filter-quota-holds' })
})

test('a fault of ours may follow a change, however it is worded, and a decided refusal may not', async () => {
  const records = await (await openStage()).recorded()
  const { caller } = forger(records).record('SubscriberCreated')
  const event = { type: 'CallRefused', code: 'Internal', message: 'Something broke.' }
  records.push({ ...records.at(-1), stream: 'refusals', caller, event })
  expect(await firstBadIn(records)).toBeUndefined()
  event.changedNothing = true
  expect(await firstBadIn(records)).toMatchObject({ law: 'refusal-changes-nothing' })
})
