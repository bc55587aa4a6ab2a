import { expect, test } from 'vitest'
import { arn, pending, read } from './sources.js'

const EVENT = 'aws_cloudwatch_event_'
const REAL = 'arn:aws:events:eu-west-1:111122223333'
const PATTERN = '{"source":["shop"]}'

const instance = (address, values, more = {}) => {
  const [, type, name, index] = /(\w+)\.(\w+)(?:\[(.*)\])?$/.exec(address)
  return { address, mode: 'managed', type, name, index: index && JSON.parse(index), values, ...more }
}

const state = (...resources) => ({ format_version: '1.0', values: { root_module: { resources } } })

/** An expression as a plan shows it: each reference, and then the resource or module that it is in. */
const refersTo = (...references) => ({
  references: references.flatMap((each) => (each.split('.').length > 2 ? [each, each.replace(/\.\w+$/, '')] : each)),
})

/** Takes `[address, values, expressions]`. A value with an expression is unknown, as are those that AWS makes. */
const plan = (resources, module_calls = {}) => {
  const isInModule = ([address]) => address.startsWith('module.')
  const instancesOf = (some) => some.map(([address, values]) => instance(address, values))
  const blocksOf = (some) =>
    some.map(([address, , expressions]) => ({ address: address.replace(/^module\.m\.|\[.*/g, ''), expressions }))
  const [root, child] = [resources.filter((each) => !isInModule(each)), resources.filter(isInModule)]
  const { expressions, outputs } = module_calls
  return {
    format_version: '1.2',
    planned_values: {
      root_module: {
        resources: instancesOf(root),
        child_modules: [{ address: 'module.m', resources: instancesOf(child) }],
      },
    },
    resource_changes: resources.map(([address, values, written = {}]) => {
      const unknown = ['id', 'arn', 'tags_all', ...Object.keys(written)].filter((key) => !(key in values))
      return { address, change: { after_unknown: Object.fromEntries(unknown.map((key) => [key, true])) } }
    }),
    configuration: {
      root_module: {
        resources: blocksOf(root),
        module_calls: { m: { expressions, module: { resources: blocksOf(child), outputs } } },
      },
    },
  }
}

test('a state becomes requests, in its own account and region', () => {
  const destination = `${REAL}:api-destination/crm/0b7f`
  const { request, resources, warnings, skipped, errors } = read({
    's.json': state(
      instance(`${EVENT}bus.a`, {
        arn: `${REAL}:event-bus/orders`,
        id: 'orders',
        name: 'orders',
        event_source_name: null,
        tags: {},
        tags_all: { cost_center: '' },
      }),
      instance(`${EVENT}rule.a`, {
        arn: `${REAL}:rule/orders/placed`,
        name: 'placed',
        event_bus_name: 'orders',
        event_pattern: PATTERN,
        schedule_expression: '',
        is_enabled: false,
      }),
      instance(`${EVENT}target.a`, {
        ...{ rule: 'placed', event_bus_name: 'orders', target_id: 'crm', arn: destination, input: '', sqs_target: [] },
        http_target: [
          { header_parameters: { x_shop_id: '1' }, path_parameter_values: [], query_string_parameters: {} },
        ],
        input_transformer: [{ input_paths: { order_id: '$.id' }, input_template: '{"a":"\\u003corder_id\\u003e"}' }],
        retry_policy: [{ maximum_event_age_in_seconds: 0, maximum_retry_attempts: 0 }],
      }),
      instance(`${EVENT}target.b`, {
        ...{
          rule: 'placed',
          event_bus_name: `${REAL}:event-bus/orders`,
          target_id: 'task',
          arn: arn('ecs', 'cluster/c'),
        },
        batch_target: [{ job_definition: 'd', job_name: 'n', array_size: 0, job_attempts: 2 }],
        ecs_target: [
          {
            task_definition_arn: 't',
            tags: { a_b: 'c' },
            network_configuration: [{ subnets: ['s'], assign_public_ip: true }],
          },
        ],
      }),
      instance(`${EVENT}target.stray`, { rule: 'elsewhere', arn: destination }),
      instance(
        `${EVENT}connection.a`,
        {
          ...{ arn: `${REAL}:connection/login/9a1c`, name: 'login', authorization_type: 'API_KEY', secret_arn: 'a' },
          auth_parameters: [
            {
              api_key: [{ key: 'x-key', value: 'hunter2' }],
              basic: [],
              invocation_http_parameters: [
                { header: [{ key: 'a', value: 'hunter3', is_value_secret: false }], body: [] },
              ],
            },
          ],
        },
        { sensitive_values: { auth_parameters: [{ invocation_http_parameters: [{ header: [{ value: true }] }] }] } },
      ),
      instance(`${EVENT}api_destination.a`, {
        arn: destination,
        name: 'crm',
        connection_arn: `${REAL}:connection/login/9a1c`,
        http_method: 'POST',
        invocation_endpoint: 'https://example.com',
      }),
      instance(`${EVENT}archive.a`, { name: 'all', event_source_arn: `${REAL}:event-bus/orders`, retention_days: 0 }),
      instance(`${EVENT}permission.a`, {
        principal: '444455556666',
        statement_id: 'other',
        event_bus_name: 'orders',
        condition: [],
      }),
      instance('aws_scheduler_schedule.a', {}),
      instance(`${EVENT}bus.looked_up`, { name: 'theirs' }, { mode: 'data' }),
    ),
  })
  expect(errors).toEqual([])
  expect(resources.map(({ kind }) => kind)).toEqual([
    'classicBuses',
    'busPolicies',
    'connections',
    'apiDestinations',
    'archives',
    'rules',
  ])
  expect(new Set(resources.map(({ home }) => `${home.account} ${home.region}`))).toEqual(
    new Set(['111122223333 eu-west-1']),
  )
  expect(request[`${EVENT}bus.a`]).toEqual({ Name: 'orders', Tags: [{ Key: 'cost_center', Value: '' }] })
  expect(request[`${EVENT}archive.a`]).toMatchObject({ ArchiveName: 'all', RetentionDays: 0 })
  expect(request[`${EVENT}api_destination.a`].ConnectionArn).toBe(resources[2].arn)
  expect(request[`${EVENT}rule.a`]).toEqual({
    ...{ Name: 'placed', EventBusName: 'orders', EventPattern: PATTERN, State: 'DISABLED' },
    Targets: [
      {
        ...{ Id: 'crm', Arn: resources[3].arn, RetryPolicy: { MaximumRetryAttempts: 0 } },
        HttpParameters: { HeaderParameters: { x_shop_id: '1' } },
        InputTransformer: { InputPathsMap: { order_id: '$.id' }, InputTemplate: '{"a":"\\u003corder_id\\u003e"}' },
      },
      {
        ...{ Id: 'task', Arn: arn('ecs', 'cluster/c') },
        BatchParameters: { JobDefinition: 'd', JobName: 'n', RetryStrategy: { Attempts: 2 } },
        EcsParameters: {
          TaskDefinitionArn: 't',
          Tags: [{ Key: 'a_b', Value: 'c' }],
          NetworkConfiguration: { awsvpcConfiguration: { Subnets: ['s'], AssignPublicIp: 'ENABLED' } },
        },
      },
    ],
  })
  expect(resources[2].members.AuthParameters).toEqual({
    ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'hunter2' },
    InvocationHttpParameters: { HeaderParameters: [{ Key: 'a', Value: 'hunter3', IsValueSecret: true }] },
  })
  expect(warnings).toEqual([expect.stringMatching(/target\.a.*jsonencode/)])
  expect(skipped).toEqual([expect.stringMatching(/target\.stray/), expect.stringMatching(/aws_scheduler_schedule/)])
})

test("a plan's unknown ARNs and names follow its references, through modules and for_each", () => {
  const { request, resource, others, skipped, errors } = read({
    'p.json': plan(
      [
        ['aws_sqs_queue.q["eu"]', { name: 'eu' }],
        ['aws_sqs_queue.q["us"]', { name: 'us' }],
        [`${EVENT}bus.a`, { name: 'orders' }],
        [`${EVENT}rule.a`, { event_pattern: PATTERN }, { event_bus_name: refersTo(`${EVENT}bus.a.id`) }],
        ...[
          ['each["us"]', { references: ['aws_sqs_queue.q', 'each.key'] }],
          ['out', refersTo('module.m.function')],
          ['either', refersTo('aws_sqs_queue.q["eu"].arn', 'aws_sqs_queue.q["us"].arn')],
          ['hidden', refersTo('local.arn')],
        ].map(([name, arn]) => [
          `${EVENT}target.${name}`,
          {},
          { arn, rule: refersTo(`${EVENT}rule.a.name`), event_bus_name: refersTo(`${EVENT}bus.a.id`) },
        ]),
        ['module.m.aws_lambda_function.f', { function_name: 'handler' }],
        [
          'module.m.aws_pipes_pipe.p',
          {
            name: 'p',
            source_parameters: [
              { filter_criteria: [{ filter: [{ pattern: PATTERN }] }], sqs_queue_parameters: [{ batch_size: 1 }] },
            ],
          },
          {
            source: refersTo('var.queue'),
            target: refersTo('aws_lambda_function.f.arn'),
            role_arn: refersTo('local.role'),
          },
        ],
      ],
      {
        expressions: { queue: refersTo('aws_sqs_queue.q["eu"].arn') },
        outputs: { function: { expression: refersTo('aws_lambda_function.f.arn') } },
      },
    ),
  })
  const handler = arn('lambda', 'function:handler')
  expect(errors).toEqual([])
  expect(request[`${EVENT}rule.a`]).toMatchObject({
    Name: 'shop-a',
    EventBusName: 'orders',
    Targets: [
      { Id: 'each-us', Arn: arn('sqs', 'us') },
      { Id: 'out', Arn: handler },
    ],
  })
  expect(resource[`${EVENT}rule.a`].standIns.map(({ path }) => path)).toContain('Targets[1].Arn')
  expect(skipped).toEqual([
    expect.stringMatching(/target\.either\.arn=VALUE/),
    expect.stringMatching(/target\.hidden\.arn=VALUE/),
  ])
  expect(request['module.m.aws_pipes_pipe.p']).toEqual({
    ...{ Name: 'p', Source: arn('sqs', 'eu'), Target: handler, RoleArn: 'arn:aws:iam::000000000000:role/unknown' },
    SourceParameters: { FilterCriteria: { Filters: [{ Pattern: PATTERN }] }, SqsQueueParameters: { BatchSize: 1 } },
  })
  expect(others.find((each) => each.arn === handler).origin.logicalId).toBe('module.m.aws_lambda_function.f')
})

test('a destination that a plan creates waits for its connection', () => {
  const auth_parameters = [{ basic: [{ username: 'u', password: 'p' }] }]
  const { request } = read({
    'p.json': plan([
      [
        `${EVENT}api_destination.a`,
        { name: 'crm', http_method: 'GET', invocation_endpoint: 'https://example.com' },
        { connection_arn: refersTo(`${EVENT}connection.a.arn`) },
      ],
      [`${EVENT}connection.a`, { name: 'login', authorization_type: 'BASIC', auth_parameters }],
    ]),
  })
  expect(request[`${EVENT}api_destination.a`].ConnectionArn).toBe(pending('connection', 'login'))
})

test('an unknown pattern is an error until it is supplied, even where the plan has no configuration', () => {
  const key = `${EVENT}rule.a.event_pattern`
  const planned = plan([
    [
      `${EVENT}rule.a`,
      { name: 'a', schedule_expression: 'rate(1 day)' },
      { event_pattern: refersTo('aws_s3_bucket.b.id') },
    ],
  ])
  for (const document of [planned, { ...planned, configuration: undefined }])
    expect(read({ 'p.json': document }).errors).toEqual([expect.stringContaining(`--parameter ${key}=VALUE`)])
  expect(read({ 'p.json': planned }, { parameters: { [key]: PATTERN } }).request[`${EVENT}rule.a`].EventPattern).toBe(
    PATTERN,
  )
})

test('a plan also holds the state that it starts from', () => {
  const prior_state = state(instance(`${EVENT}bus.a`, { name: 'before' }))
  const files = { 'p.json': { ...plan([[`${EVENT}bus.a`, { name: 'after' }]]), prior_state } }
  expect(read(files)).toMatchObject({ stacks: [{ hasBaseline: true }], resources: [{ name: 'after' }] })
  expect(read(files, { baseline: true }).resources).toMatchObject([{ name: 'before' }])
})

test('a later format is refused', () => {
  expect(read({ 's.json': { format_version: '2.0' } }).errors).toEqual([
    expect.stringMatching(/^s.json:2: Only versions/),
  ])
})

test('a sensitive value that the ledger would record has a stand-in, unless the user says that it may', () => {
  const target = { rule: 'a', arn: arn('sqs', 'q'), input: '"hunter2"' }
  const files = {
    'state.json': state(
      instance(`${EVENT}rule.a`, { name: 'a', event_pattern: PATTERN }),
      instance(`${EVENT}target.a`, target, { sensitive_values: { input: true } }),
    ),
  }
  const key = `not_secret:${EVENT}target.a.input`
  const kept = read(files)
  expect(JSON.stringify(kept)).not.toContain('hunter2')
  expect(kept.warnings).toEqual([expect.stringContaining(`--parameter ${key}=VALUE`)])
  expect(read(files, { parameters: { [key]: '"mine"' } }).request[`${EVENT}rule.a`].Targets[0].Input).toBe('"mine"')
})
