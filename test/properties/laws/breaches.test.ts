// Each story is told by the real runtime and keeps every law. One falsehood then breaks one law, and no other.
import { expect, test } from 'vitest'
import { CATALOGUE } from '../../../domain/catalogue.js'
import { Verifier } from '../../../infrastructure/queries/verifier.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { checkLaws, LAW_NAMES } from '../../../infrastructure/queries/laws.js'
import { startCluster } from '../../features/cluster/cluster.js'
import { QUEUE as DEPOT, refusing, startRouted } from '../../features/delivery/routed.js'
import { dataFilter, HOUR, jsonata, MINUTE, numbers, rawEntry, ROLE, SECOND } from '../../support/scene.js'
import { forger, openStage, sourcesOf } from './forgery.js'
import { FUNCTION, startPipeScene, template } from '../../features/pipes/pipe-scene.js'
import { fromRecord } from '../../../infrastructure/storage/event-store/record-format.js'

const SUCCEEDED = 'DeliveryAttemptsSucceeded'
const FAILED = 'DeliveryAttemptsFailed'
const ENDED = 'DeliveriesEnded'
const WRITES = 'DeadLetterWritesTried'
const APPLIED = 'SubscriberRevisionApplied'
const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failures'

const story = (members, tell) => async () => {
  const bus = await openStage(members)
  await tell(bus)
  await bus.clock.advance(10 * MINUTE)
  return { records: await bus.recorded(), received: structuredClone(bus.attempts) }
}

const only = (n) => ({ FilterConfiguration: dataFilter({ n: [n] }) })

const delivered = story({}, (bus) => bus.publish({ n: 1 }))

const halfMatched = story(only(1), (bus) => bus.publish({ n: 1 }, { n: 2 }))

const asMissed = (f, sequences) => {
  const [match] = f.event('BusEventsMatched').matches
  const { subscriberId } = match
  return { type: 'DeliveriesRedriven', subscriberId, revision: 0, matches: [{ ...match, sequences }], missed: true }
}

const updated = (settings) =>
  story({ settings, RetryPolicy: { MaxEventAgeInSeconds: 900 } }, async (bus) => {
    await bus.publish({ n: 1 })
    await bus.update({ RetryPolicy: { MaxRetryAttempts: 9 }, Description: 'more' })
    await bus.publish({ n: 2 })
    await bus.clock.advance(10 * SECOND)
    await bus.publish({ n: 3 })
  })

const refiltered = story({}, async (bus) => {
  for (const n of numbers(24)) await bus.update(only(n))
  await bus.update({ ...only(23), Description: 'the same' })
  await expect(bus.update(only(24))).rejects.toThrow('FILTER_CHANGE_LIMIT_EXCEEDED')
})

const paused = (ResumePosition) =>
  story({}, async (bus) => {
    await bus.update({ State: 'STOPPED' })
    await bus.publish({ n: 1 })
    await bus.clock.advance(HOUR)
    await bus.update({ State: 'RUNNING', ResumePosition })
    await bus.publish({ n: 2 })
  })

const tagged = (tag) => ({ HeaderParameters: { 'x-tag': tag }, QueryStringParameters: { tag } })

/** The first event is retried after an update that brings a new filter version. */
const superseded = (first, second) =>
  story({ Transformer: first, HttpParameters: tagged('old') }, async (bus) => {
    bus.answer(503, 200)
    await bus.publish({ n: 1 })
    const InvokeConfiguration = { RoleArn: ROLE, HttpParameters: tagged('new') }
    await bus.update({ ...only(2), Transformer: second, InvokeConfiguration })
  })
const transformed = superseded(jsonata('"old"'), jsonata('"new"'))

const failing = (answers, members = {}, events = [{ n: 1 }]) =>
  story(members, (bus) => {
    bus.answer(...answers)
    return bus.publish(...events)
  })
const retried = failing([{ status: 429, retryAfter: 100 }, 200])
const exhausted = failing([503], { RetryPolicy: { MaxRetryAttempts: 2 }, OnFailureConfiguration: { Arn: QUEUE } })
const inOrder = failing([{ afterMs: 50 }], { Type: 'FIFO' }, [1, 2])

/** The target refuses any call that holds the last of four events. */
const split = async () => {
  const scene = await startRouted()
  await scene.to(DEPOT)
  scene.reply = ({ payloads }) => (payloads.includes('4') ? { status: 400 } : undefined)
  await scene.publish(1, 2, 3, 4)
  await scene.clock.advance(HOUR)
  return { records: await scene.recorded() }
}

/** A dropped event leaves the retention period. */
const outlived = (settings) =>
  story({ settings, isDefaultBus: true }, async (bus) => {
    bus.answer(400)
    await bus.publish({ n: 1 })
    await bus.clock.advance(26 * HOUR)
  })

/** The target refuses the middle of one batch. */
const batched = async () => {
  const scene = await startRouted()
  await scene.to(DEPOT, { Type: 'FIFO' })
  const entries = (...all) => all.map((n) => rawEntry(n, { EventGroupId: 'g' }))
  scene.reply = refusing(2, 3)
  await scene.publish(...entries(1, 2, 3, 4))
  scene.reply = () => undefined
  await scene.publish(...entries(5))
  await scene.clock.advance(MINUTE)
  return { records: await scene.recorded() }
}

/** A rule's queue fails, and meanwhile its target is changed, removed, and put again with another ARN for a redrive. */
const ruled = async () => {
  const scene = await startRouted({ owner: 'rule' })
  const rule = await scene.to(DEPOT, { Name: 'ship', RetryPolicy: { MaxRetryAttempts: 1 } })
  scene.reply = ({ targetArn }) => ({ status: targetArn === DEPOT ? 503 : 200 })
  await scene.publish(1)
  await rule.update({ RetryPolicy: { MaxRetryAttempts: 0 }, OnFailureConfiguration: { Arn: QUEUE } })
  await rule.remove()
  await scene.clock.advance(MINUTE)
  await scene.to(`${DEPOT}-2`, { Name: 'ship' })
  await scene.settle()
  await scene.inspector.redrive({ subscriber: 'ship' })
  await scene.clock.advance(MINUTE)
  return { records: await scene.recorded() }
}

const fullRule = async () => {
  const scene = await startRouted({ owner: 'rule' })
  await scene.to(DEPOT, { Name: 'ship' })
  const Targets = numbers(4).map((n) => ({ Id: `t${n}`, Arn: DEPOT }))
  await scene.classic.putTargets({ Rule: 'ship', EventBusName: 'orders', Targets })
  await scene.settle()
  return { records: await scene.recorded() }
}

const scheduled = story({}, (bus) => bus.classic.putRule({ Name: 'tick', ScheduleExpression: 'rate(4 minutes)' }))

const replayed = story({}, async (bus) => {
  const { Arn } = await bus.classic.describeEventBus({})
  const { ArchiveArn } = await bus.classic.createArchive({ ArchiveName: 'kept', EventSourceArn: Arn })
  await bus.classic.putEvents({
    Entries: numbers(2).map(() => ({ Source: 'shop', DetailType: 'Order', Detail: '{}' })),
  })
  const window = { EventStartTime: new Date(0), EventEndTime: new Date(bus.clock.nowMs() + MINUTE) }
  await bus.classic.startReplay({ ReplayName: 'again', EventSourceArn: ArchiveArn, Destination: { Arn }, ...window })
})

const slowed = story({}, async (bus) => {
  await bus.classic.updateApiDestination({ Name: 'hook', InvocationRateLimitPerSecond: 2 })
  await bus.publish(1, 2, 3)
})

const TYPES = Object.values(CATALOGUE)
  .flatMap((codec) => codec.types ?? codec)
  .map(({ name }) => name)

const takenOver = async () => {
  const cluster = await startCluster(['a', 'b'])
  const { EventBusArn, holder } = await cluster.bus('orders')
  const first = await holder()
  cluster.nodes[first].kill()
  await cluster.nodes[first === 'a' ? 'b' : 'a'].publish(EventBusArn, 1)
  await cluster.clock.advance(MINUTE)
  const all = await Promise.all(TYPES.map(cluster.recorded))
  return { records: all.flat().sort((a, b) => Number(a.position - b.position)) }
}

const piped = (tell) => async () => {
  const scene = await startPipeScene()
  await tell(scene)
  await scene.bus.clock.advance(MINUTE)
  return { records: (await scene.bus.records()).map(fromRecord), received: structuredClone(scene.bus.attempts) }
}

const streamed = piped(async ({ bus, create }) => {
  for (const data of ['1', '2']) bus.stream('clicks').put(data)
  bus.script('*', { afterMs: 100 })
  const SourceParameters = { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON', BatchSize: 1 } }
  await create(bus.stream('clicks'), FUNCTION, { SourceParameters, ...template('<$.data>') })
})

/** The first of a group's two messages fails, so both are returned, and are then read again and delivered. */
const returned = piped(async ({ bus, create, destination }) => {
  for (const body of ['1', '2']) bus.queue('orders.fifo').send(body, { groupId: 'g' })
  bus.script('*', 500, 200)
  await create(bus.queue('orders.fifo'), await destination('crm'))
})

/** Has the second message sent in place of being returned. */
const sendBehindReturn = (forged, records) => {
  const sequence = forged.event(ENDED).sequences.pop()
  const { timeMs } = forged.record(ENDED)
  const attempts = [{ ...attemptIn(forged, 1), sequence, startedMs: timeMs }]
  const sent = { ...forged.record(SUCCEEDED, 1), timeMs, event: { ...forged.event(SUCCEEDED, 1), attempts } }
  records.splice(records.indexOf(forged.record(ENDED)) + 1, 0, sent)
}

const set = (type, members, index) => (forged) => Object.assign(forged.event(type, index), members)
const policy = (members) => (forged) => Object.assign(forged.event('SubscriberCreated').retryPolicy, members)
const attemptIn = (forged, index) => forged.event(SUCCEEDED, index).attempts[0]

/** Turns the first delivery into an end. */
const endedAs = (ending) => (forged) => {
  const { subscriberId, attempts } = forged.event(SUCCEEDED)
  forged.record(SUCCEEDED).event = { type: ENDED, subscriberId, sequences: [attempts[0].sequence], ...ending }
}

/** Turns the first end into a delivery, under that revision and at its own time. */
const sentInstead = (forged) => {
  const record = forged.record(ENDED)
  const attempt = { ...attemptIn(forged), sequence: record.event.sequences[0], startedMs: record.timeMs }
  record.event = { ...forged.event(SUCCEEDED), attempts: [attempt] }
}

const unredriven = (forged) => [forged.remove('DeliveriesRedriven'), forged.remove(SUCCEEDED)]

const addSixthTarget = (forged) => {
  const put = forged.event('RuleTargetsPut', -1)
  put.targets.push({ subscriptionId: 'sixth', isNew: true, target: { Id: 'sixth', Arn: DEPOT } })
}

const TOO_OLD = { end: 'dropped', code: 'THROTTLING', exhausted: 'MaximumEventAgeInSeconds' }

// prettier-ignore
const FALSE_LEDGERS = [
  ['causes-come-first', 'time falls in a stream', delivered, (f) => (f.record(SUCCEEDED).timeMs -= 1)],
  ['only-aged-records-go', 'a truncation is premature', delivered, (f, records) => records.push({ ...records.at(-1), stream: 'retention', event: { type: 'StreamCut', stream: 'refusals', beforeRevision: 1, lastHash: '', lastTimeMs: records.at(-1).timeMs } })],
  ['undelivered-is-kept', 'a dropped event has no copy', outlived(), (f) => f.remove('BusEventsKept')],
  ['undelivered-is-kept', 'an eviction is not counted', outlived({ undeliveredBytesMax: 0 }), (f) => delete f.event('StreamCut', -1).evicted],
  ['targets-within-limit', 'a rule has a sixth target', fullRule, addSixthTarget],
  ['targets-within-limit', 'two targets have one Id', fullRule, (f) => (f.event('RuleTargetsPut', -1).targets[0].target.Id = 'target')],
  ['hopeless-failures-end', 'a missing queue is retried', ruled, (f) => (f.event(FAILED).attempts[0].code = 'NO_RESOURCE')],
  ['hopeless-failures-end', 'an unknown error ends short of a limit', ruled, set(ENDED, { exhausted: undefined })],
  ['removed-targets-drain', 'a removal abandons a delivery', ruled, (f) => (unredriven(f), set(ENDED, { end: 'abandoned', code: undefined, exhausted: undefined })(f))],
  ['latest-settings-apply', "a rule's delivery goes to a queue that was set after its match", ruled, (f) => set(ENDED, { end: 'dead-lettered', queueArn: QUEUE, letters: [{ sequences: [0], message: '', retryAttempts: 1 }] })(f)],
  ['only-replacements-inherit', 'a target of another Id inherits', ruled, (f) => (f.event('RuleTargetsPut', -1).targets[0].target.Id = 'other')],
  ['missed-was-never-given', 'a delivered event is sent as missed', delivered, (f) => f.add(SUCCEEDED, asMissed(f, [0]))],
  ['missed-was-never-given', 'a rejected event is sent as missed', halfMatched, (f) => f.add(SUCCEEDED, asMissed(f, [1]))],
  ['instants-fire-once', 'an instant fires again', scheduled, (f) => f.add('BusEventsPublished', f.event('BusEventsPublished', -1))],
  ['instants-fire-once', 'an instant fires early', scheduled, (f) => f.event('BusEventsPublished', -1).entries[0].scheduled.dueMs++],
  ['events-replay-once', 'an event is replayed again', replayed, (f) => f.add('BusEventsPublished', f.event('BusEventsPublished', -1))],
  ['events-replay-once', 'an event is left out', replayed, (f) => (f.event('BusEventsPublished', -1).entries[0].replayed.eventId = 'another')],
  ['acknowledgement-follows-end', 'a checkpoint passes a record in flight', streamed, (f) => (f.event('ShardsCheckpointed').shards = f.event('ShardsCheckpointed', 1).shards)],
  ['returns-keep-order', 'a message overtakes one that was returned', returned, sendBehindReturn],
  ['stages-are-recorded', 'the target gets another body than the template makes', streamed, set(SUCCEEDED, { payloads: [Buffer.from('3')] })],
  ['stages-are-recorded', 'a record is delivered without a call', streamed, (f) => delete attemptIn(f).request],
  ['omitted-is-kept', 'a description changes unasked', updated(), set('SubscriberUpdateAccepted', { supplied: ['RetryPolicy.MaxRetryAttempts'] })],
  ['supplied-is-replaced', 'a block is merged', updated(), (f) => (f.event('RetryPolicyReplaced').retryPolicy.MaxEventAgeInSeconds = 900)],
  ['supplied-is-replaced', 'a member is not stored', updated(), (f) => f.event('SubscriberUpdateAccepted').supplied.push('OnFailureConfiguration.Arn')],
  ['refusal-changes-nothing', 'a refused call changed the description', refiltered, (f) => (f.record('SubscriberDescriptionChanged').caller = f.record('CallRefused').caller)],
  ['filter-quota-holds', 'a 25th change is accepted', refiltered, (f) => (f.record('SubscriberDescriptionChanged').event = { type: 'SubscriberFiltersChanged', filters: only(24).FilterConfiguration.Filters, version: 26 }, f.event('SubscriberUpdateAccepted', -1).supplied = ['FilterConfiguration.Filters'])],
  ['filter-quota-holds', 'a refusal names the wrong time', refiltered, (f) => f.event('CallRefused').allowedAtMs++],
  ['resubmission-is-free', 'the same filters cost a change', refiltered, (f) => (f.event('SubscriberFiltersChanged', 1).filters = [{ Scope: 'DATA', Pattern: '{ "n": [0] }' }])],
  ['updates-apply-in-place', 'an update applies before its delay', updated({ propagationDelayMs: 5000 }), set('ServerStarted', { propagationDelayMs: 5001 })],
  ['updates-apply-in-place', 'an update applies late', updated({ propagationDelayMs: 5000 }), set('ServerStarted', { propagationDelayMs: 100 })],
  ['update-keeps-position', 'an update moves the position', updated(), (f) => (f.event(APPLIED, 1).fromSequence += 100)],
  ['update-keeps-position', 'an update starts a replay', updated(), set(APPLIED, { replays: true }, 1)],
  ['matches-follow-filters', 'a miss is matched', delivered, set('SubscriberCreated', { filters: only(2).FilterConfiguration.Filters })],
  ['silent-while-stopped', 'a backlog is sent during the stop', paused('LAST_PROCESSED'), (f) => Object.assign(attemptIn(f), { revision: f.event(APPLIED, 1).revision, startedMs: f.record('BusEventsMatched').timeMs })],
  ['last-processed-loses-nothing', 'a backlog is skipped', paused('LAST_PROCESSED'), endedAs({ end: 'skipped' })],
  ['last-processed-loses-nothing', 'a backlog is too old to try', paused('LAST_PROCESSED'), endedAs(TOO_OLD)],
  ['latest-sends-nothing-old', 'a skipped event is sent', paused('LATEST'), sentInstead],
  ['version-pins-payload', 'the new transformer makes an old event', transformed, set(SUCCEEDED, { payloads: [Buffer.from('new')] })],
  ['version-pins-payload', 'an old event has the new query', transformed, (f) => (f.event(SUCCEEDED).requests[0].url = 'https://partner.test/hook?tag=new')],
  ['version-pins-payload', 'an old event has the new header', transformed, (f) => (f.event(SUCCEEDED).requests[0].headers = [['x-tag', 'new']])],
  ['latest-settings-apply', 'a retry keeps the old revision', transformed, (f) => (attemptIn(f).revision = 0)],
  ['latest-settings-apply', 'a dead letter goes to another queue', exhausted, set('SubscriberCreated', { onFailureArn: `${QUEUE}-2` })],
  ['fifo-order-holds', 'the second goes first', inOrder, (f) => ([attemptIn(f).sequence, attemptIn(f, 1).sequence] = [attemptIn(f, 1).sequence, attemptIn(f).sequence])],
  ['fifo-order-holds', 'the second overlaps the first', inOrder, (f) => (attemptIn(f, 1).startedMs -= 1)],
  ['attempts-within-limit', 'there is one retry too many', exhausted, policy({ MaxRetryAttempts: 1 })],
  ['age-within-limit', 'a retry comes too late', retried, policy({ MaxEventAgeInSeconds: 98 })],
  ['retry-after-is-honoured', 'a retry comes early', retried, (f) => (attemptIn(f).startedMs -= 1)],
  ['retry-after-is-honoured', 'a final failure is retried', retried, (f) => delete f.event(FAILED).attempts[0].retryAtMs],
  ['rate-within-limit', 'a lowered rate is exceeded', slowed, (f) => (attemptIn(f, 2).startedMs -= 1)],
  ['fifo-order-holds', 'a retry leaves the head of its batch behind', batched, (f) => f.event(SUCCEEDED, 1).attempts.shift()],
  ['batch-within-limit', 'a batch is too large', batched, (f) => (f.event('SubscriberCreated').batching.MaxBatchSize = 2)],
  ['batch-within-limit', 'a split is not obeyed', split, (f) => (f.event(FAILED).attempts[0].splitInto = 1)],
  ['batch-within-limit', 'a split leaves the batch as large', split, (f) => (f.event(FAILED).attempts[0].splitInto = 4)],
  ['attempts-within-limit', 'a split uses a retry', split, (f) => (f.event(SUCCEEDED).attempts[0].number = 2)],
  ['dead-letters-are-settled', 'a dead letter has no letter', exhausted, set(ENDED, { letters: [] })],
  ['dead-letters-are-settled', 'a dead letter is settled twice', exhausted, (f) => f.add(WRITES, f.event(WRITES, -1))],
  ['ends-at-most-once', 'an event is delivered twice', delivered, (f) => f.add(SUCCEEDED, f.event(SUCCEEDED))],
  ['ends-at-most-once', 'a delivered event is redriven', delivered, (f) => f.add(SUCCEEDED, { type: 'DeliveriesRedriven', subscriberId: f.event(SUCCEEDED).subscriberId, revision: 0, matches: f.event('BusEventsMatched').matches })],
  ['ends-have-cause', 'retries are left over', exhausted, policy({ MaxRetryAttempts: 3 })],
  ['ends-have-cause', 'a young event is too old', delivered, endedAs(TOO_OLD)],
  ['ends-have-cause', 'a retained event expires', delivered, endedAs({ end: 'expired' })],
  ['ends-have-cause', 'a running subscriber abandons an event', delivered, endedAs({ end: 'abandoned' })],
  ['only-holder-records', 'the lapsed node records after the takeover', takenOver, (f) => (f.record(SUCCEEDED).node = f.event('DeliveryTakenOver').node)],
  ['takeover-follows-release', 'the lease had not lapsed', takenOver, set('NodeLeaseLapsed', { node: 'another' })],
  ['takeover-follows-release', 'the lapse is not mentioned', takenOver, set('DeliveryTakenOver', { afterLapse: undefined }, 1)],
]

// prettier-ignore
const FALSE_OBSERVATIONS = [
  ['everything-ends', 'a delivery is left open', retried, (f, _, received) => (f.remove(SUCCEEDED), received.pop())],
  ['dead-letters-are-settled', 'a dead letter is left open', exhausted, (f) => (f.event(WRITES, -1).writes = [])],
  ['retry-after-is-honoured', 'the target asked for longer', retried, (_, __, [first]) => (first.retryAfter = '101')],
  ['retry-after-is-honoured', 'the target asked for no retry', retried, (_, __, [first]) => (first.retryAfter = '-1')],
  ['explain-agrees-with-targets', 'the target had nothing', delivered, (_, __, received) => received.pop()],
  ['explain-agrees-with-targets', 'the target had it twice', delivered, (_, __, received) => received.push(received[0])],
  ['explain-agrees-with-targets', 'the target refused it', delivered, (_, __, [first]) => (first.outcome = 'failed')],
  ['explain-agrees-with-targets', 'the target had another body', transformed, (_, __, [first]) => (first.body = 'new')],
  ['stages-are-recorded', "a pipe's target had another body", streamed, (_, __, received) => (received[1].body = '[3]')],
  ['explain-agrees-with-targets', 'the target had an unknown event', delivered, (_, __, received) => received.push({ ...received[0], eventIds: ['x'] })],
  ['silent-while-stopped', 'the target had an event during the stop', paused('LATEST'), (f, _, received) => received.push({ ...received[0], eventIds: [], at: received[0].at - MINUTE })],
]

const checkLaw = (law, sources, observations?) => checkLaws(sources, observations, [law])

const breaksOnly = (isObserved) => async (law, _, tell, falsify) => {
  const { records, received } = await tell()
  expect((await checkLaws(await sourcesOf(records), { received, drained: true })).firstBad).toBeUndefined()

  falsify(forger(records), records, received)
  const [sources, observations] = [await sourcesOf(records), isObserved ? { received, drained: true } : {}]
  expect(await checkLaw(law, sources, observations)).toMatchObject({ ok: false, firstBad: { law } })
  const verifier = new Verifier(sources, {
    laws: LAW_NAMES,
    observations,
    scratch: createMemoryTables(),
    notes: createMemoryTables(),
  })
  expect(await verifier.run()).toMatchObject([{ law }])
  const others = LAW_NAMES.filter((name) => name !== law)
  expect((await checkLaws(sources, observations, others)).firstBad).toBeUndefined()
}

test.each(FALSE_LEDGERS)('%s fails when %s', breaksOnly(false))

test.each(FALSE_OBSERVATIONS)('%s fails, with observations, when %s', breaksOnly(true))

test("the laws tell apart what a rule's targets received, though they share its ARN", async () => {
  const bus = await openStage()
  const { ApiDestinationArn: Arn } = await bus.classic.describeApiDestination({ Name: 'hook' })
  await bus.classic.putRule({ Name: 'fan', EventPattern: '{"source":["shop"]}' })
  const Targets = [Arn, Arn, DEPOT].map((Arn, n) => ({ Id: `t${n}`, Arn, RoleArn: ROLE, Input: `${n}` }))
  await bus.classic.putTargets({ Rule: 'fan', Targets })
  bus.answer(503, 200)
  await bus.classic.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Order', Detail: '{}' }] })
  await bus.clock.advance(100)
  await bus.classic.removeTargets({ Rule: 'fan', Ids: ['t0', 't1', 't2'] })
  await bus.clock.advance(MINUTE)
  const [sources, received] = [await sourcesOf(await bus.recorded()), structuredClone(bus.attempts)]
  expect(received.length).toBeGreaterThan(3)
  expect(await checkLaws(sources, { received, drained: true })).toMatchObject({ ok: true })
  const lacking = await checkLaw('explain-agrees-with-targets', sources, { received: received.slice(1) })
  expect(lacking).toMatchObject({ ok: false })
})

test('a body that the ledger does not keep is held to its version by what the target had', async () => {
  const { records, received } = await superseded({ Type: 'RAW' }, { Type: 'WITH_METADATA' })()
  const sources = await sourcesOf(records)
  expect(await checkLaws(sources, { received })).toMatchObject({ ok: true })
  received[1].body = `{"Data":${received[1].body}}`
  expect(await checkLaw('version-pins-payload', sources, { received })).toMatchObject({ ok: false })
})

test('a message may be deleted from the position of its end, and no sooner', async () => {
  const { records } = await returned()
  const { id: messageId } = forger(records).event('BusEventsPublished').entries[0].sourceRecord
  const queueArn = forger(records).event('PipeCreated').settings.Source
  const isAllowedAfter = async (type) => {
    const deleted = [{ queueArn, messageId, position: forger(records).record(type).position }]
    return (await checkLaw('acknowledgement-follows-end', await sourcesOf(records), { deleted })).ok
  }
  expect([await isAllowedAfter(ENDED), await isAllowedAfter(SUCCEEDED)]).toEqual([false, true])
})

test('every law is broken here, or among the tests of verify and erase, which tamper with files', () => {
  const broken = [...FALSE_LEDGERS, ...FALSE_OBSERVATIONS].map(([law]) => law)
  const rest = LAW_NAMES.filter((name) => !broken.includes(name))
  expect(rest).toEqual(['hashes-chain', 'erasures-are-recorded', 'digest-still-holds', 'rebuild-equals-live'])
})

test('the result names the laws that lacked observations, and a misspelt law is refused', async () => {
  const sources = await sourcesOf((await delivered()).records)
  const unchecked = ['digest-still-holds', 'rebuild-equals-live', 'explain-agrees-with-targets']
  expect(await checkLaws(sources, { drained: true })).toEqual({ ok: true, unchecked })
  await expect(checkLaw('fifo', sources)).rejects.toThrow("There is no law 'fifo'")
})

test('a backlog too long for the heap is followed all the same', async () => {
  const { records } = await delivered()
  const forged = forger(records)
  const [{ matches }, succeeded] = [forged.event('BusEventsMatched'), forged.event(SUCCEEDED)]
  matches[0].sequences = numbers(20_010)
  succeeded.attempts = numbers(20_009).map((sequence) => ({ ...succeeded.attempts[0], sequence }))
  const sources = await sourcesOf(records)
  expect(await checkLaw('ends-at-most-once', sources)).toMatchObject({ ok: true })
  expect((await checkLaw('everything-ends', sources, { drained: true })).firstBad.cause).toMatch(/20009\.$/)
})

test('events of one group may share a call, but none may pass one that is not in it', async () => {
  const { records } = await inOrder()
  const forged = forger(records)
  forged.event('SubscriberCreated').batching.MaxBatchSize = 10
  const [first, second] = [attemptIn(forged), attemptIn(forged, 1)]
  const holds = async () => (await checkLaw('fifo-order-holds', await sourcesOf(records))).ok
  second.startedMs = first.startedMs
  expect(await holds()).toBe(true)
  second.startedMs++
  expect(await holds()).toBe(false)
  forged.remove(SUCCEEDED)
  expect(await holds()).toBe(false)
})
