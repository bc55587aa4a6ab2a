import { expect, onTestFinished, test, vi } from 'vitest'
import { createProgram } from '../../../infrastructure/cli/program.js'
import { Pipes } from '../../../infrastructure/pipes/pipes.js'
import { startCommands } from '../../infrastructure/cli/commands.js'
import { arnOf, order, resource, rule, SECRET, subscriber, templates, toFunction } from './stack.js'

const start = async (settings = {}) => {
  const scene = await startCommands({ settings })
  scene.answer = ({ path }) => ({ status: 200, body: Buffer.from(path === '/token' ? '{"access_token":"t"}' : '') })
  const write = templates()
  const apply = (change, ...words) => scene.json('apply', write(change), '--region', 'us-east-1', ...words)
  return Object.assign(scene, {
    write,
    apply,
    /** What applying did, by logical id, apart from what it left unchanged. */
    changes: async (...given) =>
      Object.fromEntries(
        (await apply(...given)).resources.flatMap(({ logicalId, name, action }) =>
          action === 'unchanged' ? [] : [[logicalId ?? name, action]],
        ),
      ),
    send: (status) => scene.classic.putEvents(order(status)).then(() => scene.settle()),
    rules: async () => (await scene.classic.listRules({ EventBusName: 'orders' })).Rules.map(({ Name }) => Name),
    targets: async (Rule) =>
      (await scene.classic.listTargetsByRule({ EventBusName: 'orders', Rule })).Targets.map(({ Id }) => Id),
  })
}

test('applying again changes nothing, a changed source updates, and what has left is deleted', async () => {
  const scene = await start()
  const first = (all) => {
    all.Paid = rule('paid', toFunction('a'), toFunction('b'))
    all.Open = resource('Events::EventBusPolicy', {
      EventBusName: { Ref: 'Orders' },
      StatementId: 'partner',
      Action: 'events:PutEvents',
      Principal: '111111111111',
    })
  }
  expect(Object.values(await scene.changes(first))).toEqual(Array(6).fill('create'))
  const recorded = await scene.recorded()
  expect(await scene.changes(first)).toEqual({})
  expect(await scene.recorded()).toEqual(recorded)

  const naming = { EventBusName: 'orders', Rule: 'shop-Paid' }
  await scene.classic.putTargets({ ...naming, Targets: [{ Id: 'mine', Arn: 'arn:aws:sqs:us-east-1:000000000000:q' }] })
  await scene.classic.disableRule({ EventBusName: 'orders', Name: 'shop-Paid' })
  const second = (all) => {
    all.Paid = rule('settled', toFunction('b'), toFunction('c'))
    delete all.Refunded
    delete all.Hook
  }
  const expected = { Paid: 'update', Refunded: 'delete', Open: 'delete', Hook: 'keep' }
  expect(await scene.changes(second, '--dry-run')).toEqual(expected)
  expect(await scene.rules()).toEqual(['shop-Paid', 'shop-Refunded'])
  expect(await scene.changes(second)).toEqual(expected)
  expect([await scene.rules(), await scene.targets('shop-Paid')]).toEqual([['shop-Paid'], ['b', 'c', 'mine']])
  expect(await scene.classic.describeRule({ EventBusName: 'orders', Name: 'shop-Paid' })).toMatchObject({
    State: 'DISABLED',
    EventPattern: expect.stringContaining('settled'),
  })
  expect((await scene.classic.describeEventBus({ Name: 'orders' })).Policy).toBeUndefined()
  expect(await scene.changes(second)).toEqual({})
  expect((await scene.ledgerbus('history', 'Refunded')).stdout).toMatch(/template\.json \(Refunded\), deleted rule/)
})

test('a change that was cut short is undone by applying the old source again', async () => {
  const scene = await start()
  await scene.apply()
  const Targets = [...'abcd'].map((Id) => ({ Id, Arn: 'arn:aws:sqs:us-east-1:000000000000:q' }))
  await scene.classic.putTargets({ EventBusName: 'orders', Rule: 'shop-Paid', Targets })
  const oneTooMany = (all) => (all.Paid = rule('settled', toFunction('ship'), toFunction('more')))
  await expect(scene.apply(oneTooMany)).rejects.toThrow(/\(Paid\).*can have 5 targets.*Applying again carries on/s)
  expect(await scene.changes()).toEqual({ Paid: 'update' })
  const { EventPattern } = await scene.classic.describeRule({ EventBusName: 'orders', Name: 'shop-Paid' })
  expect(EventPattern).toContain('paid')
})

test('a subscriber or a pipe that no update can change is replaced, and one that has left is deleted', async () => {
  const scene = await start()
  const including = (target, source) => (all) => {
    Object.assign(all, { Journal: resource('EventsV2::EventBus', { Name: 'journal' }), Audit: subscriber(target) })
    all[source] = resource('SQS::Queue')
    all.Feed = resource('Pipes::Pipe', { Source: arnOf(source), Target: arnOf('Ship'), RoleArn: arnOf('Role') })
  }
  await scene.apply(including('Ship', 'Old'))
  expect(await scene.changes(including('Hook', 'New'))).toEqual({ Audit: 'replace', Feed: 'replace' })
  expect((await scene.v2.listSubscribers({})).Subscribers).toMatchObject([{ TargetArn: expect.stringMatching(/Hook/) }])
  expect((await scene.call('DescribePipe', { Name: 'shop-Feed' })).Source).toMatch(/shop-New$/)
  expect(await scene.changes()).toEqual({ Audit: 'delete', Feed: 'delete', Journal: 'keep' })
  expect([(await scene.v2.listSubscribers({})).Subscribers, (await scene.call('ListPipes', {})).Pipes]).toEqual([
    [],
    [],
  ])
})

test('another file of the same folder is the same stack only if it has a resource in common', async () => {
  const scene = await start()
  await scene.apply()
  const unrelated = () => ({ only: { Nightly: resource('Events::Rule', { ScheduleExpression: 'rate(1 day)' }) } })
  const applyAs = (name, change) => scene.json('apply', scene.write(change, name), '--region', 'us-east-1')
  await applyAs('other.json', unrelated)
  expect(await scene.rules()).toEqual(['shop-Paid', 'shop-Refunded'])
  await applyAs('next.json', (all) => delete all.Paid)
  expect(await scene.rules()).toEqual(['shop-Refunded'])
  expect((await scene.classic.listRules({})).Rules).toHaveLength(1)
})

test('the rules of a nested stack go with it, but not because it could not be read', async () => {
  const scene = await start()
  scene.write(() => ({ only: { Tick: resource('Events::Rule', { ScheduleExpression: 'rate(1 day)' }) } }), 'child.json')
  const nesting = (TemplateURL) => (all) => (all.Child = resource('CloudFormation::Stack', { TemplateURL }))
  expect((await scene.changes(nesting('child.json'))).Tick).toBe('create')
  expect(await scene.changes(nesting('gone.json'))).toEqual({})
  expect(await scene.changes()).toEqual({ Tick: 'delete' })
})

test('every problem is reported at once with its place, without a secret, and nothing changes', async () => {
  const scene = await start()
  const recorded = await scene.recorded()
  const { message } = await scene
    .apply((all) => {
      all.Paid = rule('paid', toFunction('ship', { Input: SECRET }))
      all.Refunded.Properties.ScheduleExpression = 'rate(1 day)'
      all.Hook.Properties.InvocationEndpoint = 'http://partner.test'
    })
    .catch((error) => error)
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/template\.json:\d+ \(Hook\): The API destination 'shop-Hook' was refused: .*Plain HTTP/),
    expect.stringMatching(/\(Paid\): .*JSON syntax error.*\*\*\*\*.* Correct its definition\.$/),
    expect.stringMatching(/\(Refunded\): .*only on the default event bus/),
    '3 problems. Nothing was changed.',
  ])
  expect(message).not.toContain(SECRET)
  expect(await scene.recorded()).toEqual(recorded)
})

test('nothing is sent and no token fetched, also after a restart, until the destination is allowed', async () => {
  const scene = await start()
  const { warnings } = await scene.apply()
  expect(warnings).toMatchObject([{ logicalId: 'Hook', remedy: expect.stringContaining('allowDestinations') }])
  await scene.send('refunded')
  // A destination that has left its stack still came from it.
  await scene.apply((all) => {
    all.Refunded.Properties.Targets[0].Arn = scene.runtime.context.projections.apiDestinations.all().at(-1).arn
    all.Other = all.Hook
    delete all.Hook
  })
  await scene.restart()
  await scene.send('refunded')
  expect(scene.requests).toEqual([])
  const failures = JSON.stringify(await scene.eventsOf('DeliveryAttemptsFailed'))
  expect(failures).toContain('Add Hook to the setting allowDestinations')

  scene.runtime.context.settings.allowDestinations = ['shop-Hook']
  await scene.restart()
  await scene.send('refunded')
  expect([...new Set(scene.requests.map(({ path }) => path))]).toEqual(['/token', '/hook'])
})

test('a route takes a logical id, and a routed destination needs no token', async () => {
  const got = []
  const note = (name) => () => void got.push(name)
  const scene = await start({ routes: { Ship: note('Ship'), 'shop:Hook': note('Hook') } })
  expect((await scene.apply()).warnings).toEqual([])
  await scene.send('paid')
  await scene.send('refunded')
  expect([got, scene.requests]).toEqual([['Ship', 'Hook'], []])
})

test('when a destination is made again, the rule that names it is given its new ARN', async () => {
  const scene = await start()
  await scene.apply()
  await scene.classic.deleteApiDestination({ Name: 'shop-Hook' })
  expect(await scene.changes()).toEqual({ Hook: 'missing' })
  const remade = (all) => (all.Hook.Properties.Description = 'Made again')
  expect(await scene.changes(remade)).toEqual({ Hook: 'create', Refunded: 'update' })
})

test("an access key applies only its own account's stacks, and a read-only one none", async () => {
  const key = (id, more) => ({ id, secret: 'not-a-secret', account: '000000000000', ...more })
  const scene = await start({ accessKeys: [key('tester'), key('viewer', { readOnly: true })] })
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'not-a-secret')
  try {
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'viewer')
    await expect(scene.apply()).rejects.toThrow('read-only')
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'tester')
    const elsewhere = (all) => (all.Paid.Properties.EventBusName = 'arn:aws:events:us-east-1:111111111111:event-bus/b')
    await expect(scene.apply(elsewhere)).rejects.toThrow('is in account 111111111111')
    expect((await scene.changes()).Paid).toBe('create')
  } finally {
    vi.unstubAllEnvs()
  }
})

test('a starting point is judged against its bus before anything is made', async () => {
  const scene = await start()
  const StartingPoint = scene.clock.nowMs() / 1000
  await scene.clock.advance(600_000)
  const startingAt = (StartingPoint) => (all) => {
    Object.assign(all, { Journal: resource('EventsV2::EventBus', { Name: 'journal' }), Audit: subscriber('Ship') })
    const PointInTimeConfiguration = { PointType: 'TIMESTAMP', StartingPoint }
    Object.assign(all.Audit.Properties, { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
  }
  await expect(scene.apply(startingAt(StartingPoint))).rejects.toThrow(/retention window.*Nothing was changed/s)
  await scene.apply((all) => (all.Journal = resource('EventsV2::EventBus', { Name: 'journal' })))
  await scene.clock.advance(600_000)
  await scene.apply(startingAt(StartingPoint + 600))
  const [{ SubscriberArn }] = (await scene.v2.listSubscribers({})).Subscribers
  const described = await scene.v2.describeSubscriber({ SubscriberArn })
  expect(described.PointInTimeConfiguration.StartingPoint).toEqual(new Date((StartingPoint + 600) * 1000))
})

test('a dry run with no endpoint asks no server', async () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true)
  await createProgram().parseAsync(['apply', templates()(), '--dry-run', '--json'], { from: 'user' })
  const [[printed]] = write.mock.calls
  write.mockRestore()
  expect(JSON.parse(printed).resources).toContainEqual({
    kind: 'rules',
    name: 'shop-Paid',
    stack: 'shop',
    logicalId: 'Paid',
  })
})

test('subscribers of several buses are made together, each after any whose ARN it needs', async () => {
  const scene = await start()
  const { resources } = await scene.apply((all) => {
    for (const bus of ['a', 'b']) all[bus] = resource('EventsV2::EventBus', { Name: bus })
    for (const Name of ['a1', 'a2', 'b1', 'b2']) {
      const Description = Name === 'b1' ? { Ref: 'a2' } : undefined
      all[Name] = subscriber('Ship')
      Object.assign(all[Name].Properties, { Name, EventBusArn: { Ref: Name[0] }, Description })
    }
  })
  const made = Object.fromEntries(
    resources.flatMap(({ kind, name, arn }) => (kind === 'subscribers' ? [[name, arn]] : [])),
  )
  expect(Object.keys(made)).toEqual(['a1', 'a2', 'b1', 'b2'])
  expect((await scene.v2.describeSubscriber({ SubscriberArn: made.b1 })).Description).toBe(made.a2)
})

test('a pipe whose source had no endpoint starts when it is applied to a server that has one', async () => {
  const scene = await start()
  const withPipe = (all) =>
    void Object.assign(all, {
      Queue: resource('SQS::Queue'),
      Feed: resource('Pipes::Pipe', { Source: arnOf('Queue'), Target: arnOf('Ship'), RoleArn: arnOf('Role') }),
    })
  const state = async () => (await scene.call('DescribePipe', { Name: 'shop-Feed' })).CurrentState
  await scene.apply(withPipe)
  expect([await scene.changes(withPipe), await state()]).toEqual([{}, 'CREATE_FAILED'])

  const checkSource = vi.spyOn(Pipes.prototype, 'checkSource').mockResolvedValue(undefined)
  const take = vi.spyOn(Pipes.prototype, 'take').mockReturnValue(undefined)
  onTestFinished(() => [checkSource, take].forEach((spy) => spy.mockRestore()))
  scene.runtime.context.settings.endpoints = { sqs: scene.endpoint }
  expect([await scene.changes(withPipe), await state()]).toEqual([{ Feed: 'update' }, 'RUNNING'])
  expect(await scene.changes(withPipe)).toEqual({})
})
