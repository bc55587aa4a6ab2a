import { describe, expect, it } from 'vitest'
import { AWS_QUOTAS } from '../../../domain/aws/quotas.js'
import { bodyOf, EVENTS, QUEUE, refusalOf, SHOP, useBus } from './classic.js'

const queues = (...ids) => ids.map((Id) => ({ Id, Arn: QUEUE }))

describe('rules', () => {
  const the = useBus()

  it('replaces a rule whole, and keeps its targets', async () => {
    const { classic } = the.bus
    await classic.createEventBus({ Name: 'orders' })
    const rule = { Name: 'big', EventBusName: 'orders' }
    const { RuleArn } = await classic.putRule({ ...rule, EventPattern: SHOP, State: 'DISABLED', Description: 'd' })
    expect(RuleArn).toBe(`${EVENTS}:rule/orders/big`)
    await classic.putTargets({ Rule: 'big', EventBusName: 'orders', Targets: queues('a') })
    const EventPattern = '{ "source": [{"wildcard": "s*"}] }'
    await classic.putRule({ ...rule, EventBusName: `${EVENTS}:event-bus/orders`, EventPattern })
    await the.bus.restart()

    expect(await bodyOf(the.bus.classic.describeRule(rule))).toEqual({
      ...rule,
      Arn: RuleArn,
      EventPattern,
      State: 'ENABLED',
      CreatedBy: '000000000000',
    })
    const { Targets } = await the.bus.classic.listTargetsByRule({ Rule: 'big', EventBusName: 'orders' })
    expect(Targets).toEqual(queues('a'))
  })

  it('refuses a rule that could never match or fire', async () => {
    const { classic } = the.bus
    await classic.createEventBus({ Name: 'orders' })
    const cases = [
      [{ EventPattern: '' }, 'ValidationException: Parameter(s) EventPattern or ScheduleExpression must be specified.'],
      [{ EventPattern: '{"a":[]}' }, 'InvalidEventPatternException: Event pattern is not valid. Reason: Empty arrays'],
      [{ ScheduleExpression: 'rate(1 minutes)' }, 'ValidationException: Parameter ScheduleExpression is not valid.'],
      [{ ScheduleExpression: 'rate(1 day)', EventBusName: 'orders' }, 'supported only on the default event bus.'],
      [{ EventPattern: SHOP, EventBusName: 'none' }, 'ResourceNotFoundException: Event bus none does not exist.'],
    ]
    for (const [request, text] of cases)
      expect(await refusalOf(classic.putRule({ Name: 'r', ...request }))).toContain(text)
    expect((await classic.listRules({})).Rules).toEqual([])
  })

  it('holds five targets, and is deleted only once it has none, as its bus is once it has no rules', async () => {
    const { classic } = the.bus
    const on = { EventBusName: 'orders' }
    await classic.createEventBus({ Name: 'orders' })
    await classic.putRule({ Name: 'r', EventPattern: SHOP, ...on })
    const put = (...ids) => classic.putTargets({ Rule: 'r', Targets: queues(...ids), ...on })
    expect(await bodyOf(put('e', 'd', 'c', 'b'))).toEqual({ FailedEntryCount: 0, FailedEntries: [] })
    expect(await refusalOf(put('a', 'f'))).toBe(
      'LimitExceededException: The requested resource exceeds the maximum number allowed.',
    )
    await put('a', 'b')
    const first = await classic.listTargetsByRule({ Rule: 'r', Limit: 2, ...on })
    const rest = await classic.listTargetsByRule({ Rule: 'r', NextToken: first.NextToken, ...on })
    expect([first, rest].map(({ Targets }) => Targets.map(({ Id }) => Id).join(''))).toEqual(['ab', 'cde'])

    expect(await refusalOf(classic.deleteRule({ Name: 'r', Force: true, ...on }))).toBe(
      "ValidationException: Rule can't be deleted since it has targets.",
    )
    await classic.removeTargets({ Rule: 'r', Ids: [...'abcde', 'unknown'], ...on })
    expect(await refusalOf(classic.deleteEventBus({ Name: 'orders' }))).toBe(
      "ValidationException: EventBus can't be deleted since it has rules.",
    )
    await classic.deleteRule({ Name: 'r', ...on })
    await classic.deleteRule({ Name: 'r', ...on })
    expect(await refusalOf(classic.enableRule({ Name: 'r', ...on }))).toBe(
      'ResourceNotFoundException: Rule r does not exist on EventBus orders.',
    )
    await classic.deleteEventBus({ Name: 'orders' })
    expect(await refusalOf(classic.deleteRule({ Name: 'r', ...on }))).toMatch(/Event bus orders does not exist/)
  })

  it('never leaves a rule on a deleted bus', async () => {
    const { classic } = the.bus
    await classic.createEventBus({ Name: 'orders' })
    const results = await Promise.all([
      refusalOf(classic.putRule({ Name: 'r', EventPattern: SHOP, EventBusName: 'orders' })),
      refusalOf(classic.deleteEventBus({ Name: 'orders' })),
    ])
    expect(results.filter((result) => result === 'accepted')).toHaveLength(1)
  })

  it('never leaves an archive on a deleted bus', async () => {
    const { classic, runtime } = the.bus
    const { EventBusArn } = await classic.createEventBus({ Name: 'orders' })
    const caller = { account: '000000000000', region: 'us-east-1', keyLabel: 'me', verified: false, requestId: 'r' }
    const [created, deleted] = await Promise.all([
      runtime.service('classic', 'CreateArchive', { ArchiveName: 'all', EventSourceArn: EventBusArn }, caller),
      runtime.service('classic', 'DeleteEventBus', { Name: 'orders' }, caller),
    ])
    expect([created.right?.State, deleted.left?.message]).toEqual([
      'ENABLED',
      "EventBus can't be deleted since it has rules.",
    ])
  })

  it("lists one bus's rules, by prefix or by target", async () => {
    const { classic } = the.bus
    await classic.createEventBus({ Name: 'default2' })
    await classic.putRule({ Name: 'aa', EventPattern: SHOP, EventBusName: 'default2' })
    for (const Name of ['b', 'ab', 'ac']) await classic.putRule({ Name, EventPattern: SHOP })
    for (const Rule of ['b', 'ac']) await classic.putTargets({ Rule, Targets: queues('q') })
    expect((await classic.listRules({ NamePrefix: 'a' })).Rules.map(({ Name }) => Name)).toEqual(['ab', 'ac'])
    expect((await classic.listRuleNamesByTarget({ TargetArn: QUEUE })).RuleNames).toEqual(['ac', 'b'])
  })

  it('matches each event once, against the rules in force, for each target', async () => {
    const { classic } = the.bus
    await classic.putRule({ Name: 'shop', EventPattern: '{"source":[{"wildcard":"s*p"}]}' })
    await classic.putRule({ Name: 'timed', ScheduleExpression: 'rate(1 day)' })
    await classic.putTargets({ Rule: 'shop', Targets: queues('a', 'b') })
    await classic.putTargets({ Rule: 'timed', Targets: queues('c') })
    let seen = 0
    const targetsOf = async (more?) => {
      await classic.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Placed', Detail: '{}', ...more }] })
      await the.bus.settle()
      const matched = (await the.bus.recorded()).filter(({ event }) => event.type === 'BusEventsMatched')
      const { directory } = the.bus.runtime.context.projections
      const matches = matched.flatMap(({ event }) => event.matches).slice(seen)
      seen += matches.length
      return matches.map(({ subscriberId }) => directory.byId(subscriberId).name).sort()
    }
    expect(await targetsOf()).toEqual(['shop/a', 'shop/b'])
    expect(await targetsOf({ Source: 'other' })).toEqual([])
    expect(await targetsOf({ EventBusName: 'missing' })).toEqual([])
    await classic.disableRule({ Name: 'shop' })
    expect(await targetsOf()).toEqual([])
    await classic.enableRule({ Name: 'shop' })
    await classic.removeTargets({ Rule: 'shop', Ids: ['a'] })
    expect(await targetsOf()).toEqual(['shop/b'])
    await classic.putRule({ Name: 'shop', ScheduleExpression: 'rate(1 day)' })
    expect(await targetsOf()).toEqual([])
    await classic.putRule({ Name: 'timed', EventPattern: SHOP })
    expect(await targetsOf()).toEqual(['timed/c'])
  })
})

describe("rules under AWS's quotas", () => {
  const quotas = { ...AWS_QUOTAS, classicBuses: 1, rulesPerBus: 2, wildcardRulesPerBus: 1 }
  const the = useBus({ settings: { quotas } })

  it('refuses what is over a quota, and still replaces what exists', async () => {
    const { classic } = the.bus
    const put = (Name, EventPattern) => refusalOf(classic.putRule({ Name, EventPattern }))
    const wild = '{"source":[{"anything-but":{"wildcard":"a*"}}]}'
    const over = expect.stringMatching(/^LimitExceededException/)
    const results = [await put('a', wild), await put('b', wild), await put('b', SHOP), await put('c', SHOP)]
    expect([...results, await put('a', wild)]).toEqual(['accepted', over, 'accepted', over, 'accepted'])
    expect(await put('a', JSON.stringify({ source: ['x'.repeat(2048)] }))).toBe(
      'InvalidEventPatternException: Parameter EventPattern for rule a exceeds limit of 2048.',
    )
    await classic.createEventBus({ Name: 'one' })
    expect(await refusalOf(classic.createEventBus({ Name: 'two' }))).toEqual(over)
    const Statement = { Sid: 'x'.repeat(10_240), Effect: 'Allow', Principal: '*', Action: '*', Resource: '*' }
    expect(await refusalOf(classic.putPermission({ Policy: JSON.stringify({ Statement }) }))).toMatch(
      /^PolicyLengthExceededException/,
    )
  })
})
