// The part of the story that has classic buses, rules, archives, replays and pipes.
const [SECOND, MINUTE] = [1000, 60_000]
const HOME = { account: '000000000000', region: 'us-east-1' }
const EVENTS = `arn:aws:events:${HOME.region}:${HOME.account}`
const SHOP = `${EVENTS}:event-bus/shop`
/** The ledger records this path, so it is relative to the root of the project, where the fixture is made. */
const TEMPLATE = 'test/e2e/stored/stack/template.yaml'
const RoleArn = `arn:aws:iam::${HOME.account}:role/deliver`

const queue = (name) => `arn:aws:sqs:${HOME.region}:${HOME.account}:${name}`
const order = (id, more) => ({
  EventBusName: 'shop',
  Source: 'shop',
  DetailType: 'Placed',
  Detail: `{"order":"${id}"}`,
  ...more,
})

const tagAndUntag = async (call, ResourceARN) => {
  await call('classic:TagResource', { ResourceARN, Tags: [{ Key: 'draft', Value: 'yes' }] })
  await call('classic:UntagResource', { ResourceARN, TagKeys: ['draft'] })
}

const busesComeAndGo = async (call) => {
  await call('classic:CreateEventBus', { Name: 'shop' })
  await call('classic:UpdateEventBus', { Name: 'shop', Description: 'The shop' })
  await tagAndUntag(call, SHOP)
  await call('PutPermission', { EventBusName: 'shop', StatementId: 'all', Action: 'events:PutEvents', Principal: '*' })
  await call('RemovePermission', { EventBusName: 'shop', StatementId: 'all' })
  await call('classic:CreateEventBus', { Name: 'gone' })
  await call('classic:DeleteEventBus', { Name: 'gone' })
  await call('classic:PutEvents', { Entries: [order('R-0', { EventBusName: 'gone' })] })
}

const rulesDeliver = async (harness, call) => {
  const [Rule, EventBusName, EventPattern] = ['placed', 'shop', '{"source":[{"wildcard":"sh*"}]}']
  const { RuleArn } = await call('PutRule', { Name: Rule, EventBusName, EventPattern: '{"a":[1]}', State: 'DISABLED' })
  await call('PutRule', { Name: Rule, EventBusName, EventPattern, Description: 'Orders', RoleArn })
  await tagAndUntag(call, RuleArn)
  const target = {
    Id: 'pack',
    InputTransformer: { InputPathsMap: { id: '$.detail.order' }, InputTemplate: '{"pack":<id>}' },
    DeadLetterConfig: { Arn: queue('dead') },
  }
  const put = (...Targets) => call('PutTargets', { Rule, EventBusName, Targets })
  await put({ ...target, Arn: queue('pakc') }, { Id: 'onward', Arn: `${EVENTS}:event-bus/default`, RoleArn })
  harness.scripts.set(queue('pakc'), [400])
  await call('classic:PutEvents', { Entries: [order('R-1', { TraceHeader: 'Root=1' })] })
  await put({ ...target, Arn: queue('pack') })
  await call('RemoveTargets', { Rule, EventBusName, Ids: ['onward'] })

  await call('PutRule', { Name: 'timed', ScheduleExpression: 'rate(1 day)' })
  await call('PutRule', { Name: 'timed', ScheduleExpression: 'rate(1 minute)' }, MINUTE)
  await call('DeleteRule', { Name: 'timed' })
}

const archivesAreReplayed = async (harness, call) => {
  const { ArchiveArn } = await call('CreateArchive', { ArchiveName: 'kept', EventSourceArn: SHOP })
  const changes = {
    Description: 'All',
    EventPattern: '{"source":["shop"]}',
    RetentionDays: 3650,
    KmsKeyIdentifier: 'k',
  }
  await call('UpdateArchive', { ArchiveName: 'kept', ...changes })
  await call('classic:PutEvents', { Entries: [order('R-2')] })
  const window = { EventStartTime: new Date(0), EventEndTime: new Date(harness.clock.nowMs()) }
  const start = (ReplayName, EventSourceArn, settleMs) =>
    call('StartReplay', { ReplayName, EventSourceArn, Destination: { Arn: SHOP }, ...window }, settleMs)
  await start('done', ArchiveArn, 10 * SECOND)
  await start('cancelled', ArchiveArn, 0)
  await call('CancelReplay', { ReplayName: 'cancelled' }, 10 * SECOND)
  await start('failed', (await call('CreateArchive', { ArchiveName: 'brief', EventSourceArn: SHOP })).ArchiveArn, 0)
  await call('DeleteArchive', { ArchiveName: 'brief' }, 10 * SECOND)
}

const pipesRead = async (harness, call) => {
  const sources = harness.sources.in(HOME, () => [])
  const settled = (operation, request) => call(operation, request, 10 * SECOND)
  const [inbox, clicks] = [sources.queue('inbox'), sources.stream('clicks')]
  const Enrichment = `arn:aws:lambda:${HOME.region}:${HOME.account}:function:enrich`
  harness.scripts.set(Enrichment, [{ status: 200, body: '[{"order":"P-1","total":250}]' }])
  const { Arn } = await settled('CreatePipe', { Name: 'inbox', RoleArn, Source: inbox.arn, Target: queue('read') })
  await settled('UpdatePipe', { Name: 'inbox', RoleArn, Enrichment })
  await call('pipes:TagResource', { resourceArn: Arn, tags: { draft: 'yes' } })
  await call('pipes:UntagResource', { resourceArn: Arn, tagKeys: ['draft'] })
  harness.scripts.set(queue('read'), [...Array(8).fill(500), 200])
  inbox.send('{"order":"P-1"}')
  await harness.clock.advance(10 * MINUTE)
  await settled('StopPipe', { Name: 'inbox' })
  await settled('StartPipe', { Name: 'inbox' })

  const SourceParameters = { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON' } }
  clicks.put('{"click":1}')
  await settled('CreatePipe', {
    Name: 'clicks',
    RoleArn,
    Source: clicks.arn,
    SourceParameters,
    Target: queue('clicks'),
  })
  await settled('CreatePipe', { Name: 'lost', RoleArn, Source: queue('missing'), Target: queue('read') })
  await settled('DeletePipe', { Name: 'lost' })
}

export const tellOfRulesAndPipes = async (harness, call) => {
  const { settings } = harness
  const restartWith = async (more) => {
    await harness.stop()
    harness.settings = { ...settings, ...more }
    await harness.startAgain(SECOND)
    await harness.clock.advance(SECOND)
  }
  // A replay must stay STARTING for a while, so that one can be cancelled.
  await restartWith({ busTransitionMs: 5 * SECOND, templates: [TEMPLATE] })
  await busesComeAndGo(call)
  await rulesDeliver(harness, call)
  await archivesAreReplayed(harness, call)
  await pipesRead(harness, call)
  await restartWith({ classicRetentionDays: 3650 })
}
