import { expect, test } from 'vitest'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { historyInWords } from '../../../infrastructure/cli/commands/history.js'
import { whatIfInWords } from '../../../infrastructure/cli/commands/what-if.js'
import { sourcesWithin } from '../../../infrastructure/queries/caller-sources.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { dataFilter, DAY, startScene } from '../../support/scene.js'

const CALLER = { account: '000000000000', region: 'us-east-1', keyLabel: 'team', verified: true, requestId: '' }

/** `alter` changes what the store gives for the records that it picks, as a fault of the disk would. */
const damaging = (scene, alter) => {
  const whole = scene.runtime.sourcesFor(CALLER)
  const altered = async (page) => (await page).map((record) => ({ ...record, ...alter(record) }))
  const ledger = {
    read: (...range) => altered(whole.ledger.read(...range)),
    readAll: (after) => altered(whole.ledger.readAll(after)),
  }
  const sources = { ...whole, ledger }
  return { operator: createInspector(sources), team: createInspector(sourcesWithin(sources, CALLER)) }
}

const holding = (text, change) => (record) => Buffer.concat(record.payloads).includes(text) && change(record)
const forged = ({ payloads }) => ({
  payloads: payloads.map((each) => Buffer.from(`${Buffer.from(each)}`.replace('A-1', 'B-1'))),
})

test.each(['operator', 'team'])('an altered event is marked for the %s, and its neighbour is not', async (who) => {
  const scene = await startScene()
  await scene.publish({ id: 'aged out' })
  await scene.clock.advance(2 * DAY)
  await scene.subscribe()
  // The first record that is retained is checked against its cut.
  const [[first], [second]] = [await scene.publish({ id: 'A-1' }), await scene.publish({ id: 'A-2' })]
  const inspector = damaging(scene, holding('A-1', forged))[who]
  const damage = { stream: `events-${scene.busId}`, revision: 1, problem: 'altered' }

  const explanation = await inspector.explain({ event: first.EventId })
  expect(explanation.damage).toMatchObject([damage])
  expect(JSON.stringify(explanationInWords(explanation)[1])).toContain('does not match its hash')
  expect((await inspector.explain({ event: second.EventId })).damage).toBeUndefined()
  const rows = await collect(inspector.events({ bus: 'orders' }))
  expect(rows.map((row) => row.damage?.problem)).toEqual(['altered', undefined, undefined])
  // What was searched for may be the very text that was changed.
  expect(await collect(inspector.events({ bus: 'orders', contains: 'A-1' }))).toMatchObject([
    { searched: { found: 0, damage: [damage] } },
  ])
  const record = await inspector.record({ stream: damage.stream, revision: 1 })
  expect([record.damage, record.previous, record.next]).toMatchObject([damage, undefined, 2])
  expect((await scene.inspector.explain({ event: first.EventId })).damage).toBeUndefined()
})

test('an altered delivery, and the altered copy of an undelivered event, are marked too', async () => {
  const scene = await startScene({ retentionDays: null })
  scene.answer = () => 400
  await scene.subscribe()
  const [{ EventId: event }] = await scene.publish({ id: 'A-1' })
  const status = ({ body }) => ({ body: body.replace('"status":400', '"status":404') })
  expect((await damaging(scene, status).operator.explain({ event })).damage).toMatchObject([
    { stream: `deliveries-${scene.busId}` },
  ])
  await scene.clock.advance(2 * DAY)
  const { operator } = damaging(scene, holding('A-1', forged))
  const copy = { stream: `undelivered-${scene.busId}`, problem: 'altered' }
  expect((await operator.explain({ event })).damage[0]).toMatchObject(copy)
  expect((await collect(operator.newestEvents({ bus: 'orders' })))[0].damage).toMatchObject(copy)
})

test('only an operator is shown the raw text of a record that is cut short, and the log goes on past it', async () => {
  const scene = await startScene()
  const [{ EventId: event }] = await scene.publish({ id: 'A-1' })
  const [sound] = await scene.publish({ id: 'A-2' })
  const { operator, team } = damaging(
    scene,
    holding('A-1', ({ body }) => ({ body: body.slice(0, 12) })),
  )
  const place = { stream: `events-${scene.busId}`, revision: 0 }
  expect(await operator.record(place)).toMatchObject({ type: 'Unreadable', data: { text: '{"version":2' } })
  await expect(team.record(place)).rejects.toThrow(/cannot be read.*operator's access key/)
  await expect(operator.explain({ event })).rejects.toThrow(/^No retained event .* Record 0 .* cannot be read/)
  expect((await operator.explain({ event: sound.EventId })).damage).toBeUndefined()
  expect(await collect(team.newestEvents({ bus: 'orders' }))).toMatchObject([
    { preview: '{"id":"A-2"}' },
    { page: { damage: [{ ...place, problem: 'unreadable' }] } },
  ])

  const types = []
  const readLog = async () => {
    for await (const { type } of operator.log({ stream: 'events' })) types.push(type)
  }
  await expect(readLog()).rejects.toThrow(/^Record 0 .* cannot be read/)
  expect(types).toEqual(['Unreadable', 'BusEventsPublished'])
})

test.each(['operator', 'team'])('history, show, diff and what-if mark altered records for the %s', async (who) => {
  const scene = await startScene()
  const web = await scene.subscribe({ Name: 'web' })
  await scene.publish({ id: 'A-1' })
  await scene.clock.advance(1000)
  await web.update({ FilterConfiguration: dataFilter({ id: ['A-1', 'true'] }), Description: 'Two ids' })
  await web.update({ State: 'STOPPED' })
  await expect(web.update({ Description: 'x'.repeat(1000) })).rejects.toThrow()
  await scene.clock.advance(1000)
  const isAltered = ({ stream, body }) => stream === 'refusals' || body.includes('A-1')
  const inspector = damaging(scene, (record) => isAltered(record) && { body: `${record.body} ` })[who]
  const damage = [{ stream: `subscriber-${web.id}`, problem: 'altered' }]

  const entries = await collect(inspector.history({ resource: 'web' }))
  expect(entries.map((entry) => entry.damage)).toMatchObject([undefined, damage, undefined, [{ stream: 'refusals' }]])
  expect(JSON.stringify(historyInWords(entries))).toContain('does not match its hash')
  expect(await inspector.show({ resource: 'web' })).toMatchObject({ damage })
  expect(await inspector.diff({ resource: 'web', from: '2s' })).toMatchObject({ damage })
  expect((await scene.inspector.show({ resource: 'web' })).damage).toBeUndefined()

  const request = { subscriber: 'web', update: { Description: 'Another' } }
  const tried = await damaging(scene, holding('A-1', forged))[who].whatIf(request)
  expect(tried).toMatchObject({ harmless: false, damage: [{ stream: `events-${scene.busId}` }] })
  expect(JSON.stringify(whatIfInWords(tried))).toContain('does not match its hash')
  expect((await scene.inspector.whatIf(request)).harmless).toBe(true)
})
