// The commands that change or remove what exists: `update`, `unsubscribe`, `replay`, and names in `call`.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { OPERATION_NAMES } from '../../../infrastructure/api/apis.js'
import { createProgram } from '../../../infrastructure/cli/program.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { scratchFolder } from '../../e2e/processes.js'
import { dataFilter, HOUR, jsonata, MINUTE, ROLE, SECOND } from '../../support/scene.js'
import { HOOK, startCommands } from './commands.js'

const METADATA = { Scope: 'METADATA', Pattern: '{"shop":["eu"]}' }
const RetryPolicy = { MaxRetryAttempts: 20, MaxEventAgeInSeconds: 3600 }

const pathsOf = ({ changes }) => changes.map(({ path }) => path)
const namesOf = async (bus) => (await collect(bus.inspector.resources({}))).map(({ kind, name }) => `${kind} ${name}`)

const fileOf = (request) => {
  const file = join(scratchFolder(), 'request.json')
  writeFileSync(file, JSON.stringify(request))
  return file
}

describe('update', () => {
  test('changes the fields that are named, and no others', async () => {
    const bus = await startCommands()
    const { SubscriberArn } = await bus.subscribe({
      Name: 'ship',
      Description: 'ships',
      RetryPolicy,
      Transformer: jsonata('1'),
      FilterConfiguration: { Filters: [...dataFilter({ n: [1] }).Filters, METADATA] },
      HttpParameters: { HeaderParameters: { a: '1' }, QueryStringParameters: { b: '2' } },
    })
    const header = 'InvokeConfiguration.HttpParameters.HeaderParameters.x.id'
    const [data, metadata] = ['DATA', 'METADATA'].map((scope) => `FilterConfiguration.Filters[${scope}].Pattern`)
    for (const [words, changed] of [
      [['--retries', '9'], ['RetryPolicy.MaxRetryAttempts']],
      [['--set', 'RetryPolicy={"MaxRetryAttempts":8}'], ['RetryPolicy.MaxRetryAttempts']],
      [['--filter', '{"n":[2]}'], [data]],
      [['--set', `${header}=7`], [header]],
      [['--unset', metadata], [metadata]],
      [
        ['--unset', 'filter', '--unset', 'Description'],
        ['Description', data],
      ],
      [
        ['--set', 'Transformer.Type=RAW'],
        ['Transformer.Type', 'Transformer.JsonataConfiguration.Expression'],
      ],
      [['--retries', '8'], []],
    ]) {
      const answer = await bus.json('update', 'ship', ...words)
      expect([pathsOf(answer), answer.applied]).toEqual([changed, changed.length > 0])
      expect(JSON.stringify(answer)).not.toContain('silentReset')
    }
    expect(await bus.v2.describeSubscriber({ SubscriberArn })).toMatchObject({
      RetryPolicy: { ...RetryPolicy, MaxRetryAttempts: 8 },
      InvokeConfiguration: {
        HttpParameters: { HeaderParameters: { a: '1', 'x.id': '7' }, QueryStringParameters: { b: '2' } },
      },
    })
    expect((await collect(bus.inspector.history({ resource: 'ship' }))).at(-1).summary).toContain(
      'ledgerbus-cli updated',
    )
  })

  test('shows the what-if first, and leads to what the filter missed', async () => {
    const bus = await startCommands()
    await bus.subscribe({ Name: 'ship', FilterConfiguration: dataFilter({ n: [1] }) })
    await bus.publish({ n: 2 })
    onTestFinished(() => void (process.exitCode = undefined))
    expect(await bus.json('update', 'ship', '--unset', 'filter', '--check')).toMatchObject({ applied: false })
    expect(process.exitCode).toBe(1)
    const { stdout } = await bus.ledgerbus('update', 'ship', '--unset', 'filter')
    expect(stdout).toMatch(/Newly matched: 1.*Updated orders\/ship.*redrive orders\/ship --missed/s)
    expect((await bus.ledgerbus('redrive', 'ship', '--missed')).stdout).toContain('1 missed event will be delivered')
  })

  test('applies the file that what-if took, unless it resets a field or is out of date', async () => {
    const bus = await startCommands()
    const ship = await bus.subscribe({ Name: 'ship', RetryPolicy })
    const file = fileOf({ RetryPolicy: { MaxRetryAttempts: 9 } })
    await expect(bus.json('update', 'ship', file)).rejects.toThrow('would reset RetryPolicy.MaxEventAgeInSeconds')
    const suggested = async () =>
      /ledgerbus (update .*) --endpoint/.exec((await bus.ledgerbus('what-if', 'ship', file)).stdout)[1].split(' ')
    const outdated = await suggested()
    await ship.update({ Description: 'meanwhile' })
    await expect(bus.json(...outdated)).rejects.toMatchObject({ code: 'ConcurrentModification' })
    expect((await bus.json(...(await suggested()))).applied).toBe(true)
  })

  test.each(['subscriber', 'rule'])(
    'of a %s fails if another is recorded between its read and its append',
    async (owner) => {
      const bus = await startCommands({ owner })
      const ship = await bus.subscribe({ Name: 'ship' })
      const caller = { account: '000000000000', region: 'us-east-1', keyLabel: 'late', verified: false, requestId: 'r' }
      const sources = bus.runtime.sourcesFor(caller)
      const call = (...given) => ship.update({ RetryPolicy }).then(() => sources.call(...given))
      const updating = createInspector({ ...sources, call }).update({ subscriber: 'ship', set: { retries: 1 } })
      await expect(updating).rejects.toMatchObject({ code: 'ConcurrentModification' })
      expect((await bus.eventsOf('CallRefused')).map(({ code }) => code)).toEqual(['ConcurrentModification'])
    },
  )

  test('keeps a rule disabled, and the rest of its target', async () => {
    const bus = await startCommands({ owner: 'rule' })
    await bus.subscribe({ Name: 'ship' })
    await bus.classic.disableRule({ Name: 'ship', EventBusName: 'orders' })
    const update = async (subscriber, set) => pathsOf(await bus.inspector.update({ subscriber, set }))
    expect(await update('ship', { filter: { source: ['other'] } })).toEqual(['EventPattern'])
    expect(await update('ship', { retries: 1 })).toEqual(['Targets[target].RetryPolicy.MaximumRetryAttempts'])
    expect(await update('orders/ship/target', { InputPath: null })).toEqual(['Targets[target].InputPath'])
    expect((await bus.ledgerbus('update', 'ship', '--retries', '2')).stdout).not.toContain('default bus')
    await expect(update('ship', { 'Targets[other].Input': '1' })).rejects.toThrow('The choices are: target')
    await expect(update('ship', { State: 'ENABLED', retries: 2 })).rejects.toThrow('different calls')
  })

  test('takes a pipe', async () => {
    const bus = await startCommands()
    const SourceParameters = { SqsQueueParameters: { BatchSize: 1, MaximumBatchingWindowInSeconds: 2 } }
    const Source = 'arn:aws:sqs:us-east-1:000000000000:in'
    await bus.call('CreatePipe', {
      Name: 'p',
      Source,
      SourceParameters,
      Target: bus.TargetArn,
      RoleArn: ROLE,
      DesiredState: 'STOPPED',
    })
    const window = 'SourceParameters.SqsQueueParameters.MaximumBatchingWindowInSeconds'
    const filter = 'SourceParameters.FilterCriteria.Filters[0].Pattern'
    expect(pathsOf(await bus.json('update', 'p', '--set', `${window}=3`, '--filter', '{"body":["a"]}')).sort()).toEqual(
      [filter, window],
    )
    expect(pathsOf(await bus.json('update', 'p', '--unset', 'filter'))).toEqual([filter])
  })

  test('refuses a field that it cannot change, a bad value, and a GET', async () => {
    const bus = await startCommands()
    await bus.subscribe({ Name: 'ship' })
    const before = (await bus.recorded()).length
    for (const [field, problem] of [
      ['RetryPolicy.Max=1', 'The fields there are MaxRetryAttempts'],
      ['InvokeConfiguration.TargetArn=x', "no field 'TargetArn'"],
      ['constructor.name=x', 'no field'],
      ['RetryPolicy.MaxRetryAttempts=many', 'be an integer'],
    ])
      await expect(bus.json('update', 'ship', '--set', field)).rejects.toThrow(problem)
    expect((await fetch(`${bus.endpoint}/api/update?subscriber=ship&set=a`)).status).toBe(400)
    expect(await bus.recorded()).toHaveLength(before)
  })
})

describe('unsubscribe', () => {
  test('removes a destination and its connection with their last user, and never the bus', async () => {
    const bus = await startCommands()
    const before = await namesOf(bus)
    for (const name of ['a', 'b']) await bus.json('subscribe', 'orders', HOOK, '--name', name)
    await bus.json('subscribe', 'orders', `${HOOK}?token=1`, '--name', 'c')
    expect((await bus.json('unsubscribe', 'a')).kept).toMatchObject([{ reason: 'it is used by orders/b' }])
    expect((await bus.json('unsubscribe', 'b', '--dry-run')).removed).toHaveLength(3)
    for (const name of ['b', 'c']) expect((await bus.json('unsubscribe', name)).removed).toHaveLength(3)
    expect(await namesOf(bus)).toEqual(before)
  })

  test('leaves what a rule uses and what subscribe did not make, and abandons events only if forced', async () => {
    const bus = await startCommands()
    const { apiDestinationArn: Arn } = await bus.json('subscribe', 'orders', HOOK, '--name', 'a')
    await bus.classic.putRule({ Name: 'r', EventPattern: '{"source":["a"]}' })
    await bus.classic.putTargets({ Rule: 'r', Targets: [{ Id: 't', Arn, RoleArn: ROLE }] })
    expect((await bus.json('unsubscribe', 'a')).kept).toMatchObject([{ reason: 'it is used by default/r/t' }])
    await bus.subscribe({ Name: 'own', State: 'STOPPED' })
    await bus.publish({ n: 1 })
    await expect(bus.json('unsubscribe', 'own')).rejects.toThrow('1 event waiting')
    expect(await bus.json('unsubscribe', 'own', '--force')).toMatchObject({
      abandoned: 1,
      kept: [{ reason: 'subscribe did not make it' }],
    })
  })

  test("takes a rule or one of its targets, and refuses a name that is also a subscriber's", async () => {
    const bus = await startCommands()
    await bus.subscribe({ Name: 'r' })
    const before = await namesOf(bus)
    await bus.classic.putRule({ Name: 'r', EventPattern: '{"source":["a"]}' })
    const Targets = ['a', 'b', 'c'].map((Id) => ({ Id, Arn: bus.TargetArn, RoleArn: ROLE }))
    await bus.classic.putTargets({ Rule: 'r', Targets })
    await expect(bus.json('unsubscribe', 'r')).rejects.toThrow('could be more than one')
    expect((await bus.json('unsubscribe', 'default/r/a')).removed).toMatchObject([{ name: 'r/a' }])
    for (const words of [['--dry-run'], []])
      expect((await bus.json('unsubscribe', 'default/r', ...words)).removed).toHaveLength(3)
    expect((await namesOf(bus)).filter((name) => name !== 'classic-bus default')).toEqual(before)
  })
})

test.each([
  ['subscribe', 'orders', HOOK],
  ['receive', 'orders', '--from', 'github'],
])("%s makes no second bus with a classic bus's name", async (...words) => {
  const bus = await startCommands({ owner: 'rule' })
  const before = await namesOf(bus)
  await expect(bus.json(...words)).rejects.toThrow('is a classic bus')
  expect(await namesOf(bus)).toEqual(before)
})

test('a replay counts as having sent what was missed, unless it failed or made other requests', async () => {
  const bus = await startCommands()
  const ship = await bus.subscribe({ Name: 'ship', FilterConfiguration: dataFilter({ n: [0] }) })
  await bus.publish({ n: 1 }, { n: 2 })
  await ship.update({ FilterConfiguration: dataFilter({ n: [1, 2] }) })
  await bus.subscribe({ Name: 'other', HttpParameters: { HeaderParameters: { customer: 'other' } } })
  const missed = async () => (await bus.json('redrive', 'ship', '--missed', '--dry-run')).selected
  const replay = async (subscriber, name) => {
    await bus.json('replay', subscriber, '--all', '--name', name)
    await bus.clock.advance(MINUTE)
  }
  await replay('other', 'first')
  expect(await missed()).toBe(2)
  bus.answer = ({ body }) => (JSON.parse(body).n === 2 ? 400 : 200)
  await replay('ship', 'second')
  expect(await missed()).toBe(1)
  await bus.json('unsubscribe', 'second')
  await bus.clock.advance(MINUTE)
  expect(await missed()).toBe(1)
  const PointInTimeConfiguration = { PointType: 'HORIZON', EndPoint: new Date(bus.clock.nowMs()) }
  await bus.subscribe({ Name: 'third', State: 'STOPPED', StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
  await expect(missed()).rejects.toThrow('orders/third is replaying')
})

test.each(['subscriber', 'rule'])('replay sends a period again to a %s', async (owner) => {
  const bus = await startCommands({ owner })
  await bus.subscribe({ Name: 'ship', FilterConfiguration: dataFilter({ n: [1, 2] }) })
  if (owner === 'rule') await bus.json('call', 'CreateArchive', '{"ArchiveName":"past","EventSourceArn":"orders"}')
  await bus.publish({ n: 1 })
  await bus.clock.advance(HOUR)
  await bus.publish({ n: 2 }, { n: 3 })
  await bus.clock.advance(SECOND)
  const source = owner === 'rule' ? ['past', '--rule', 'ship'] : ['ship']
  for (const period of [
    ['--since', '30m'],
    ['--all', '--until', '30m'],
  ]) {
    await bus.json('replay', ...source, ...period)
    await bus.clock.advance(MINUTE)
  }
  await bus.publish({ n: 2 })
  expect(bus.bodies().map((body) => JSON.parse(body).n)).toEqual([1, 2, 2, 1, 2])
})

test('call takes names for ARNs, and its help lists every operation', async () => {
  const bus = await startCommands()
  const request = {
    Name: 'a',
    EventBusArn: 'orders',
    Description: 'hook',
    InvokeConfiguration: { TargetArn: 'hook', RoleArn: ROLE },
  }
  await bus.json('call', 'CreateSubscriber', JSON.stringify(request))
  expect(await bus.json('call', 'DescribeSubscriber', '{"SubscriberArn":"orders/a"}')).toMatchObject({
    EventBusArn: bus.EventBusArn,
    Description: 'hook',
    InvokeConfiguration: { TargetArn: bus.TargetArn },
  })
  await expect(bus.json('call', 'DeleteSubscriber', '{"SubscriberArn":"b"}')).rejects.toThrow(
    "There is no subscriber 'b'",
  )

  let help = ''
  const call = createProgram().commands.find((each) => each.name() === 'call')
  call.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
  const listed = help.split(/[\s:]+/)
  expect(
    Object.values(OPERATION_NAMES)
      .flat()
      .filter((name) => !listed.includes(name)),
  ).toEqual([])
  expect(help).toContain('classic:PutEvents')
})
