import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { inspectLedger, whatIfTemplates } from '../../../infrastructure/index.js'
import { startCommands } from '../../infrastructure/cli/commands.js'
import {
  AWS,
  busLog,
  deadLetter,
  envelope,
  LOG_GROUP,
  logLine,
  QUEUE,
  startImports,
  trailRecord,
} from '../investigations/aws-evidence.js'
import { arnOf, order, resource, rule, SECRET, subscriber, templates, toFunction } from './stack.js'

const reasonsIn = ({ notJudged }) => notJudged.map(({ name, reason }) => `${name} ${reason}`)
const lossesIn = ({ losses }) =>
  losses.map(({ logicalId, name, events, examples }) => [logicalId ?? name, events, ...examples[0].findings])
const changedIn = ({ rules }) =>
  Object.fromEntries(rules.flatMap(({ name, change }) => (change === 'unchanged' ? [] : [[name, change]])))

describe('on a server that runs the stack', () => {
  /** Three orders are paid, and one is refunded. `ask` changes what `deployed` made. */
  const start = async (deployed: (all) => unknown = () => {}) => {
    const scene = await startCommands()
    const write = templates()
    await scene.json('apply', write(deployed), '--region', 'us-east-1')
    for (const status of ['paid', 'paid', 'paid', 'refunded']) await scene.classic.putEvents(order(status))
    await scene.settle()
    const changed = (change) => write((all) => void (deployed(all), change(all)), 'new.json')
    const ask = async (change, ...words) => {
      const answer = await scene.json('what-if', '--template', changed(change), ...words)
      // The old template and the ledger hold the same configuration.
      const other = await scene.json('what-if', '--template', changed(change), '--against', write(deployed), ...words)
      for (const member of ['harmless', 'noLongerDelivered', 'targets']) expect(other[member]).toEqual(answer[member])
      return answer
    }
    return Object.assign(scene, { write, changed, ask })
  }

  test('a narrower pattern fails the check, with the rule, the condition and examples', async () => {
    const scene = await start()
    const recorded = await scene.recorded()
    onTestFinished(() => void (process.exitCode = undefined))
    await scene.ledgerbus(
      'what-if',
      '--template',
      scene.changed(() => {}),
      '--check',
    )
    expect(process.exitCode).toBeUndefined()

    const file = scene.changed((all) => (all.Paid.Properties.EventPattern.detail.status = ['Paid']))
    const { stdout } = await scene.ledgerbus('what-if', '--template', file, '--since', '7d', '--check')
    expect(process.exitCode).toBe(1)
    expect(stdout).toMatch(/^3 of last week's events would no longer reach any target\.\n/)
    expect(stdout).toMatch(/orders\/shop-Paid: 3 events .*new\.json:\d+ \(Paid\)\n.*"status":"paid"/)
    expect(stdout).toContain('detail.status is "paid", and the pattern wants ["Paid"]. Only the letter case differs')
    expect(await scene.recorded()).toEqual(recorded)
  })

  test('it goes by target ARN, whichever rule takes the event there', async () => {
    const { ask } = await start()
    const renamed = (all) => {
      all.Settled = all.Paid
      all.Settled.Properties.Targets[0].Id = 'other'
      delete all.Paid
    }
    const answer = await ask(renamed)
    expect([answer.harmless, changedIn(answer)]).toEqual([true, { 'orders/shop-Settled': 'replaced' }])

    const merged = (input) => (all) => {
      all.Either = rule('paid', toFunction('ship', input))
      all.Either.Properties.EventPattern.detail.status.push('free')
      delete all.Paid
    }
    expect(await ask(merged({ InputPath: '$.detail' }))).toMatchObject({
      harmless: true,
      matchedBefore: 4,
      matchedAfter: 4,
    })
    const reshaped = await ask(merged({ InputPath: '$.detail.status' }))
    expect(reshaped).toMatchObject({ harmless: false, payloadChanged: 3, noLongerMatched: 0, newlyMatched: 0 })
    expect(reshaped.examples.payloadChanged[0].differences).toEqual([
      { path: 'body', from: '{"status":"paid"}', to: '"paid"' },
    ])

    expect(await ask((all) => (all.Twice = all.Paid))).toMatchObject({ harmless: false, newlyMatched: 3 })
    const moved = await ask((all) => {
      all.Bill = resource('Lambda::Function')
      all.Paid.Properties.Targets[0].Arn = arnOf('Bill')
    })
    expect(moved).toMatchObject({ harmless: false, noLongerDelivered: 0, noLongerMatched: 3, newlyMatched: 3 })
  })

  test('it says what was removed or disabled, and when a schedule would fire', async () => {
    const nightly = (expression) =>
      resource('Events::Rule', { ScheduleExpression: expression, Targets: [toFunction()] })
    const { ask } = await start((all) => (all.Nightly = nightly('cron(0 2 1 1 ? 2099)')))
    const answer = await ask((all) => {
      delete all.Paid
      all.Refunded.Properties.State = 'DISABLED'
    })
    expect(lossesIn(answer)).toEqual([
      ['Paid', 3, 'The rule would be removed.'],
      ['Refunded', 1, 'The rule would be disabled.'],
    ])
    expect(changedIn(answer)).toEqual({ 'orders/shop-Paid': 'removed', 'orders/shop-Refunded': 'disabled' })
    expect(await ask((all) => (all.Nightly = nightly('cron(0 3 1 1 ? 2099)')))).toMatchObject({
      harmless: false,
      schedules: [{ before: { next: ['2099-01-01T02:00:00.000Z'] }, after: { next: ['2099-01-01T03:00:00.000Z'] } }],
    })
    expect(reasonsIn(await ask((all) => (all.Nightly.Properties.Targets = [])))).toEqual([
      'default/shop-Nightly no-events',
    ])
  })

  test('an event is followed from bus to bus, and counts once', async () => {
    const toBus = (id) => ({ Id: 'bus', Arn: arnOf(id), RoleArn: arnOf('Role') })
    const onBus = (Ref, made) => ({ ...made, Properties: { ...made.Properties, EventBusName: { Ref } } })
    const { ask } = await start((all) => {
      all.Shipping = resource('Events::EventBus', { Name: 'shipping' })
      all.Journal = resource('EventsV2::EventBus', { Name: 'journal' })
      all.Paid = rule('paid', toBus('Shipping'))
      all.Pack = onBus('Shipping', rule('paid', toFunction()))
      all.Refunded = rule('refunded', { ...toBus('Journal'), Arn: { Ref: 'Journal' } })
      all.Audit = subscriber('Ship')
    })
    expect(await ask(() => {})).toMatchObject({ harmless: true, events: 4 })
    expect(lossesIn(await ask((all) => delete all.Pack))).toEqual([['Pack', 3, 'The rule would be removed.']])
    expect(lossesIn(await ask((all) => (all.Paid.Properties.Targets = [])))).toEqual([
      ['Paid', 3, 'Its target bus would be removed.'],
    ])
    expect(lossesIn(await ask((all) => delete all.Audit))).toEqual([['Audit', 1, 'The subscriber would be removed.']])
    // Rules send an event from bus to bus only once.
    const secondHop = await ask((all) => {
      all.Depot = resource('Events::EventBus', { Name: 'depot' })
      all.Store = onBus('Depot', all.Pack)
      all.Pack = onBus('Shipping', rule('paid', toBus('Depot')))
    })
    expect(secondHop).toMatchObject({ noLongerDelivered: 3, losses: [{ logicalId: 'Pack' }] })
  })

  test('what no event could try is never harmless', async () => {
    const { ask } = await start((all) => {
      all.Queue = resource('SQS::Queue')
      all.Pipe = resource('Pipes::Pipe', {
        Source: arnOf('Queue'),
        Target: arnOf('Ship'),
        RoleArn: arnOf('Role'),
        DesiredState: 'STOPPED',
      })
      all.Rare = rule('lost', toFunction())
    })
    const changes = {
      'orders/shop-Paid stand-in': (all) => (all.Paid.Properties.EventPattern.detail.status = [{ Ref: 'Queue' }]),
      'shop-Pipe not-tried': (all) => (all.Pipe.Properties.TargetParameters = { InputTemplate: '{}' }),
      'shop-Hook not-tried': (all) => (all.Hook.Properties.HttpMethod = 'PUT'),
      'shop-Partner not-tried': (all) => (all.Partner.Properties.AuthParameters.OAuthParameters.HttpMethod = 'GET'),
      'orders/shop-Rare no-events': (all) => (all.Rare.Properties.Targets[0].Input = '{}'),
      'default no-events': (all) => delete all.Rare.Properties.EventBusName,
      'Timer skipped': (all) => (all.Timer = resource('Scheduler::Schedule')),
    }
    for (const [reason, change] of Object.entries(changes)) {
      const answer = await ask(change)
      expect([reasonsIn(answer), answer.harmless, answer.noLongerDelivered]).toEqual([[reason], false, 0])
    }
    expect((await ask((all) => (all.Pipe.Properties.Description = 'new'))).harmless).toBe(true)
  })

  test('what was left unread is not judged, unless the old template shows that it does not change', async () => {
    const scene = await start((all) => {
      all.Timer = resource('Scheduler::Schedule', { ScheduleExpression: 'rate(1 day)' })
      all.Paid.Properties.Novelty = 'a'
      const Events = { Daily: { Type: 'ScheduleV2', Properties: { ScheduleExpression: 'rate(1 day)' } } }
      all.Report = resource('Serverless::Function', { Events })
    })
    const old = join(dirname(scene.changed(() => {})), 'template.json')
    const ask = async (change) =>
      reasonsIn(await scene.json('what-if', '--template', scene.changed(change), '--against', old))
    expect(await ask(() => {})).toEqual([])
    expect(await ask((all) => (all.Timer.Properties.State = 'DISABLED'))).toEqual(['Timer skipped'])
    expect(await ask((all) => delete all.Timer)).toEqual(['Timer skipped'])
    expect(await ask((all) => (all.Paid.Properties.Novelty = 'b'))).toEqual(['Paid skipped'])
    expect(await ask((all) => (all.Report.Properties.Events.Daily.Properties.Input = '{}'))).toEqual([
      'ReportDaily skipped',
    ])
  })

  test('a rule that was made by hand stays, and still takes its events', async () => {
    const scene = await start()
    await scene.classic.putRule({ EventBusName: 'orders', Name: 'mine', EventPattern: '{"source":["shop"]}' })
    await scene.classic.putTargets({
      EventBusName: 'orders',
      Rule: 'mine',
      Targets: [{ Id: 'q', Arn: 'arn:aws:sqs:us-east-1:000000000000:q' }],
    })
    const answer = await scene.json(
      'what-if',
      '--template',
      scene.changed((all) => delete all.Paid),
    )
    expect(answer).toMatchObject({ harmless: false, noLongerDelivered: 0, noLongerMatched: 3 })
  })

  test('no secret is sent or shown', async () => {
    const withInput = (text) => (all) => (all.Paid = rule('paid', toFunction('ship', { Input: { 'Fn::Sub': text } })))
    const scene = await start(withInput('{"key":"${Secret}"}'))
    const sent = []
    const whatIfSetUp = (request) => (sent.push(request), scene.inspector.whatIfSetUp(request))
    const ask = (change, more?) =>
      whatIfTemplates({ ...scene.inspector, whatIfSetUp }, { templates: [scene.changed(change)], ...more })
    const against = [scene.write(withInput('{"key":"${Secret}"}'))]
    const answers = [
      await ask(() => {}, { against }),
      await ask(withInput('{"token":"${Secret}"}'), { against }),
      await ask(() => {}),
      await ask(withInput('{}')),
    ]
    expect(answers.map((answer) => [answer.harmless, answer.payloadChanged, ...reasonsIn(answer)])).toEqual([
      [true, 0],
      [false, 3],
      [false, 0, 'orders/shop-Paid stand-in'],
      [false, 3],
    ])
    expect(JSON.stringify([sent, answers])).not.toContain(SECRET)
  })

  test('the arguments of the two forms cannot be mixed', async () => {
    const { ledgerbus } = await startCommands()
    await expect(ledgerbus('what-if', '--template', 'a.yaml', 'b.yaml')).rejects.toThrow(
      '--template before each source',
    )
    await expect(ledgerbus('what-if', 'a', 'b.json', '--against', 'b.yaml')).rejects.toThrow(
      '--against needs --template',
    )
    await expect(ledgerbus('what-if', 'a')).rejects.toThrow("argument 'file'")
  })
})

describe('on evidence from AWS', () => {
  const EVERYTHING = { source: [{ prefix: '' }] }
  const over = (limit) => ({ account: [{ Ref: 'AWS::AccountId' }], detail: { total: [{ numeric: ['>', limit] }] } })
  const OVER_TEN = { ...over(10), account: ['123456789012'] }
  const FUNCTION = 'arn:aws:lambda:eu-west-1:123456789012:function:shop-Ship-x1Y2z3A4b5C6'
  const GENERATED = 'shop-Big-A1B2C3D4E5F6G'

  const described = (Name, pattern, Arn) =>
    JSON.stringify({
      Name,
      Arn: `${AWS}:rule/shop/${Name}`,
      EventBusName: 'shop',
      State: 'ENABLED',
      EventPattern: JSON.stringify(pattern),
    }) + JSON.stringify({ Targets: [{ Id: 'target', Arn }] })
  const events = { events: [5, 50, 500].map((total) => logLine(envelope(`order-${total}`, `{"total":${total}}`))) }
  const big = (EventPattern, more?) => ({
    Big: resource('Events::Rule', { EventBusName: 'shop', EventPattern, Targets: [toFunction('target')], ...more }),
  })

  const start = async (...evidence) => {
    const { folder, ledger, add } = startImports()
    await add(evidence, 'shop')
    const inspector = await inspectLedger(ledger)
    onTestFinished(() => inspector.close())
    const save = (place, content) => {
      mkdirSync(join(folder, place), { recursive: true })
      writeFileSync(join(folder, place, 'source.json'), JSON.stringify(content))
      return join(folder, place, 'source.json')
    }
    const template = (place, resources) =>
      save(place, { Resources: { Ship: resource('Lambda::Function'), ...resources } })
    const ask = (resources, old?, ...others) =>
      whatIfTemplates(inspector, {
        templates: [template('shop', resources), ...others],
        against: old && [template('base', old)],
      })
    return { ask, save, inspector }
  }

  test('two templates need only the events, and the log group that captured them is no target', async () => {
    const { ask } = await start(events)
    const Capture = resource('Events::Rule', {
      EventBusName: 'shop',
      EventPattern: EVERYTHING,
      Targets: [{ Id: 'log', Arn: LOG_GROUP }],
    })
    expect(await ask(big(over(20)), big(over(10)))).toMatchObject({ harmless: true, matchedAfter: 2 })
    const answer = await ask({ ...big(over(100)), Capture }, { ...big(over(10)), Capture })
    expect(answer).toMatchObject({
      noLongerDelivered: 1,
      notJudged: [],
      losses: [{ examples: [{ eventId: 'order-50' }] }],
    })
    expect(answer.notes.join()).toContain('captured by the pattern {"source":[{"prefix":""}]}')
    // Without the old template, nothing says what the rule was.
    expect(reasonsIn(await ask(big(over(1000))))).toContain('shop/shop-Big baseline')
  })

  test('names that AWS generated are found by their prefix, or in the listing of the stack', async () => {
    const { ask, save } = await start(
      described(GENERATED, OVER_TEN, FUNCTION),
      described('log', EVERYTHING, LOG_GROUP),
      events,
    )
    expect(await ask(big(over(10)))).toMatchObject({
      harmless: true,
      rules: [{ change: 'unchanged', matchedAfter: 2 }],
    })
    expect(await ask(big(over(100)))).toMatchObject({ noLongerDelivered: 1, notJudged: [] })
    expect(lossesIn(await ask({}))).toEqual([[`shop/${GENERATED}`, 2, 'The rule would be removed.']])

    const named = await start(described('big-orders', OVER_TEN, FUNCTION), events)
    expect(reasonsIn(await named.ask({}))).toEqual(['shop/big-orders baseline'])
    const listing = (PhysicalResourceId) =>
      save('listing', { StackResources: [{ StackName: 'shop', LogicalResourceId: 'Big', PhysicalResourceId }] })
    expect(await named.ask({}, undefined, listing('shop|big-orders'))).toMatchObject({
      noLongerDelivered: 2,
      notJudged: [],
    })
    expect((await named.ask({}, undefined, listing('shop|another'))).harmless).toBe(true)
  })

  test('what the evidence does not give is not judged', async () => {
    const put = trailRecord('09:00:00', 'PutRule', { name: 'big-orders', eventPattern: JSON.stringify(OVER_TEN) })
    const { ask } = await start({ Records: [put] }, events)
    const answer = await ask(big(over(100), { Name: 'big-orders' }))
    expect([answer.noLongerDelivered, ...reasonsIn(answer)]).toEqual([1, 'shop/big-orders baseline'])

    const partial = [
      [events, busLog('bare', 'EVENT_RECEIPT')],
      [{ Messages: [deadLetter('letter', envelope('failed', '{"total":50}'))] }],
    ]
    for (const evidence of partial) {
      const { ask } = await start(...evidence)
      expect(reasonsIn(await ask(big(over(20)), big(over(10))))).toEqual(['shop unseen-events'])
      expect((await ask(big(over(10)), big(over(10)))).harmless).toBe(true)
    }
  })

  test('a rule that is wider than the capturing pattern is not judged, in a template or alone', async () => {
    const fromShop = (limit) => ({ ...OVER_TEN, detail: over(limit).detail, source: ['shop'] })
    const capture = described('log', { source: [{ prefix: 'sho' }] }, LOG_GROUP)
    const { ask, inspector } = await start(described(GENERATED, fromShop(10), FUNCTION), capture, events)
    const alone = (pattern) =>
      inspector.whatIf({ subscriber: GENERATED, update: { EventPattern: JSON.stringify(pattern) } })
    expect([(await ask(big(fromShop(20)))).harmless, (await alone(fromShop(20))).harmless]).toEqual([true, true])
    expect(reasonsIn(await ask(big(over(10))))).toEqual([`shop/${GENERATED} unseen-events`])
    expect(await alone(OVER_TEN)).toMatchObject({ harmless: false, notJudged: ['capture'] })
  })

  test('the account and the region are those of the events, and must be given if they are in several', async () => {
    const elsewhere = 'arn:aws:events:us-west-2:123456789012:event-bus/shop'
    const { folder, ledger, add } = startImports()
    await add([events], 'shop')
    await add([{ events: [logLine(envelope('far', '{"total":50}'))] }], elsewhere)
    const inspector = await inspectLedger(ledger)
    onTestFinished(() => inspector.close())
    const templates = [join(folder, 'template.json')]
    writeFileSync(templates[0], JSON.stringify({ Resources: { Ship: resource('Lambda::Function'), ...big(over(10)) } }))
    await expect(whatIfTemplates(inspector, { templates })).rejects.toThrow('--account 123456789012 --region us-west-2')
    expect(await whatIfTemplates(inspector, { templates, region: 'us-west-2' })).toMatchObject({
      events: 1,
      newlyMatched: 1,
    })
  })

  test("a Terraform plan's baseline is its prior state", async () => {
    const { save, inspector } = await start(events)
    const valuesOf = (limit) => {
      const onBus = { event_bus_name: 'shop' }
      const event_pattern = JSON.stringify({ detail: over(limit).detail })
      const resources = Object.entries({
        aws_cloudwatch_event_rule: { ...onBus, name: 'big', event_pattern },
        aws_cloudwatch_event_target: { ...onBus, rule: 'big', target_id: 'queue', arn: QUEUE },
      }).map(([type, values]) => ({ address: `${type}.big`, mode: 'managed', type, name: 'big', values }))
      return { root_module: { resources } }
    }
    const plan = save('plan', {
      format_version: '1.2',
      planned_values: valuesOf(100),
      prior_state: { values: valuesOf(10) },
    })
    expect(lossesIn(await whatIfTemplates(inspector, { templates: [plan] }))).toEqual([
      ['aws_cloudwatch_event_rule.big', 1, expect.stringContaining('detail.total is 50')],
    ])
  })
})
