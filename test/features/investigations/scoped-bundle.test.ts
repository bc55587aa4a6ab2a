import { createHash } from 'node:crypto'
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { exportLedger, importInto, inspectLedger } from '../../../infrastructure/index.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { DAY, dataFilter, MINUTE, rawEntry, ROLE } from '../../support/scene.js'
import { runSql, temporaryFolder } from '../../support/sqlite-fixtures.js'
import { startTestBus } from '../../support/test-bus.js'
import { arnOf, batching, FAILURES, FUNCTION, QUEUE, startRouted } from '../delivery/routed.js'
import { startPipeScene } from '../pipes/pipe-scene.js'

/** Everything that belongs to someone else has this in it. */
const OTHERS = /foreign/i

const newPath = () => join(temporaryFolder(), 'new')

const inspect = async (folder) => {
  const inspector = await inspectLedger(folder)
  onTestFinished(inspector.close)
  return inspector
}

const folderOf = async (ledger) => {
  const folder = newPath()
  const { digest } = await importInto(folder, [(await writeBundle(ledger, newPath())).file])
  return { folder, digest }
}

const linesOf = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

/** Exports and imports a scope, and checks that it leaks no marker and verifies against the whole ledger's digest. */
const prove = async ({ folder, digest }, scope) => {
  const exported = await exportLedger(folder, newPath(), scope)
  const text = readFileSync(exported.file, 'utf8')
  const binary = linesOf(text).flatMap(({ payloads = [] }) => payloads.map(({ base64 = '' }) => atob(base64)))
  expect(text + binary.join()).not.toMatch(OTHERS)
  const copy = newPath()
  await importInto(copy, [exported.file])
  const auditor = await inspect(copy)
  const verification = await auditor.verify({ digest })
  expect(verification).toMatchObject({ ok: true, againstDigest: true, digest })
  return { text, copy, auditor, verification }
}

const storyOf = async (inspector, event, subscriber?) =>
  (await inspector.explain({ event, subscriber })).subscribers.map(({ name, verdict, timeline }) => ({
    name,
    verdict,
    steps: timeline.map(({ type, time, status }) => [type, time, status]),
  }))

const eventIdsIn = async (inspector, bus = 'orders') =>
  (await collect(inspector.events({ bus }))).flatMap(({ eventId }) => eventId ?? [])

/** Two customers share a bus, and its publishes. The target echoes what it is sent, and fails each event once. */
const twoCustomers = async (owner = 'subscriber') => {
  const scene = await startRouted({ owner })
  const failed = new Set()
  scene.answer = ({ path, body }) => ({
    status: failed.size < failed.add(path + body).size ? 503 : 200,
    body: Buffer.from(`${path} got ${body}`),
  })
  const target = await scene.destination('foreign-hook', '/foreign-path')
  const OnFailureConfiguration = { Arn: arnOf('sqs', 'foreign-failures') }
  await scene.subscribe({
    Name: 'foreign-co',
    target,
    OnFailureConfiguration,
    FilterConfiguration: dataFilter({ to: ['foreign'] }),
  })
  const acme = await scene.subscribe({ Name: 'acme', FilterConfiguration: dataFilter({ to: ['acme'] }) })
  const foreign = rawEntry({ to: 'foreign' }, {}, { note: 'foreign-metadata' })
  const publish = async (...events) => {
    const results = await scene.publish(...events)
    await scene.clock.advance(MINUTE)
    return results.map(({ EventId }) => EventId)
  }
  await publish(foreign)
  const [, first, second] = await publish(foreign, { to: 'acme', n: 'first' }, { to: 'acme', n: 'second' })
  await publish(foreign)
  const since = new Date(scene.clock.nowMs()).toISOString()
  const [third] = await publish({ to: 'acme', n: 'third' }, foreign)
  await publish(foreign)
  return { scene, acme, publish, first, second, third, since, ...(await folderOf(scene.ledger)) }
}

describe.each(['subscriber', 'rule'])('with a %s for each customer', (owner) => {
  test("an event's bundle tells its story as the ledger does, and says what it does not prove", async () => {
    const ledger = await twoCustomers(owner)
    const { text, auditor, verification } = await prove(ledger, { event: ledger.second })
    expect(text).not.toMatch(/first|third/)
    expect(text).toMatch(/hook got .*second/)
    const story = await storyOf(auditor, ledger.second)
    expect(story).toMatchObject([{ name: 'acme', verdict: 'delivered' }])
    expect(story).toEqual(await storyOf(await inspect(ledger.folder), ledger.second, 'acme'))
    expect(await eventIdsIn(auditor)).toEqual([ledger.second])
    expect(verification.unchecked).toContainEqual(
      expect.stringMatching(/not proved that none of them concerns this event/),
    )
    expect(verification.unchecked).not.toContainEqual(expect.stringMatching(/no proof/))
  })

  test("a subscriber's bundle has the events that it was given in the period", async () => {
    const ledger = await twoCustomers(owner)
    const { first, second, third, since } = ledger
    const { auditor } = await prove(ledger, { subscriber: 'acme' })
    expect(await eventIdsIn(auditor)).toEqual([first, second, third])
    expect(await storyOf(auditor, third)).toEqual(await storyOf(await inspect(ledger.folder), third, 'acme'))
    const later = await prove(ledger, { subscriber: 'acme', since })
    expect(await eventIdsIn(later.auditor)).toEqual([third])
    expect(later.text).not.toMatch(/first|second/)
  })
})

test('an altered bundle is not imported, and an altered copy or another digest fails verification', async () => {
  const ledger = await twoCustomers()
  const { text, copy, auditor } = await prove(ledger, { event: ledger.first })
  const importOf = (lines) => {
    const file = newPath()
    writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
    return importInto(newPath(), [file])
  }
  /** Anyone can compute the hash of the lines again, so only the digest stands against a deliberate change. */
  const resealed = (lines) => {
    const linesHash = createHash('sha256')
    for (const line of lines.slice(0, -1)) linesHash.update(`${JSON.stringify(line)}\n`)
    return [...lines.slice(0, -1), { end: { ...lines.at(-1).end, linesHash: linesHash.digest('hex') } }]
  }
  const lines = linesOf(text)
  const without = (isGone) => resealed(lines.toSpliced(lines.findLastIndex(isGone), 1))
  await expect(importOf(resealed(lines))).resolves.toMatchObject({ isScoped: true })
  await expect(importOf(resealed(linesOf(text.replace('first', 'forst'))))).rejects.toThrow('does not match its hash')
  await expect(importOf(without(({ type }) => type === 'DeliveryAttemptsFailed'))).rejects.toThrow('is due')
  for (const member of ['withheld', 'others'])
    await expect(importOf(without((line) => member in line))).rejects.toThrow('do not lead to the digest')
  await expect(importOf(linesOf(text.replace('"places":[1]', '"places":[2]')))).rejects.toThrow(
    'not those that were exported',
  )
  await expect(importOf(lines.slice(0, -1))).rejects.toThrow('cut off')
  const [header, ...rest] = lines
  for (const change of [{ eventId: 'another' }, { subscriptionIds: [] }, { eventId: undefined, untilMs: 1 }]) {
    const forged = resealed([{ ...header, scope: { ...header.scope, ...change } }, ...rest])
    await expect(importOf(forged)).rejects.toThrow('is not in the scope')
  }
  const at = lines.findIndex(({ type }) => type === 'DeliveryAttemptsFailed')
  const [subscriberId] = header.scope.subscriptionIds
  const event = { type: 'SubscriberRevisionApplied', subscriberId, revision: 0, fromSequence: 0, state: 'stopped' }
  const unproved = { stream: lines[at].stream, revision: lines[at].revision, timeMs: 1, cause: 'delivery', event }
  await expect(importOf(resealed(lines.toSpliced(at, 0, { unproved })))).rejects.toThrow('without a proof')

  await ledger.publish({ to: 'acme' })
  const { digest } = await folderOf(ledger.scene.ledger)
  expect(await auditor.verify({ digest })).toMatchObject({ ok: false, firstBad: { law: 'digest-still-holds' } })
  runSql(join(copy, 'ledger.db'), "DELETE FROM records WHERE type = 'DeliveryAttemptsSucceeded'")
  expect(await auditor.verify({})).toMatchObject({ ok: false, firstBad: { law: 'hashes-chain' } })
})

test('a bundle can be made for an earlier digest', async () => {
  const { scene, publish, digest, first, second, third } = await twoCustomers()
  await scene.subscribe({ Name: 'foreign-latecomer' })
  const [late] = await publish({ to: 'acme' })
  const { folder } = await folderOf(scene.ledger)
  const { auditor } = await prove({ folder, digest }, { subscriber: 'acme', digest })
  expect(await eventIdsIn(auditor)).toEqual([first, second, third])
  await expect(exportLedger(folder, newPath(), { event: late, digest })).rejects.toThrow('The digest is older')
})

test('a server shows the copy, and never changes, releases or exports it', async () => {
  const ledger = await twoCustomers()
  const { copy, auditor } = await prove(ledger, { event: ledger.first })
  const opened = await openLedger(copy)
  onTestFinished(() => closeLedger(opened))
  const bus = await startTestBus(opened)
  expect(await storyOf(bus.inspector, ledger.first)).toMatchObject([{ verdict: 'delivered' }])
  expect(JSON.stringify([await bus.inspector.overview({}), await bus.inspector.show({ resource: 'acme' })])).toContain(
    'acme',
  )
  const request = { EventBusArn: ledger.scene.EventBusArn, Entries: [rawEntry({})] }
  await expect(bus.v2.putRawEvents(request)).rejects.toThrow('can only be read')
  await bus.close()
  expect(await auditor.verify({ digest: ledger.digest })).toMatchObject({ ok: true })
  await expect(startTestBus({ ...opened, settings: { releaseImported: true } })).rejects.toThrow('never be released')
  await expect(exportLedger(copy, newPath())).rejects.toThrow('is not whole')
})

test("a batch's answer, and the dead letter that quotes it, are shown only with all of its events", async () => {
  const scene = await startRouted()
  scene.reply = ({ eventIds, payloads }) => ({
    failed: eventIds.map((eventId) => ({ eventId, reason: `No room for ${payloads}` })),
  })
  const policy = { RetryPolicy: { MaxRetryAttempts: 0 }, OnFailureConfiguration: { Arn: FAILURES } }
  await scene.to(QUEUE, { Name: 'acme', ...batching(2), ...policy })
  const [{ EventId }] = await scene.publish('"mine"', '"foreign"')
  await scene.clock.advance(MINUTE)
  const ledger = await folderOf(scene.ledger)
  expect(await storyOf((await prove(ledger, { event: EventId })).auditor, EventId)).toMatchObject([
    { verdict: 'dead-lettered' },
  ])
  const { file } = await exportLedger(ledger.folder, newPath(), { subscriber: 'acme' })
  expect(readFileSync(file, 'utf8')).toMatch(/No room for .*mine.*foreign/)
})

test("a target's bundle hides the rule's other targets and an earlier rule of its name", async () => {
  const scene = await startRouted({ owner: 'rule' })
  const [rule, EventBusName] = [{ Name: 'shared', EventBusName: 'orders' }, 'orders']
  const putTargets = (...Targets) => scene.classic.putTargets({ Rule: 'shared', EventBusName, Targets })
  await scene.classic.putRule({ ...rule, EventPattern: '{"source":["foreign"]}' })
  await scene.classic.deleteRule(rule)
  await scene.classic.putRule({ ...rule, EventPattern: '{"source":["shop"]}' })
  await putTargets({ Id: 'foreign-1', Arn: arnOf('sqs', 'foreign-1') })
  await putTargets({ Id: 'mine', Arn: QUEUE, RoleArn: ROLE }, { Id: 'foreign-2', Arn: arnOf('sqs', 'foreign-2') })
  const [{ EventId }] = await scene.publish({})
  const { auditor, verification } = await prove(await folderOf(scene.ledger), { subscriber: 'orders/shared/mine' })
  expect(await storyOf(auditor, EventId)).toMatchObject([{ name: 'shared', verdict: 'delivered' }])
  expect(verification.unchecked).toContainEqual(expect.stringMatching(/^Given with no proof: 1 setting in rule-/))
})

test('a bundle shows that an event was filtered out, also after retention has dropped earlier records', async () => {
  const { scene, publish, first } = await twoCustomers()
  await scene.clock.advance(4 * DAY)
  const [rejected, given] = await publish({ to: 'nobody' }, { to: 'acme' })
  const ledger = await folderOf(scene.ledger)
  const { auditor, verification } = await prove(ledger, { event: rejected, subscriber: 'acme' })
  expect(await storyOf(auditor, rejected)).toMatchObject([{ name: 'acme', verdict: 'filtered-out' }])
  expect(verification.unchecked).toContainEqual(expect.stringMatching(/^Given with no proof: 1 setting in deliveries-/))
  const period = await prove(ledger, { subscriber: 'acme' })
  expect(await storyOf(period.auditor, given)).toMatchObject([{ verdict: 'delivered' }])
  const alone = await prove(ledger, { event: rejected })
  expect((await alone.auditor.explain({ event: rejected })).summary).toMatch(/no subscriber in this bundle/)
  await expect(exportLedger(ledger.folder, newPath(), { event: first })).rejects.toThrow('aged out')
})

test("a pipe's record is found by its source's id", async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  const [, messageId] = ['foreign', 'mine'].map((text) => queue.send({ text }))
  await create(queue, FUNCTION)
  const store = createMemoryStore()
  for (const record of await bus.records()) await store.append(record.stream, record.revision - 1, [record])
  const { auditor } = await prove(await folderOf(store), { event: messageId })
  expect(await storyOf(auditor, messageId)).toMatchObject([{ name: 'p', verdict: 'delivered' }])
})

test("of release 0.1.0's ledger, an old event is refused and a new one is proved", async () => {
  const folder = temporaryFolder()
  cpSync(join(import.meta.dirname, '../../e2e/stored/fixtures/0.1.0/folder'), folder, { recursive: true })
  const old = await inspect(folder)
  const [event] = (await collect(old.events({ bus: 'orders', since: '2026-12-01' }))).flatMap(
    ({ eventId }) => eventId ?? [],
  )
  const file = newPath()
  await expect(exportLedger(folder, file, { event })).rejects.toThrow('Release 0.1.0 wrote it')
  expect(existsSync(file)).toBe(false)

  const opened = await openLedger(folder)
  const scene = await startTestBus({
    ...opened,
    settings: { routes: { '*': () => undefined } },
    transport: { exchange: async () => ({ kind: 'response', status: 200, headers: {}, body: new Uint8Array() }) },
  })
  const EventBusArn = (await old.explain({ event })).event.busArn
  await scene.v2.createSubscriber({
    Name: 'acme',
    EventBusArn,
    InvokeConfiguration: { TargetArn: QUEUE, RoleArn: ROLE },
  })
  await scene.clock.advance(MINUTE)
  const [{ EventId }] = (await scene.v2.putRawEvents({ EventBusArn, Entries: [rawEntry({}), rawEntry('"foreign"')] }))
    .Entries
  await scene.clock.advance(MINUTE)
  await scene.close()
  const ledger = await folderOf(opened.ledger).finally(() => closeLedger(opened))
  const { auditor, verification } = await prove(ledger, { event: EventId, subscriber: 'acme' })
  expect(await storyOf(auditor, EventId)).toMatchObject([{ name: 'acme', verdict: 'delivered' }])
  expect(verification.unchecked).toContainEqual(expect.stringMatching(/^Given with no proof: .* in bus-/))
})

test.each([
  [{ since: '1h' }, 'only for a bundle of one'],
  [{ event: 'x', since: '1h' }, 'takes no --since'],
  [{ subscriber: 'x', until: 'soon' }, "'soon' is not a time"],
  [{ subscriber: 'nobody' }, 'There has never been'],
  [{ subscriber: 'x', digest: 'lb2.x' }, 'incomplete or mistyped'],
])('the scope %j is refused', async (scope, reason) => {
  const folder = temporaryFolder()
  await closeLedger(await openLedger(folder))
  await expect(exportLedger(folder, newPath(), scope)).rejects.toThrow(reason)
})
