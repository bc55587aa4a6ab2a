import { expect, test } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../support/scene.js'
import { EVENTS, startRules } from './rules.js'

/** The archive has its bus's name, as it often does. */
const start = async (options) => {
  const scene = await startRules(options)
  const Arn = `${EVENTS}:event-bus/shop`
  const { ArchiveArn } = await scene.classic.createArchive({ ArchiveName: 'shop', EventSourceArn: Arn })
  const replay = async (ReplayName, FilterArns) => {
    const [EventStartTime, EventEndTime] = [-HOUR, HOUR].map((offsetMs) => new Date(scene.clock.nowMs() + offsetMs))
    const window = { EventSourceArn: ArchiveArn, EventStartTime, EventEndTime }
    await scene.classic.startReplay({ ReplayName, ...window, Destination: { Arn, FilterArns } })
    await scene.clock.advance(MINUTE)
  }
  return Object.assign(scene, { ArchiveArn, replay })
}

test("an event is explained as archived, and its replay by the replay's FilterArns", async () => {
  const scene = await start()
  const [chosen] = [await scene.rule('chosen'), await scene.rule('other')]
  const id = await scene.send()
  const original = await scene.explain(id)
  expect(original.summary).toBe(`Event ${id} was delivered to chosen, other; was archived in shop.`)
  expect((await scene.outcome(id, 'Events-Archive-shop')).reason).toMatch(/^Archived in shop at /)

  await scene.replay('again', [chosen])
  const [, copy] = await scene.rows('events', { bus: 'shop', contains: id })
  const replayed = await scene.explain(copy.eventId)
  expect(replayed.notes).toEqual([`The replay again took it from an archive, where it is event ${id}.`])
  expect(replayed.subscribers).toMatchObject([
    {
      name: 'chosen',
      verdict: 'delivered',
      timeline: expect.arrayContaining([expect.objectContaining({ text: 'Put on shop by the replay again.' })]),
    },
    { name: 'other', absence: 'not-in-replay', reason: expect.stringContaining('FilterArns name only chosen') },
  ])
})

test("a schedule's event is explained for its own rule alone", async () => {
  const scene = await startRules()
  await scene.rule('tick', ['hook'], {
    EventBusName: 'default',
    EventPattern: undefined,
    ScheduleExpression: 'rate(1 minute)',
  })
  await scene.rule('all', ['hook'], { EventBusName: 'default', EventPattern: '{"source":["aws.events"]}' })
  await scene.clock.advance(MINUTE)
  const [{ eventId }] = await scene.rows('events', { bus: 'default' })
  const { subscribers } = await scene.explain(eventId)
  expect(subscribers).toMatchObject([{ name: 'tick', verdict: 'delivered' }])
  expect(subscribers[0].timeline[0].text).toBe('The schedule of tick fired.')
  expect(await scene.outcome(eventId, 'all')).toMatchObject({ absence: 'other-schedule' })
})

test('archives and replays are shown, listed and have a history', async () => {
  const scene = await start()
  await scene.send()
  await scene.classic.updateArchive({ ArchiveName: 'shop', RetentionDays: 30 })
  await scene.replay('again')
  await expect(scene.replay('again')).rejects.toThrow('already exists')

  const show = async (resource, kind) => (await scene.inspector.show({ resource, kind })).summary
  expect(await show('shop', 'archive')).toBe('The archive shop is ENABLED on shop, with 1 event.')
  expect(await show('again')).toBe('The replay again is COMPLETED, with 1 event put on the bus.')
  const [, update] = await scene.rows('history', { resource: scene.ArchiveArn })
  expect(update.changes).toEqual([{ path: 'RetentionDays', to: 30 }])
  expect((await scene.rows('history', { resource: 'again' })).map(({ summary }) => summary)).toEqual([
    'tester started replay again.',
    'The server began to publish the events of replay again.',
    'The server completed replay again.',
    'tester called StartReplay for replay again and was refused: ResourceAlreadyExists.',
  ])
  expect((await scene.rows('resources')).filter(({ kind }) => kind === 'archive' || kind === 'replay')).toMatchObject([
    { name: 'shop', events: 1, retentionDays: 30 },
    { name: 'again', events: 1, state: 'COMPLETED' },
  ])
})

test('an event that has aged out of its bus is still found in the archive', async () => {
  const scene = await start({ settings: { classicRetentionDays: 2 } })
  const id = await scene.send()
  await scene.clock.advance(3 * DAY)
  await expect(scene.explain(id)).rejects.toThrow('It is still in the archive shop')
  const [found, { searched }] = await scene.rows('events', { bus: scene.ArchiveArn, contains: id })
  expect(found.eventId).toBe(id)
  expect(searched.summary).toContain('1 event archived in shop')
})

test('explain says which archives hold an event now, and that the dead letter of a kept event was written', async () => {
  const scene = await start({ settings: { classicRetentionDays: 2, routes: { 'arn:aws:sqs:*': () => undefined } } })
  const [Arn, EventBusName] = ['arn:aws:sqs:us-east-1:000000000000:queue', 'shop']
  await scene.classic.createArchive({ ArchiveName: 'brief', EventSourceArn: `${EVENTS}:event-bus/shop` })
  await scene.classic.putRule({ Name: 'broken', EventBusName, EventPattern: '{"version":["0"]}' })
  const InputTransformer = { InputPathsMap: { all: '$' }, InputTemplate: '{"quoted":"<all>"}' }
  const Targets = [{ Id: 'queue', Arn, InputTransformer, DeadLetterConfig: { Arn } }]
  await scene.classic.putTargets({ Rule: 'broken', EventBusName, Targets })
  const id = await scene.send()
  await scene.classic.deleteArchive({ ArchiveName: 'brief' })
  expect((await scene.explain(id)).notes).toEqual([expect.stringContaining('no longer in the archive brief')])

  await scene.clock.advance(10 * DAY)
  expect((await scene.explain(id)).notes).toContain('It is still in the archive shop.')
  expect((await scene.outcome(id, 'broken')).reason).toContain(`Its dead letter was written to ${Arn}.`)
})
