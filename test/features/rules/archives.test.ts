import { describe, expect, onTestFinished, test } from 'vitest'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../domain/support/time.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { startTestBus } from '../../support/test-bus.js'
import { bodyOf, refusalOf } from '../api/classic.js'
import { startCluster } from '../cluster/cluster.js'
import { actingAs, arnOf, QUEUE, RULE_ARN, startRules } from './rule-scene.js'

const BUS = arnOf('events', 'event-bus/default')
const ARCHIVE = arnOf('events', 'archive/kept')
const MANAGED = 'Events-Archive-kept'
const [ArchiveName, ReplayName] = ['kept', 'again']
const NOW = new Date('2027-02-01T00:00:00Z')
const at = (time) => new Date(`2020-05-05T${time}Z`)

const REPLAY = {
  ReplayName,
  EventSourceArn: ARCHIVE,
  Destination: { Arn: BUS },
  EventStartTime: new Date(0),
  EventEndTime: new Date('2030-01-01'),
}

const startArchived = async (members = {}, options = {}) => {
  const scene = await startRules(options)
  const { bus, client } = scene
  const created = await bodyOf(client.createArchive({ ArchiveName, EventSourceArn: BUS, ...members }))
  return {
    ...scene,
    created,
    count: async () => (await client.describeArchive({ ArchiveName })).EventCount,
    stateOf: async (name = ReplayName) => (await client.describeReplay({ ReplayName: name })).State,
    /** How many copies of the text the ledger holds. */
    copiesOf: async (text) =>
      (await bus.records())
        .flatMap(({ body, payloads }) => [body, ...payloads])
        .filter((part) => Buffer.from(part).includes(text)).length,
    /** Runs a replay to its end, and returns the envelopes that it brought to the queue. */
    async replay(changes = {}) {
      const before = bus.attempts.length
      await client.startReplay({ ...REPLAY, ...changes })
      await bus.settle()
      return bus.attempts.slice(before).flatMap(({ targetArn, body }) => (targetArn === QUEUE ? JSON.parse(body) : []))
    },
  }
}

describe('an archive', () => {
  test('is described, listed and updated, and counts events as PutEvents measures them', async () => {
    const { bus, client, created, publish } = await startArchived({ Description: 'Orders', RetentionDays: 30 })
    expect(created).toEqual({ ArchiveArn: ARCHIVE, State: 'ENABLED', CreationTime: NOW })
    await publish('{"é":1}', { Resources: ['abc'] })
    await publish('{}', { Time: at('10:00') })
    const EventPattern = '{"source":["bank"]}'
    expect(await bodyOf(client.updateArchive({ ArchiveName, EventPattern }))).toEqual(created)
    await bus.restart()

    const row = {
      ArchiveName,
      EventSourceArn: BUS,
      State: 'ENABLED',
      RetentionDays: 30,
      EventCount: 2,
      SizeBytes: 10 + 8 + 3 + (10 + 2 + 14),
      CreationTime: NOW,
    }
    const described = { ...row, ArchiveArn: ARCHIVE, Description: 'Orders', EventPattern }
    expect(await bodyOf(client.describeArchive({ ArchiveName }))).toEqual(described)

    const { EventBusArn } = await client.createEventBus({ Name: 'other' })
    await client.createArchive({ ArchiveName: 'another', EventSourceArn: EventBusArn })
    const names = async (request) => (await client.listArchives(request)).Archives.map((each) => each.ArchiveName)
    expect(await bodyOf(client.listArchives({ EventSourceArn: BUS }))).toEqual({ Archives: [row] })
    expect(await names({ NamePrefix: 'a', State: 'ENABLED' })).toEqual(['another'])
    expect(await names({ State: 'DISABLED' })).toEqual([])
    expect(await names({ NextToken: (await client.listArchives({ Limit: 1 })).NextToken })).toEqual(['kept'])
    expect((await actingAs(bus, { region: 'eu-west-1' }).client.listArchives({})).Archives).toEqual([])
  })

  test('has a managed rule, which follows its pattern and goes with it', async () => {
    const { client, publish, count } = await startArchived({ EventPattern: '{ "detail": {"n": [1.0]} }' })
    expect(await client.describeRule({ Name: MANAGED })).toMatchObject({
      EventPattern: '{"detail": {"n": [1.0]},"replay-name":[{"exists":false}]}',
      ManagedBy: 'prod.vhs.events.aws.internal',
    })
    expect((await client.listTargetsByRule({ Rule: MANAGED })).Targets).toEqual([
      { Id: MANAGED, Arn: 'arn:aws:events:us-east-1:::' },
    ])
    expect(await refusalOf(client.disableRule({ Name: MANAGED }))).toMatch(/^ManagedRuleException/)

    for (const n of [1, 2]) await publish(`{"n":${n}}`)
    expect(await count()).toBe(1)
    await client.updateArchive({ ArchiveName, EventPattern: '' })
    await publish('{"n":2}')
    expect(await count()).toBe(2)

    await client.deleteArchive({ ArchiveName })
    expect((await client.listRules({})).Rules).toEqual([])
  })

  test('takes no more once its target or its rule is removed by force', async () => {
    const { bus, client, publish, count, replay, rule } = await startArchived()
    await publish()
    await client.removeTargets({ Rule: MANAGED, Ids: [MANAGED], Force: true })
    await bus.restart()
    await publish()
    await client.deleteRule({ Name: MANAGED, Force: true })
    await client.updateArchive({ ArchiveName, EventPattern: '{"source":["shop"]}' })
    await publish()
    expect([await count(), (await client.listRules({})).Rules]).toEqual([1, []])
    await rule([{ Id: 'queue', Arn: QUEUE }])
    expect(await replay()).toHaveLength(1)
  })

  test('refuses bad requests, and changes nothing', async () => {
    const { bus, client, target } = await startArchived({}, { quotas: { rulesPerBus: 3 } })
    for (const Name of ['Events-Archive-mine', 'all']) await client.putRule({ Name, EventPattern: '{"a":[1]}' })
    const create = (members) => client.createArchive({ ArchiveName: 'new', EventSourceArn: BUS, ...members })
    const missingBus = arnOf('events', 'event-bus/gone')
    for (const [call, refusal] of [
      [() => create({ ArchiveName }), 'ResourceAlreadyExistsException: Archive kept already exists.'],
      [() => create({ ArchiveName: 'mine' }), 'ResourceAlreadyExistsException: Rule Events-Archive-mine'],
      [() => create({}), 'LimitExceededException'],
      [() => create({ ArchiveName: 'n'.repeat(49) }), 'less than or equal to 48'],
      [() => create({ EventSourceArn: missingBus }), 'ResourceNotFoundException: Event bus gone does not exist.'],
      [() => create({ EventSourceArn: 'default' }), 'Provided Arn is not in correct format.'],
      [() => create({ EventSourceArn: QUEUE }), 'ValidationException: Parameter EventSourceArn'],
      [() => create({ EventSourceArn: arnOf('events', 'event-bus/default', '111111111111') }), 'AccessDenied'],
      [() => create({ EventPattern: '{"a":1}' }), 'InvalidEventPatternException: Event pattern is not valid.'],
      [() => create({ RetentionDays: -1 }), 'greater than or equal to 0'],
      [() => client.updateArchive({ ArchiveName: 'new' }), 'At least one of EventPattern, RetentionDays or Desc'],
      [() => client.updateArchive({ ArchiveName, EventPattern: '[' }), 'InvalidEventPatternException'],
      [() => client.updateArchive({ ArchiveName: 'new', RetentionDays: 1 }), 'Archive new does not exist.'],
      [() => client.describeArchive({ ArchiveName: 'new' }), 'Archive new does not exist.'],
      [() => client.deleteArchive({ ArchiveName: 'new' }), 'Archive new does not exist.'],
      [() => client.listArchives({ EventSourceArn: missingBus }), 'Event bus gone does not exist.'],
      [() => target([{ Id: 'a', Arn: ARCHIVE }]), 'cannot be an archive'],
    ])
      expect(await refusalOf(call())).toContain(refusal)
    expect((await bus.records()).filter(({ stream }) => stream.startsWith('archive-'))).toHaveLength(1)
  })

  test('holds one copy of an event for ever, and none once it is deleted', async () => {
    const { bus, client, publish, count, copiesOf } = await startArchived({}, { classicRetentionDays: 2 })
    await publish('{"card":"4242-4242"}')
    expect([await copiesOf('4242-4242'), bus.attempts]).toEqual([2, []])
    await bus.clock.advance(10 * DAY_MS)
    await bus.restart()
    expect([await copiesOf('4242-4242'), await count()]).toEqual([1, 1])

    await publish()
    await client.deleteArchive({ ArchiveName })
    await client.createArchive({ ArchiveName, EventSourceArn: BUS })
    await bus.settle()
    expect([await copiesOf('4242-4242'), await count()]).toEqual([0, 0])
  })

  test('counts and replays only what is within its retention, and a longer one revives nothing', async () => {
    const { bus, client, publish, count, replay, rule, copiesOf } = await startArchived({ RetentionDays: 1 })
    await rule([{ Id: 'queue', Arn: QUEUE }])
    await publish('{"day":1}')
    await bus.clock.advance(DAY_MS)
    await publish('{"day":2}')
    await bus.clock.advance(MINUTE_MS)
    await client.updateArchive({ ArchiveName, Description: 'No pass of retention has seen the first expire' })
    expect([await count(), await copiesOf('{"day":1}')]).toEqual([1, 2])
    expect((await replay()).map(({ detail }) => detail)).toEqual([{ day: 2 }])

    await client.updateArchive({ ArchiveName, RetentionDays: 0 })
    await bus.clock.advance(2 * DAY_MS)
    await bus.restart()
    expect([await count(), await copiesOf('{"day":1}')]).toEqual([1, 1])
    await client.updateArchive({ ArchiveName, RetentionDays: 1 })
    await bus.settle()
    expect(await client.describeArchive({ ArchiveName })).toMatchObject({ EventCount: 0, SizeBytes: 0 })
  })
})

describe('a replay', () => {
  test('publishes each event again with a new id, its old time and its name, and is not archived', async () => {
    const { bus, client, publish, rule, count } = await startArchived()
    const id = await publish('{"big":9007199254740993,"detail":1}', { Time: at('10:00:30'), TraceHeader: 'Root=1' })
    await rule([{ Id: 'queue', Arn: QUEUE }])
    const started = await bodyOf(client.startReplay({ ...REPLAY, Description: 'Once more' }))
    const ReplayArn = arnOf('events', 'replay/again')
    expect(started).toEqual({ ReplayArn, State: 'STARTING', ReplayStartTime: NOW })
    await bus.settle()

    const [{ body, eventIds, entries }] = bus.attempts
    expect(eventIds).not.toEqual([id])
    expect(body).toBe(
      `{"version":"0","id":"${eventIds[0]}","detail-type":"Placed","source":"shop","account":"000000000000",` +
        '"time":"2020-05-05T10:00:30Z","region":"us-east-1","replay-name":"again","resources":[],' +
        '"detail":{"big":9007199254740993,"detail":1}}',
    )
    expect(JSON.stringify(entries)).not.toContain('Root=1')
    expect(await count()).toBe(1)

    await bus.clock.advance(8 * DAY_MS)
    await bus.restart()
    const { Destination, ...request } = REPLAY
    const row = {
      ...request,
      State: 'COMPLETED',
      EventLastReplayedTime: at('10:00:30'),
      ReplayStartTime: NOW,
      ReplayEndTime: NOW,
    }
    const described = { ...row, ReplayArn, Destination, Description: 'Once more' }
    expect(await bodyOf(client.describeReplay({ ReplayName }))).toEqual(described)
    expect((await client.listReplays({ State: 'COMPLETED', EventSourceArn: ARCHIVE })).Replays).toEqual([row])
    for (const filter of [{ State: 'RUNNING' }, { NamePrefix: 'b' }, { EventSourceArn: `${ARCHIVE}2` }])
      expect((await client.listReplays(filter)).Replays).toEqual([])
  })

  test('goes minute by minute through a window that includes its start and excludes its end', async () => {
    const { client, publish, rule, replay } = await startArchived()
    const times = ['10:03:10', '10:01:20', '10:00:29', '10:03:20', '10:00:30', '10:02:00', '10:01:10']
    const Entries = times.map((time) => ({ Source: 'shop', DetailType: 'Placed', Detail: '{}', Time: at(time) }))
    await client.putEvents({ Entries })
    await publish('{}', { Time: new Date('1960-01-01') })
    await rule([{ Id: 'queue', Arn: QUEUE }])

    const replayed = await replay({ EventStartTime: at('10:00:30'), EventEndTime: at('10:03:20') })
    expect(replayed.map(({ time }) => time.slice(11, 16))).toEqual(['10:00', '10:01', '10:01', '10:02', '10:03'])
    const [first] = await replay({ ReplayName: 'old', EventStartTime: new Date('1900-01-01') })
    expect(first.time).toBe('1960-01-01T00:00:00Z')
  })

  test('reaches only the rules that it names, and leaves out what was published after it', async () => {
    const { bus, client, publish, rule, sentTo, stateOf } = await startArchived()
    await publish('{"n":1}')
    await rule([{ Id: 'queue', Arn: QUEUE }])
    await client.putRule({ Name: 'replays', EventPattern: '{"replay-name":[{"exists":true}]}' })
    await client.putTargets({ Rule: 'replays', Targets: [{ Id: 'other', Arn: arnOf('sqs', 'other') }] })
    await client.startReplay({ ...REPLAY, Destination: { Arn: BUS, FilterArns: [RULE_ARN] } })
    await publish('{"n":2}')
    expect(bus.attempts.map(({ body }) => JSON.parse(body).detail.n)).toEqual([2, 1])
    expect([sentTo(QUEUE).length, await stateOf()]).toEqual([2, 'COMPLETED'])
  })

  test('can be cancelled while it is active, and at most ten are', async () => {
    const { bus, client, publish, rule, stateOf } = await startArchived({}, { busTransitionMs: 5000 })
    await publish()
    await rule([{ Id: 'queue', Arn: QUEUE }])
    for (let n = 0; n < 10; n++) await client.startReplay({ ...REPLAY, ReplayName: `r${n}` })
    await bus.clock.advance(4999)
    expect(await refusalOf(client.startReplay(REPLAY))).toMatch(/^LimitExceededException/)
    expect(await bodyOf(client.cancelReplay({ ReplayName: 'r0' }))).toEqual({
      ReplayArn: arnOf('events', 'replay/r0'),
      State: 'CANCELLING',
    })
    await bus.crash()
    await bus.clock.advance(1)
    expect([await stateOf('r0'), await stateOf('r1'), bus.attempts.length]).toEqual(['CANCELLED', 'COMPLETED', 9])
    expect(await refusalOf(client.cancelReplay({ ReplayName: 'r1' }))).toBe(
      'IllegalStatusException: Replay r1 is not in a valid state for this operation.',
    )
    expect(await refusalOf(client.startReplay(REPLAY))).toBe('accepted')
  })

  test('fails if its archive is deleted, even if another takes the name', async () => {
    const { bus, client } = await startArchived()
    await client.startReplay(REPLAY)
    await client.deleteArchive({ ArchiveName })
    await client.createArchive({ ArchiveName, EventSourceArn: BUS })
    await bus.settle()
    const failed = { State: 'FAILED', StateReason: 'Archive kept was deleted.', ReplayEndTime: NOW }
    expect(await client.describeReplay({ ReplayName })).toMatchObject(failed)
  })

  test('fails rather than publish an event that has changed on the disk', async () => {
    const store = createMemoryStore()
    const altered = (record) =>
      record.body.includes('"archived"') ? { ...record, payloads: [Buffer.from(record.payloads[0]).reverse()] } : record
    const bus = await startTestBus({
      ledger: { ...store, read: (...at) => store.read(...at).then((page) => page.map(altered)) },
    })
    onTestFinished(() => bus.close())
    await bus.classic.createArchive({ ArchiveName, EventSourceArn: BUS })
    await bus.classic.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Placed', Detail: '{}' }] })
    await bus.classic.startReplay(REPLAY)
    await bus.settle()
    const { State, StateReason, EventLastReplayedTime } = await bus.classic.describeReplay({ ReplayName })
    expect([State, StateReason, EventLastReplayedTime]).toEqual([
      'FAILED',
      'A record of the archive is damaged.',
      undefined,
    ])
  })

  test('refuses bad requests, and completes with nothing to replay', async () => {
    const { client, replay, stateOf } = await startArchived()
    const { EventBusArn } = await client.createEventBus({ Name: 'other' })
    const { RuleArn } = await client.putRule({ Name: 'all', EventBusName: 'other', EventPattern: '{"a":[1]}' })
    expect([await replay(), await stateOf()]).toEqual([[], 'COMPLETED'])
    const invalid = (member, reason) => `ValidationException: Parameter ${member} is not valid. Reason: ${reason}`
    const notOnBus = invalid('Destination.FilterArns', 'Rule must be on the destination event bus.')
    for (const [changes, refusal] of [
      [{ ReplayName }, 'ResourceAlreadyExistsException: Replay again already exists.'],
      [{ EventSourceArn: `${ARCHIVE}2` }, invalid('EventSourceArn', 'Archive kept2 does not exist.')],
      [
        { EventSourceArn: arnOf('events', 'archive/kept', '111111111111') },
        invalid('EventSourceArn', 'Archive kept does not exist.'),
      ],
      [{ EventSourceArn: 'kept' }, invalid('kept', 'Provided Arn is not in correct format.')],
      [{ Destination: { Arn: EventBusArn } }, invalid('Destination.Arn', 'Cross event bus replay is not permitted.')],
      [{ Destination: { Arn: `${EventBusArn}2` } }, 'ResourceNotFoundException: Event bus other2 does not exist.'],
      [{ Destination: { Arn: BUS, FilterArns: [RuleArn] } }, notOnBus],
      [{ Destination: { Arn: BUS, FilterArns: [RULE_ARN] } }, notOnBus],
      [{ EventEndTime: new Date(0) }, invalid('EventEndTime', 'EventStartTime must be before EventEndTime.')],
    ])
      expect(await refusalOf(client.startReplay({ ...REPLAY, ReplayName: 'new', ...changes }))).toBe(refusal)
    for (const call of [client.describeReplay({ ReplayName: 'new' }), client.cancelReplay({ ReplayName: 'new' })].map(
      refusalOf,
    ))
      expect(await call).toBe('ResourceNotFoundException: Replay new does not exist.')
  })
})

test('CreateArchive does not succeed while the archive has no rule to feed it', async () => {
  const store = createMemoryStore()
  let failures = 1
  const append = (stream, ...rest) =>
    stream.startsWith('rule-') && failures-- > 0 ? Promise.reject(new Error('away')) : store.append(stream, ...rest)
  const bus = await startTestBus({ ledger: { ...store, append } })
  onTestFinished(() => bus.close())
  await expect(bus.classic.createArchive({ ArchiveName, EventSourceArn: BUS })).rejects.toMatchObject({
    $fault: 'server',
  })
  await bus.clock.advance(MINUTE_MS)
  expect((await bus.classic.listTargetsByRule({ Rule: MANAGED })).Targets).toHaveLength(1)
})

describe('when nodes fail', () => {
  const TAKEOVER_MS = MINUTE_MS
  const never = new Promise(() => {})

  const startNodes = async (names, settings = {}) => {
    const cluster = await startCluster(names, settings)
    const { nodes, clock, recorded } = cluster
    const entries = async (member) =>
      (await recorded('BusEventsPublished')).flatMap(({ event }) => event.entries.filter((entry) => entry[member]))
    return {
      ...cluster,
      entries,
      create: () => nodes.a.call('CreateArchive', { ArchiveName, EventSourceArn: BUS }),
      /** Each event has a minute of its own, and so a record of its own in the archive. */
      async publish(count) {
        const entry = (_, n) => ({ Source: 'shop', DetailType: 'Placed', Detail: '{}', Time: new Date(n * MINUTE_MS) })
        const all = Array.from({ length: count }, entry).reverse()
        while (all.length > 0) await nodes.a.call('PutEvents', { Entries: all.splice(0, 10) }, 'classic')
        await clock.advance(0)
      },
      /** Holds up a node's appends to the streams that pass the test, until the result is called. */
      holdUp(node, isHeld) {
        let release
        const released = new Promise((resolve) => (release = resolve))
        node.link.gate = (stream) => isHeld(stream) && released
        return release
      },
      archiveLog: async () => `events-${(await recorded('ArchiveCreated'))[0].event.id}`,
      expectLawful: async (node) => expect((await node.inspector.verify({})).firstBad).toBeUndefined(),
    }
  }

  test.each([0, 1])('the managed rule is finished after a crash with %i of its appends made', async (made) => {
    const { nodes, join, clock, create, expectLawful } = await startNodes(['a', 'b'])
    const dieDuring = async (node, call) => {
      let appends = 0
      node.link.gate = (stream) => stream.startsWith('rule-') && appends++ === made && never
      void call().catch(() => {})
      await clock.advance(0)
      node.kill()
    }
    await dieDuring(nodes.a, create)
    await clock.advance(TAKEOVER_MS)
    expect((await nodes.b.call('ListTargetsByRule', { Rule: MANAGED })).Targets).toHaveLength(1)

    await dieDuring(nodes.b, () => nodes.b.call('DeleteArchive', { ArchiveName }))
    await clock.advance(TAKEOVER_MS)
    await clock.runUntil(join('c'))
    expect((await nodes.c.call('ListRules', {})).Rules).toEqual([])
    await expectLawful(nodes.c)
  })

  test('an event that was archived just before a crash is not archived again', async () => {
    const { nodes, join, clock, create, publish, entries, recorded, archiveLog, holdUp } = await startNodes(['a'])
    await create()
    const log = await archiveLog()
    let isArchived = false
    holdUp(nodes.a, (stream) => ((isArchived ||= stream === log), isArchived && stream.startsWith('deliveries-')))
    await publish(3)
    expect([(await entries('archived')).length, await recorded('DeliveryAttemptsSucceeded')]).toEqual([3, []])
    nodes.a.kill()
    await join('b')
    await clock.advance(TAKEOVER_MS)
    expect(await recorded('DeliveryAttemptsSucceeded')).toHaveLength(1)
    expect(await entries('archived')).toHaveLength(3)
  })

  test("an event outlives its bus's retention until it is archived, and a replay waits for it", async () => {
    const settings = { classicRetentionDays: 2, leaseMs: HOUR_MS }
    const { nodes, clock, create, publish, entries, recorded, archiveLog, holdUp, expectLawful } = await startNodes(
      ['a'],
      settings,
    )
    await create()
    const log = await archiveLog()
    const release = holdUp(nodes.a, (stream) => stream === log)
    // There are more calls than can be in flight, so the last ones wait in the backlog.
    for (let n = 0; n < 260; n++) await publish(1)
    await nodes.a.call('StartReplay', REPLAY)
    await clock.advance(2 * DAY_MS + 2 * HOUR_MS)
    expect((await nodes.a.call('DescribeReplay', { ReplayName })).State).toBe('STARTING')
    release()
    await clock.advance(MINUTE_MS)

    expect([await recorded('DeliveriesEnded'), await recorded('DeliveryAttemptsFailed')]).toEqual([[], []])
    expect(await entries('replayed')).toHaveLength(260)
    await expectLawful(nodes.a)
  })

  test('another node carries on a replay, and the stalled one publishes nothing again', async () => {
    const { nodes, clock, create, publish, entries, recorded, holdUp, expectLawful } = await startNodes(['a', 'b'])
    await create()
    await publish(250)
    const joined = (await recorded('NodeJoined')).map(({ event }) => event)
    const members = nodes.a.context.projections.cluster.clusterMembers()
    const [leader, other] = members.map(({ node }) => nodes[joined.find((each) => each.node === node).name])
    let appends = 0
    const release = holdUp(leader, (stream) => stream.startsWith('events-') && appends++ === 1)
    await other.call('StartReplay', REPLAY)
    await clock.advance(0)
    expect(await entries('replayed')).toHaveLength(100)
    leader.freeze()
    await clock.advance(TAKEOVER_MS)
    expect(await entries('replayed')).toHaveLength(250)
    leader.thaw()
    release()
    await clock.advance(TAKEOVER_MS)

    const ids = (await entries('replayed')).map(({ replayed }) => replayed.eventId)
    expect(ids).toEqual((await entries('archived')).map(({ id }) => id).reverse())
    expect(await nodes.a.call('DescribeReplay', { ReplayName })).toMatchObject({ State: 'COMPLETED' })
    await expectLawful(other)
  })
})
