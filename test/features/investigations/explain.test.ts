import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import {
  DAY,
  dataFilter,
  held,
  HOUR,
  jsonata,
  MINUTE,
  numbers,
  rawEntry,
  SECOND,
  startScene,
} from '../../support/scene.js'
import { explanationInWords } from '../../../infrastructure/cli/commands/explain.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createProjections } from '../../../projections/projections.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failures'
const HORIZON = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }

const explain = (scene, { EventId }, more = {}) => scene.inspector.explain({ event: EventId, ...more })
const fate = async (scene, result, subscriber = undefined) =>
  (await explain(scene, result, { subscriber })).subscribers[0]
const attempts = ({ timeline }) => timeline.filter(({ type }) => type === 'attempt')
const types = ({ timeline }) => timeline.map(({ type }) => type)
const iso = (timeMs) => new Date(timeMs).toISOString()
const words = (answer, options = {}) =>
  explanationInWords(answer, options).map((line) =>
    [line]
      .flat()
      .map((part) => part.text ?? part)
      .join(''),
  )

test('one timeline joins the publish, the match, changes, attempts and the end', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ RetryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 86400 } })
  scene.answer = () => ({ status: 503, body: Buffer.from('key open-sesame is busy') })
  const [result] = await scene.publish('{"id": 9007199254740993}')
  const retrying = await fate(scene, result)
  expect(retrying).toMatchObject({
    verdict: 'retrying',
    waits: [{ for: 'retry', until: attempts(retrying)[0].retryAt }],
  })

  await subscriber.update({ RetryPolicy: { MaxRetryAttempts: 1 }, OnFailureConfiguration: { Arn: QUEUE } })
  await scene.clock.advance(MINUTE)
  await subscriber.update({ Description: 'too late to matter' })
  const answer = await explain(scene, result)
  const [ended] = answer.subscribers
  expect(types(ended).join(' ')).toBe(
    'published matched attempt changed wait attempt ended dead-letter dead-letter dead-letter',
  )
  expect(ended.verdict).toBe('dead-lettered')
  expect(ended.reason).toContain('after 2 attempts, because its retries ran out (MaxRetryAttempts 1)')
  expect(ended.timeline[3].text).toMatch(/by tester.*86400 → 300, not mentioned/)
  expect(ended.timeline[6]).toMatchObject({ exhausted: 'MaximumRetryAttempts', queueArn: QUEUE })
  expect(attempts(ended)[1]).toMatchObject({
    status: 503,
    response: 'key *** is busy',
    request: { url: 'https://partner.test/hook', headers: expect.arrayContaining([['x-key', '***']]), body: 0 },
  })
  expect(answer.bodies).toEqual([{ text: '{"id": 9007199254740993}' }])
  expect(words(answer, { ledger: "ana's" })).toContain(`  ledgerbus history orders/subscriber-1 --ledger 'ana'\\''s'`)
  expect(words(answer)).toContain(`  ${ended.timeline[6].time}  Dead-lettered.`)
  expect(words(answer)).toContain(`  ledgerbus redrive orders/subscriber-1 --id ${result.EventId}`)
})

test('a body is made again as it was sent, with secrets masked', async () => {
  const scene = await startScene()
  const BodyParameters = [{ Key: 'token', Value: 'hush-hush', IsValueSecret: true }]
  await scene.classic.updateConnection({
    Name: 'partner',
    AuthorizationType: 'API_KEY',
    AuthParameters: {
      ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'new-key' },
      InvocationHttpParameters: { BodyParameters },
    },
  })
  const target = await scene.destination('lookup', '/lookup')
  await scene.classic.updateApiDestination({ Name: 'lookup', HttpMethod: 'GET' })
  const members = [
    {},
    { Transformer: { Type: 'WITH_METADATA' } },
    { Transformer: jsonata('{"u": $uuid()}') },
    { target },
  ]
  const [result] = await scene.publish({ n: 1 })
  for (const [index, each] of members.entries()) {
    await scene.subscribe({ Name: `s${index}`, ...HORIZON, ...each })
    await scene.settle()
    const { subscribers, bodies } = await explain(scene, result, { subscriber: `s${index}` })
    expect(bodies[attempts(subscribers[0])[0].request.body]?.text ?? '').toBe(
      scene.bodies()[index].replace('hush-hush', '***'),
    )
  }
  expect(scene.bodies().map((body) => body.includes('hush-hush'))).toEqual([true, true, true, false])
})

test('an attempt names the transformer that its filter version pinned, and a redrive the current one', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({
    State: 'STOPPED',
    Transformer: jsonata('$error("no")'),
    RetryPolicy: { MaxRetryAttempts: 0 },
  })
  const [result] = await scene.publish({ n: 1 })
  await subscriber.update({
    State: 'RUNNING',
    FilterConfiguration: dataFilter({ n: [2] }),
    Transformer: { Type: 'RAW' },
  })
  await scene.settle()
  expect((await fate(scene, result)).reason).toContain('the target was not called (INPUT_TRANSFORMATION_FAILURE)')
  await scene.inspector.redrive({ subscriber: 'subscriber-1', ignoreFilter: true })
  await scene.settle()
  const delivered = await fate(scene, result)
  expect(delivered).toMatchObject({ verdict: 'delivered', filterVersion: 1 })
  expect(words(await explain(scene, result))).toContainEqual(expect.stringContaining('Z  Dropped after 1 attempt'))
  const [first, second] = attempts(delivered)
  expect(first.request).toBeUndefined()
  expect(first.transformer).toMatchObject({
    type: 'JSONATA',
    filterVersion: 1,
    reason: expect.stringContaining('version 2 (RAW)'),
  })
  expect(second).toMatchObject({ deliveryType: 'REPLAY', transformer: { type: 'RAW', filterVersion: 2 } })
})

test('a miss names the version then in force, even while a newer one propagates', async () => {
  const scene = await startScene({ settings: { propagationDelayMs: MINUTE } })
  const subscriber = await scene.subscribe({ FilterConfiguration: dataFilter({ n: ['5'], kind: ['a'] }) })
  await subscriber.update({ FilterConfiguration: dataFilter({ n: [5] }) })
  const [result] = await scene.publish({ n: 5, kind: 'a' })
  await scene.clock.advance(HOUR)
  expect(await fate(scene, result)).toMatchObject({
    verdict: 'filtered-out',
    filterVersion: 1,
    reason: expect.stringMatching(/version 1 .* n is 5, and the pattern wants \["5"\].*yet to propagate/),
    miss: {
      filters: [
        {
          scope: 'DATA',
          conditions: [{ path: ['n'], matchers: ['"5"'], found: ['5'], hint: { cause: 'value-type' } }],
        },
      ],
      latest: { filterVersion: 2, matches: true },
    },
  })
})

test('a miss is still derived once retention has dropped the record of what applied', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  await subscriber.update({ FilterConfiguration: dataFilter({ n: [2] }) })
  const [old] = await scene.publish({ n: 2 })
  await scene.clock.advance(3 * DAY)
  const [result] = await scene.publish({ n: 1 })
  await subscriber.update({ FilterConfiguration: {} })
  await scene.restart()
  await scene.settle()
  expect(await scene.eventsOf('SubscriberRevisionApplied')).toHaveLength(1)
  expect(await fate(scene, result)).toMatchObject({ verdict: 'filtered-out', filterVersion: 2 })
  await expect(explain(scene, old)).rejects.toThrow('aged out')
})

test('it says why a subscriber was not subscribed', async () => {
  const scene = await startScene()
  await scene.v2.deleteSubscriber(await scene.subscribe({ Name: 'gone' }))
  const atMs = scene.clock.nowMs() + MINUTE
  await scene.clock.advance(MINUTE)
  const [result] = await scene.publish(1)
  await scene.clock.advance(HOUR)
  const replay = (point) => ({ ...HORIZON, PointInTimeConfiguration: point })
  await scene.subscribe({ Name: 'late' })
  await scene.subscribe({ Name: 'from', ...replay({ PointType: 'TIMESTAMP', StartingPoint: new Date(atMs + SECOND) }) })
  await scene.subscribe({ Name: 'to', ...replay({ PointType: 'HORIZON', EndPoint: new Date(atMs - SECOND) }) })
  const brief = await scene.subscribe({ Name: 'brief', State: 'STOPPED', ...HORIZON })
  await scene.settle()
  expect(await fate(scene, result, 'brief')).toMatchObject({
    verdict: 'waiting',
    waits: [{ for: 'resume' }, { for: 'replay' }],
  })
  await scene.v2.deleteSubscriber(brief)
  const { EventBusArn } = await scene.v2.createEventBus({ Name: 'other' })
  await scene.subscribe({ Name: 'stranger', EventBusArn })
  await scene.clock.advance(DAY - HOUR + SECOND)
  await scene.subscribe({ Name: 'slow', ...HORIZON })
  await scene.settle()
  const { subscribers } = await explain(scene, result)
  expect(Object.fromEntries(subscribers.map(({ name, absence }) => [name, absence]))).toEqual({
    gone: 'deleted',
    late: 'created-later',
    from: 'before-replay',
    to: 'after-replay',
    brief: 'replay-cut-short',
    slow: 'aged-out',
  })
  expect(await fate(scene, result, 'stranger')).toMatchObject({ verdict: 'not-subscribed', absence: 'another-bus' })
})

test('it answers for a deleted subscriber, whoever has its name now', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'billing', State: 'STOPPED' })
  const [result] = await scene.publish(1)
  await scene.v2.deleteSubscriber(subscriber)
  await scene.subscribe({ Name: 'billing' })
  await scene.settle()
  expect((await explain(scene, result, { subscriber: 'billing' })).subscribers).toMatchObject([
    { arn: subscriber.SubscriberArn, verdict: 'abandoned', reason: expect.stringContaining('deleted by tester') },
  ])
  await expect(fate(scene, result, 'biling')).rejects.toThrow('Did you mean orders/billing?')
})

test('a stopped subscriber says who stopped it, then that a resume has yet to propagate, then who skipped', async () => {
  const scene = await startScene({ settings: { propagationDelayMs: MINUTE } })
  const subscriber = await scene.subscribe()
  const since = iso(scene.clock.nowMs())
  await subscriber.update({ State: 'STOPPED' })
  await scene.clock.advance(HOUR)
  await subscriber.update({ Description: 'still stopped' })
  await scene.clock.advance(HOUR)
  const [result] = await scene.publish(1)
  expect(await fate(scene, result)).toMatchObject({
    verdict: 'waiting',
    waits: [{ for: 'resume', since, caller: { keyLabel: 'tester' } }],
  })
  await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  expect((await fate(scene, result)).waits).toMatchObject([{ for: 'propagation' }])
  await scene.clock.advance(HOUR)
  expect(await fate(scene, result)).toMatchObject({
    verdict: 'skipped',
    reason: expect.stringContaining('at LATEST by tester'),
  })
})

test('it names the event at the head of the group, and the connection that fails it', async () => {
  const scene = await startScene()
  await scene.subscribe({ Type: 'FIFO' })
  await scene.classic.deauthorizeConnection({ Name: 'partner' })
  const [head, , third] = await scene.publish(...numbers(3).map((n) => rawEntry(n, { EventGroupId: 'g' })))
  const [connection, retry] = (await fate(scene, head)).waits
  expect(connection).toMatchObject({
    for: 'connection',
    text: expect.stringContaining('partner was deauthorized by tester'),
  })
  expect((await fate(scene, head)).reason.match(/erased the authorization parameters/g)).toHaveLength(1)
  expect((await fate(scene, third)).waits).toMatchObject([
    { for: 'group', eventId: head.EventId, until: retry.until },
    connection,
  ])
  await scene.classic.deleteApiDestination({ Name: 'hook' })
  const orphaned = await fate(scene, head)
  expect(orphaned.waits[0].for).toBe('destination')
  expect(orphaned.timeline.at(-1).text).toBe('API destination hook was deleted by tester.')
})

test('a wait for the rate limit says about how long', async () => {
  const scene = await startScene({ rate: 2 })
  await scene.subscribe()
  const results = await scene.publish(...numbers(21))
  const [wait] = (await fate(scene, results[20])).waits
  await scene.clock.advance(MINUTE)
  expect(wait.for).toBe('rate-limit')
  expect(Math.abs(Date.parse(wait.until) - scene.requests[20].atMs)).toBeLessThanOrEqual(SECOND)
})

test('the estimate allows for the subscribers that take turns at the destination', async () => {
  const scene = await startScene({ rate: 1 })
  await scene.subscribe()
  await scene.subscribe()
  await scene.subscribe({ FilterConfiguration: dataFilter({ n: [0, 1] }) })
  await scene.subscribe({ State: 'STOPPED' })
  await scene.subscribe({ target: await scene.destination('elsewhere', '/elsewhere') })
  const last = (await scene.publish(...numbers(10).map((n) => ({ n })))).at(-1)
  const names = ['subscriber-1', 'subscriber-2']
  const waits = await Promise.all(names.map(async (name) => (await fate(scene, last, name)).waits[0]))
  await scene.clock.advance(MINUTE)
  for (const [index, { text, until }] of waits.entries()) {
    const [, latest] = /2 other subscribers .* and (\S+)\.$/.exec(text)
    const sentMs = Date.parse(attempts(await fate(scene, last, names[index]))[0].time)
    expect(sentMs).toBeGreaterThanOrEqual(Date.parse(until))
    expect(sentMs).toBeLessThanOrEqual(Date.parse(latest))
    expect(Date.parse(latest) - Date.parse(until)).toBeLessThanOrEqual(3 * SECOND)
  }
})

test('it waits for the matcher, for a stopped server, and for the record of its end', async () => {
  const scene = await startScene()
  await scene.subscribe({ State: 'STOPPED' })
  const [result] = await scene.publish(1)
  await scene.restart()
  const recorded = await scene.recorded()
  const waitsAfter = async (type, laterMs = 0) => {
    const projections = createProjections(createMemoryTables())
    recorded.slice(0, recorded.findIndex(({ event }) => event.type === type) + 1).forEach(projections.apply)
    const nowMs = () => scene.clock.nowMs() + laterMs
    const inspector = createInspector({ ledger: scene.ledger, projections: () => projections, nowMs })
    return (await fate({ inspector }, result)).waits
  }
  expect(await waitsAfter('BusEventsPublished')).toMatchObject([{ for: 'matching' }])
  expect(await waitsAfter('ServerStopped')).toMatchObject([{ for: 'server' }, { for: 'resume' }])
  expect(await waitsAfter('BusEventsMatched', 2 * DAY)).toEqual([
    { for: 'end', text: 'It is about to be recorded as expired.' },
  ])
})

test('an id that is given for the wrong bus is placed on the right one', async () => {
  const scene = await startScene()
  const [result] = await scene.publish(1)
  const { EventBusArn } = await scene.v2.createEventBus({ Name: 'other' })
  await scene.subscribe({ Name: 'stranger', EventBusArn })
  const where = `That bus is ${scene.EventBusArn}`
  await expect(explain(scene, result, { bus: 'other' })).rejects.toThrow(where)
  await expect(scene.inspector.redrive({ subscriber: 'stranger', ids: [result.EventId] })).rejects.toThrow(where)
  await expect(collect(scene.inspector.events({ bus: 'other', after: result.EventId }))).rejects.toThrow(where)
})

test('only a delivery that could be sent when the server crashed may have been', async () => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'running' })
  await scene.subscribe({ Name: 'stopped', State: 'STOPPED' })
  const [before] = await scene.publish(1)
  const { answer, release } = held()
  scene.answer = () => answer
  const [during] = await scene.put(2)
  await scene.requested(2)
  expect((await fate(scene, during, 'running')).waits).toMatchObject([{ for: 'turn' }])
  await scene.runtime.context.transact('server', { cause: 'server' }, () =>
    E.right([{ type: 'ServerStarted', after: 'crash' }]),
  )
  release(200)
  await scene.settle()
  expect(await fate(scene, during, 'running')).toMatchObject({ verdict: 'delivered', maybeSentUnrecorded: true })
  expect(await fate(scene, during, 'stopped')).not.toHaveProperty('maybeSentUnrecorded')
  expect(types(await fate(scene, before, 'running'))).not.toContain('crashed')
})

test('it shows the event as the bus sees it, with the duplicates suppressed in its favour', async () => {
  const scene = await startScene()
  await scene.subscribe({ Transformer: { Type: 'WITH_METADATA' } })
  const entry = (n, DeduplicationId) => rawEntry(n, { DeduplicationId }, { tenant: 'a' })
  await scene.publish(entry(1, 'same'), entry(2, 'other'))
  const [duplicate] = await scene.publish(entry(3, 'same'), entry(4, 'other'), entry(5, 'same'))
  const { event, notes } = await explain(scene, duplicate)
  const { Metadata, SystemMetadata } = JSON.parse(scene.bodies()[0])
  expect(event).toMatchObject({
    data: { text: '1' },
    metadata: Metadata,
    systemMetadata: SystemMetadata,
    duplicates: [{ count: 2 }],
  })
  expect(notes).toEqual([expect.stringContaining('2 duplicates with the same DeduplicationId, same,')])
})

test('a sequence number that two buses have needs the bus or the subscriber', async () => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'billing' })
  const [{ EventId, SequenceNumber: event }] = await scene.publish(1)
  const { EventBusArn } = await scene.v2.createEventBus({ Name: 'other' })
  await scene.v2.putRawEvents({ EventBusArn, Entries: [rawEntry(2)] })
  await expect(scene.inspector.explain({ event })).rejects.toThrow('More than one bus')
  expect((await scene.inspector.explain({ event, subscriber: 'billing' })).event.id).toBe(EventId)
  expect((await scene.inspector.explain({ event, bus: 'other' })).summary).toContain('never had a subscriber')
})

test('for what runs on AWS it claims only what the described filters make of the event', async () => {
  const scene = await startScene()
  await scene.subscribe()
  const [created] = await scene.eventsOf('SubscriberCreated')
  const append = (stream, ...events) =>
    scene.runtime.context.transact(stream, { cause: 'import' }, () => E.right(events))
  const arn = (kind, name) => `arn:aws:events:eu-west-1:111122223333:${kind}/${name}/${name}`
  const busArn = arn('event-busv2', 'live')
  const seen = { ingestedMs: 5000, systemMetadata: { 'aws:SequenceNumber': '77' } }
  const entries = [{ id: 'from-aws', contentType: 'application/json', seen }]
  await append(
    'captured-live',
    { type: 'BusObserved', arn: busArn },
    { type: 'BusEventsCaptured', account: '111122223333', entries, payloads: [Buffer.from('{"n":1}')] },
  )
  for (const [name, n, createdMs, modifiedMs] of [
    ['yes', 1, 1000, 2000],
    ['no', 2, 1000, 9000],
    ['late', 1, 6000, 6000],
  ]) {
    const described = {
      ...created,
      id: name,
      name,
      arn: arn('subscriber', name),
      busId: 'live',
      busArn,
      filters: dataFilter({ n: [n] }).Filters,
    }
    await append(`observed-${name}`, { type: 'SubscriberObserved', described, revoked: false, createdMs, modifiedMs })
  }
  expect(await scene.inspector.explain({ event: 'from-aws' })).toMatchObject({
    summary: expect.stringMatching(/matches the described filters of .*; does not match the described filters of/),
    event: { imported: true, sequenceNumber: '77', time: iso(5000) },
    subscribers: [
      { name: 'yes', verdict: 'matched', reason: expect.stringMatching(/delivered was not seen\.$/) },
      { name: 'no', verdict: 'filtered-out', reason: expect.stringContaining('may have been different') },
      { name: 'late', verdict: 'not-subscribed' },
    ],
  })
})

test('in words, many subscribers and many attempts do not drown the one that failed', async () => {
  const scene = await startScene()
  for (const n of numbers(30)) await scene.subscribe({ FilterConfiguration: dataFilter({ n: [n] }) })
  await scene.subscribe({ Name: 'typo', FilterConfiguration: dataFilter({ n: ['-1'] }) })
  await scene.subscribe({ Name: 'billing', RetryPolicy: { MaxRetryAttempts: 19, MaxEventAgeInSeconds: 86400 } })
  scene.answer = () => 500
  const [result] = await scene.publish({ n: -1 })
  await scene.clock.advance(5 * HOUR)
  const answer = await explain(scene, result)
  const lines = words(answer)
  expect(lines[0]).toBe(`Event ${result.EventId} was dropped for billing; was filtered out by 31 subscribers.`)
  expect(lines).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^ {2}… 14 more attempts, and waits of .* \(retry\)$/),
      '… and 26 more filtered-out',
    ]),
  )
  expect(lines.find((line) => line.includes('filtered-out'))).toMatch(/^typo .*Types count/)
  expect(lines.filter((line) => line.includes('> POST'))).toHaveLength(1)
  expect(words(answer, { all: true }).filter((line) => /Attempt \d+ took|filtered-out$/.test(line))).toHaveLength(51)
})

test('it tells a revoke from an expiry, and says when a copy of the ledger holds a delivery back', async () => {
  const scene = await startScene()
  const append = (stream, type) => scene.runtime.context.transact(stream, { cause: 'test' }, () => E.right([{ type }]))
  await append(`subscriber-${(await scene.subscribe({ Name: 'revoked' })).id}`, 'SubscriberRevoked')
  await scene.subscribe({ Name: 'stopped', State: 'STOPPED' })
  await scene.clock.advance(10 * MINUTE)
  const [first] = await scene.publish(1)
  await scene.clock.advance(DAY + 5 * MINUTE)
  expect((await explain(scene, first)).subscribers).toMatchObject([{ verdict: 'expired' }, { absence: 'revoked' }])
  const [second] = await scene.publish(2)
  await append('custody', 'LedgerImported')
  expect((await fate(scene, second)).waits).toMatchObject([{ for: 'release' }, { for: 'resume' }])
})
