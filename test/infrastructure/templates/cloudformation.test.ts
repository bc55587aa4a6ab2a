import { describe, expect, test } from 'vitest'
import { withCreatedArns, withoutSecrets } from '../../../domain/templates/set-up.js'
import { arn, pending, read, ruleWith } from './sources.js'

const has = (...parts) =>
  expect.stringMatching(new RegExp(parts.map((each) => each.replace(/[^\w\s]/g, '\\$&')).join('.*')))

const CONTEXT = `
  Queue: {Type: AWS::SQS::Queue}
  Fifo: {Type: AWS::SQS::Queue, Properties: {FifoQueue: True}}
  Topic: {Type: AWS::SNS::Topic, Properties: {TopicName: !Sub '\${Env}-news'}}
  Logs: {Type: AWS::Logs::LogGroup, Properties: {LogGroupName: /shop}}
  Bucket: {Type: AWS::S3::Bucket}
  Role: {Type: AWS::IAM::Role, Properties: {Path: /service/}}
  Machine: {Type: AWS::StepFunctions::StateMachine}
  Other: {Type: AWS::Events::Rule, Properties: {Name: other, EventBusName: orders, EventPattern: {source: [a]}}}
  Absent: {Type: AWS::SQS::Queue, Condition: IsProd}
  Loop: {Type: AWS::SQS::Queue, Properties: {QueueName: !GetAtt Loop.QueueName}}
  ${'Long'.repeat(30)}: {Type: AWS::Lambda::Function}
Parameters:
  Env: {Type: String, Default: dev, AllowedValues: [dev, prod]}
  Zones: {Type: CommaDelimitedList, Default: 'a, b'}
  Flag: {Type: String, Default: True}
  Needed: {Type: String}
  Stored: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /shop/source}
Mappings:
  Sizes: {dev: {Count: 012}}
Conditions:
  IsProd: !Equals [!Ref Env, prod]
  IsDev: !Not [!Condition IsProd]
  IsFlagged: !And [!Condition IsDev, !Equals [!Ref Flag, 'true']]
  IsUnknown: !Equals [!Ref Needed, x]
  IsAnyway: !Or [!Condition IsUnknown, !Condition IsDev]
  IsCircular: !Not [!Condition IsCircular]
`

const evaluate = (expression, parameters?) =>
  read(ruleWith(`EventPattern: {a: [${expression}]}`, CONTEXT), { parameters })

describe('a value', () => {
  test.each([
    ['!Ref Env', 'dev'],
    ["!Sub '${AWS::Partition}:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}'", 'aws:us-east-1:000000000000:shop'],
    ["!Sub ['${Env}-${Topic.TopicName}-${!Env}', {Env: '${Env}\"'}]", '${Env}"-dev-news-${Env}'],
    ["!Join ['+', !Ref Zones]", 'a+b'],
    ["!Join ['', [a, !Ref 'AWS::NoValue', 007]]", 'a007'],
    ["!Select [2, !Split [':', !GetAtt Queue.Arn]]", 'sqs'],
    ['!If [IsFlagged, on-path, !Ref Nowhere]', 'on-path'],
    ['!If [IsAnyway, a, b]', 'a'],
    ['!FindInMap [Sizes, !Ref Env, Count]', '012'],
    ['!FindInMap [Sizes, prod, Count, {DefaultValue: none}]', 'none'],
    ['{Fn::Base64: !Ref Env}', 'ZGV2'],
    ['!ToJsonString {a: [1, !Ref Env]}', '{"a":[1,"dev"]}'],
    ['{Fn::Length: !Ref Zones}', 2],
    ['!Ref Queue', 'https://sqs.us-east-1.amazonaws.com/000000000000/shop-Queue'],
    ['!GetAtt [Fifo, Arn]', arn('sqs', 'shop-Fifo.fifo')],
    ['!Ref Topic', arn('sns', 'dev-news')],
    ['!GetAtt Logs.Arn', arn('logs', 'log-group:/shop:*')],
    ['!GetAtt Bucket.Arn', 'arn:aws:s3:::shop-bucket'],
    ['!GetAtt Role.Arn', 'arn:aws:iam::000000000000:role/service/shop-Role'],
    ['!Ref Machine', arn('states', 'stateMachine:shop-Machine')],
    ['!Ref Other', 'orders|other'],
    ['!GetAtt Other.Arn', arn('events', 'rule/orders/other')],
    [`!Ref ${'Long'.repeat(30)}`, expect.stringMatching(/^shop-(Long){12}Lo-[0-9a-f]{8}$/)],
  ])('%s', (expression, value) => {
    const { request, errors } = evaluate(expression)
    expect(errors).toEqual([])
    expect(JSON.parse(request.Rule.EventPattern).a).toEqual([value])
  })

  test.each([
    ['!Ref Needed', { Needed: 'x' }, 'x'],
    ['!Ref Needed', { Needed: 'x', 'shop:Needed': 'y' }, 'y'],
    ['!Ref Stored', { Stored: 'x' }, 'x'],
    ['!Ref Stored', { '{{resolve:ssm:/shop/source}}': 'x' }, 'x'],
    ["!Sub 'a{{resolve:ssm:/${Env}/b}}'", { '/dev/b': 'x' }, 'ax'],
    ['!ImportValue shared', { shared: 'x' }, 'x'],
    ['!GetAtt Queue.Arn', { Queue: 'https://sqs.eu-west-1.amazonaws.com/1/real' }, arn('sqs', 'real')],
    ['!GetAtt Bucket.Dns.Http', { 'Bucket.Dns.Http': 'x' }, 'x'],
    ['!Ref Queue', { 'AWS::StackName': 'live' }, expect.stringMatching(/live-Queue$/)],
  ])('%s with %o supplied', (expression, parameters, value) => {
    expect(JSON.parse(evaluate(expression, parameters).request.Rule.EventPattern).a).toEqual([value])
  })

  test.each([
    ['!Ref Needed', '--parameter Needed=VALUE'],
    ['!Ref Stored', '--parameter Stored=VALUE'],
    ["!Select [0, !Split [',', !Ref Needed]]", '--parameter Needed=VALUE'],
    ['!If [IsUnknown, a, b]', '--parameter Needed=VALUE'],
    ['!ImportValue shared', '--parameter shared=VALUE'],
    ["'{{resolve:ssm:/a}}'", "--parameter '{{resolve:ssm:/a}}=VALUE'"],
    ['!Ref Nowhere', 'has no parameter or resource Nowhere'],
    ['!Ref constructor', 'has no parameter or resource constructor'],
    ['!Ref Absent', 'its condition is false'],
    ['!Ref Loop', 'depends on itself'],
    ['!If [IsCircular, a, b]', 'depends on itself'],
    ['!Select [5, [a]]', 'Fn::Select cannot take these arguments'],
    ['!FindInMap [Sizes, prod, Count]', "Mappings has nothing at 'Sizes', 'prod', 'Count'"],
    ['!Transform {Name: Mine}', 'Fn::Transform, which is not run'],
    ['!Cidr [a, 1, 2]', 'Fn::Cidr is not a function'],
  ])('%s is refused in a pattern', (expression, problem) => {
    expect(evaluate(expression).errors).toEqual([has('t.yaml:', '(Rule)', problem)])
  })

  test('a parameter must be among its allowed values, and one that nothing has is pointed out', () => {
    expect(evaluate('!Ref Env', { Env: 'qa' }).errors).toEqual([has("cannot be 'qa'", 'dev, prod')])
    expect(evaluate('a', { Neded: 'x', Needed: 'x' }).warnings.filter((each) => /No source needs/.test(each))).toEqual([
      has('Neded'),
    ])
  })

  test('values come from the environment and from a file of parameters, and those that are typed count most', () => {
    const files = {
      't.yaml': ruleWith('EventPattern: {a: [!Ref Needed, !Ref Env]}', CONTEXT),
      'p.json': ['Needed', 'Env'].map((ParameterKey) => ({ ParameterKey, ParameterValue: 'prod' })),
    }
    const parameters = { Needed: { fromEnv: 'NEEDED' } }
    expect(read(files, { parameters, env: { NEEDED: 'x' } }).request.Rule.EventPattern).toBe('{"a":["x","prod"]}')
    expect(read(files, { parameters }).errors).toEqual([has('environment variable NEEDED')])
  })
})

describe('types', () => {
  test('a scalar keeps its text, and is converted only where the API wants another type', () => {
    const { request } = read(
      ruleWith(`Name: 012345670123, Description: 2010-09-09, ScheduleExpression: rate(1 day), Targets: [
        {Id: 1.10, Arn: '${arn('ecs', 'cluster/c')}', RetryPolicy: {MaximumRetryAttempts: '10'}, EcsParameters: {
          TaskDefinitionArn: t, EnableExecuteCommand: True, TagList: [{Key: a, Value: no}], PlacementStrategies: [{Type: random}],
          NetworkConfiguration: {AwsVpcConfiguration: {Subnets: [s]}}}}]`),
    )
    expect(request.Rule).toMatchObject({ Name: '012345670123', Description: '2010-09-09' })
    expect(request.Rule.Targets[0]).toMatchObject({ Id: '1.10', RetryPolicy: { MaximumRetryAttempts: 10 } })
    expect(request.Rule.Targets[0].EcsParameters).toEqual({
      TaskDefinitionArn: 't',
      EnableExecuteCommand: true,
      Tags: [{ Key: 'a', Value: 'no' }],
      PlacementStrategy: [{ type: 'random' }],
      NetworkConfiguration: { awsvpcConfiguration: { Subnets: ['s'] } },
    })
  })

  test("a pattern's scalars are read as CloudFormation reads them, with a warning where that may surprise", () => {
    const { request, warnings } = read(
      ruleWith("EventPattern: {a: [9007199254740993, 1.5, True, '1', y, 09, on, 017, null]}"),
    )
    expect(request.Rule.EventPattern).toBe('{"a":[9007199254740993,1.5,true,"1","y","09",true,15,null]}')
    expect(warnings).toEqual([has('on', 'true'), has('017', '15'), has('null')])
  })

  test('JSON keeps its digits and lines, and a pattern that is text is untouched', () => {
    const rule = (pattern) => `{"Type": "AWS::Events::Rule", "Properties": {"EventPattern": ${pattern}}}`
    const { resource } = read({
      't.json': `{"Resources": {\n"A": ${rule('{"a": [9007199254740993]}')},\n"B": ${rule('"{ \\"a\\": [1.0] }"')}}}`,
    })
    expect(resource.A.members.EventPattern).toBe('{"a":[9007199254740993]}')
    expect(resource.B).toMatchObject({
      members: { EventPattern: '{ "a": [1.0] }' },
      origin: { stack: 'shop', line: 3 },
    })
  })

  test('Ref gives text for a number, and the error says what to do', () => {
    const template = ruleWith(
      "EventPattern: {a: [{numeric: ['>', !Ref N]}]}",
      'Parameters: {N: {Type: Number, Default: 5}}',
    )
    expect(read(template).errors).toEqual([has('EventPattern is not valid', 'Fn::Sub')])
  })
})

const DESTINATION = `
Parameters:
  Key: {Type: String, NoEcho: true}
  Url: {Type: String, Default: 'https://<<your URL>>'}
Resources:
  Rule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [shop]}
      Targets: [{Id: a, Arn: !GetAtt Crm.Arn, Input: !Sub '{"key":"\${Key}"}'}]
  Crm:
    Type: AWS::Events::ApiDestination
    Properties: {ConnectionArn: !GetAtt Login.Arn, HttpMethod: POST, InvocationEndpoint: !Ref Url}
  Login:
    Type: AWS::Events::Connection
    Properties:
      AuthorizationType: API_KEY
      AuthParameters:
        ApiKeyAuthParameters: {ApiKeyName: key, ApiKeyValue: !Ref Key}
        InvocationHttpParameters:
          HeaderParameters:
            - {Key: a, Value: hidden}
            - {Key: b, Value: shown, IsValueSecret: false}
            - {Key: c, Value: {Fn::Base64: !Ref Key}, IsValueSecret: false}
`

describe('references, stand-ins and secrets', () => {
  test('a resource comes after those whose ARNs it waits for', () => {
    const { resources, request } = read(DESTINATION)
    expect(resources.map(({ arn }) => arn)).toEqual([
      pending('connection', 'shop-Login'),
      pending('api-destination', 'shop-Crm'),
      arn('events', 'rule/shop-Rule'),
    ])
    const created = withCreatedArns(request.Rule, (each) => each.replace(/pending0+/, 'real'))
    expect(created.Targets[0].Arn).toBe(arn('events', 'api-destination/shop-Crm/real'))
  })

  test('an unknown credential, input or endpoint gets a stand-in and a warning', () => {
    const { resource, warnings } = read(DESTINATION)
    expect(resource.Crm.members.InvocationEndpoint).toMatch(/^https:\/\/unknown\.invalid\//)
    expect(resource.Crm.standIns).toContainEqual({ path: 'InvocationEndpoint', reason: 'unknown', key: 'Url' })
    expect(warnings).toEqual([
      has(':9 (Rule)', 'Input', 'Key='),
      has(':12 (Crm)', 'Url='),
      has(':18', 'Key='),
      has(':23', 'Key='),
    ])
  })

  test('a host that is partly made up can never be reached', () => {
    const { request } = read(DESTINATION.replace('!Ref Url', () => "!Sub 'https://${Key}.example.com/a'"))
    expect(request.Crm.InvocationEndpoint).toBe('https://unknown-Key.example.com.invalid/a')
  })

  test('a secret is in clear in a credential, and has a stand-in where the ledger would record it', () => {
    const { request, warnings, secrets } = read(DESTINATION, { parameters: { Key: 'hunter2' } })
    const { ApiKeyAuthParameters, InvocationHttpParameters } = request.Login.AuthParameters
    expect(ApiKeyAuthParameters.ApiKeyValue).toBe('hunter2')
    expect(InvocationHttpParameters.HeaderParameters.map(({ IsValueSecret }) => IsValueSecret)).toEqual([
      true,
      false,
      true,
    ])
    expect(request.Rule.Targets[0].Input).toBe('{"key":"unknown-Key"}')
    expect(warnings).toContainEqual(has('Targets[0].Input', 'Key is a secret', '--parameter not_secret:Key=VALUE'))
    const shown = JSON.stringify([warnings, withoutSecrets(JSON.stringify(request), secrets)])
    expect(shown).not.toMatch(/hunter2|aHVudGVyMg|hidden/)
    expect(shown).toContain('shown')
  })

  test.each([
    ['a NoEcho parameter', '${Key}', 'Key'],
    ['a reference to a secret', '{{resolve:secretsmanager:a}}', '{{resolve:secretsmanager:a}}'],
  ])('%s reaches no recorded member, unless the user says that it may', (_, written, key) => {
    const template = (pattern = 'a') => `
Parameters: {Key: {Type: String, NoEcho: yes}}
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: !Sub 'q-${written}'}}
  Rule:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub 'r-${written}'
      Description: !Sub '${written}'
      EventPattern: {source: [!Sub '${pattern}']}
      Targets: [{Id: a, Arn: !GetAtt Queue.Arn, Input: {Fn::ToJsonString: {a: !Sub '${written}'}}}]
  Crm:
    Type: AWS::Events::ApiDestination
    Properties: {ConnectionArn: !GetAtt Login.Arn, HttpMethod: POST, InvocationEndpoint: !Sub 'https://a.test/${written}'}
  Login:
    Type: AWS::Events::Connection
    Properties: {AuthorizationType: BASIC, AuthParameters: {BasicAuthParameters: {Username: !Sub '${written}', Password: p}}}
`
    const kept = read(template(), { parameters: { [key]: 'hunter2' } })
    expect([kept.errors, kept.skipped]).toEqual([[], []])
    expect(JSON.stringify(kept)).not.toContain('hunter2')
    expect(kept.others.map((each) => each.arn)).toEqual([kept.request.Rule.Targets[0].Arn])
    expect(kept.request.Crm.InvocationEndpoint).toMatch(/^https:\/\/a\.test\.invalid\//)
    expect(read(template(written), { parameters: { [key]: 'hunter2' } }).errors).toEqual([
      has('EventPattern', `not_secret:${key}=VALUE`),
    ])

    const allowed = read(template(written), { parameters: { [`not_secret:${key}`]: 'hunter2' } })
    expect([allowed.errors, allowed.warnings]).toEqual([[], []])
    expect(allowed.request.Crm.InvocationEndpoint).toBe('https://a.test/hunter2')
  })

  test('a secret is not shown as the key of a tag, or as part of a name that is looked up', () => {
    const setUp = read(`
Parameters: {Key: {Type: String, NoEcho: true, Default: hunter2}}
Resources:
  Bus: {Type: AWS::EventsV2::EventBus, Properties: {Tags: [{Key: !Ref Key, Value: a}]}}
  Rule:
    Type: AWS::Events::Rule
    Properties:
      ScheduleExpression: rate(1 day)
      Targets:
        - {Id: a, Arn: '${arn('sqs', 'q')}', Input: {Fn::ImportValue: !Ref Key}}
        - {Id: b, Arn: '${arn('sqs', 'q')}', Input: !Sub '{{resolve:ssm:/\${Key}}}'}
`)
    expect([setUp.errors, setUp.resources.length]).toEqual([[], 2])
    expect(JSON.stringify(setUp)).not.toContain('hunter2')
  })

  test('different uses of one unknown value get different stand-ins', () => {
    const inputs = [
      ['!Select [0, !Ref P]'],
      ['!Select [1, !Ref P]'],
      ["!Join [',', !Ref P]"],
      ["!Join [';', !Ref P]"],
      ["!Select [0, !Split ['/', !Ref P]]"],
      ["!Select [0, !Split [':', !Ref P]]"],
      ['!FindInMap [M, !Ref P, a]'],
      ['!FindInMap [M, !Ref P, b]'],
      ['!FindInMap [M, !Ref P, a]', 'changed'],
    ].map(([input, mapped = 'x']) => {
      const rest = `Parameters: {P: {Type: String}}\nMappings: {M: {dev: {a: ${mapped}, b: y}}}`
      const target = `{Id: a, Arn: '${arn('sqs', 'q')}', Input: ${input}}`
      return read(ruleWith(`ScheduleExpression: rate(1 day), Targets: [${target}]`, rest)).request.Rule.Targets[0].Input
    })
    const endpoints = ['a', 'b'].map(
      (path) => read(DESTINATION.replace('!Ref Url', `!Sub '\${Key}/${path}'`)).request.Crm.InvocationEndpoint,
    )
    expect(new Set([...inputs, ...endpoints]).size).toBe(11)
  })

  test('an unknown role, tag or queue has a stand-in, and a target of no known service is skipped', () => {
    const { request, warnings, skipped } = read(
      ruleWith(
        `ScheduleExpression: rate(1 day), Description: !Ref P, RoleArn: !Ref P, Tags: [{Key: a, Value: !Ref P}], Targets: [
          {Id: a, Arn: !Ref P},
          {Id: b, Arn: !Sub 'arn:aws:sqs:us-east-1:000000000000:\${P}', DeadLetterConfig: {Arn: !Ref P}}]`,
        'Parameters: {P: {Type: String}}',
      ),
    )
    expect(request.Rule.RoleArn).toBe('arn:aws:iam::000000000000:role/unknown')
    expect(request.Rule.Targets).toEqual([
      { Id: 'b', Arn: arn('sqs', 'unknown-P'), DeadLetterConfig: { Arn: arn('sqs', 'unknown') } },
    ])
    expect(skipped).toEqual([has('t.yaml:3 (Rule)', '--parameter P=')])
    expect(warnings).toEqual([skipped[0], has('Targets[0].Arn'), has('DeadLetterConfig.Arn')])
  })

  test('a name that a stand-in makes too long is shortened, wherever it is used', () => {
    const long = `!Sub '\${AWS::StackName}-${'a'.repeat(72)}.fifo'`
    const queue = `  Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: ${long}}}`
    const { Rule } = read(
      ruleWith(`Name: ${long}, Description: !Ref Rule, Targets: [{Id: a, Arn: !GetAtt Queue.Arn}]`, queue),
    ).request
    expect([Rule.Name.length, Rule.Description]).toEqual([64, Rule.Name])
    expect(Rule.Targets[0].Arn).toMatch(/:shop-a{61}-[0-9a-f]{8}\.fifo$/)
  })

  test('a generated name in a pattern is marked', () => {
    const { resource, warnings } = evaluate('!Ref Bucket')
    expect(resource.Rule.standIns).toContainEqual({ path: 'EventPattern', reason: 'generated-name', key: 'Bucket' })
    expect(warnings).toContainEqual(has('EventPattern', '--parameter Bucket='))
  })
})

describe('resources', () => {
  test('every error comes at once, with its line and logical id, and other resources cause none', () => {
    const { errors } = read(`
Parameters: {P: {Type: String}}
Conditions: {C: !Equals [!Ref P, a]}
Resources:
  Ignored: {Type: AWS::S3::Bucket, Properties: {A: !Ref Nowhere, A: !Nonsense [], B: {{resolve:ssm:b}}}}
  A:
    Type: AWS::Events::Rule
    Properties:
      State: ON
      EventBusName: !Ref P
      ScheduleExpression: !Ref P
      Description: a
      Description: b
      Targets:
        - Id: a
  B: {Type: AWS::Events::EventBus, Condition: C}
  D: {Type: AWS::Events::EventBus, Properties: {Name: same}}
  E: {Type: AWS::Events::EventBus, Properties: {Name: same}}
  F: {Type: AWS::Events::EventBus}
  F: {Type: AWS::SQS::Queue}
`)
    expect(errors).toEqual([
      has('t.yaml:8 (A): State must'),
      has('t.yaml:9 (A): EventBusName', '--parameter P='),
      has('t.yaml:10 (A): ScheduleExpression', '--parameter P='),
      has("t.yaml:12 (A): 'Description' is given twice"),
      has('t.yaml:14 (A): Targets[0].Arn is missing'),
      has('t.yaml:15 (B)', '--parameter P='),
      has('t.yaml:17 (E)', 't.yaml:16 (D)'),
      has('t.yaml:19 (F): F is defined twice'),
    ])
  })

  test('what cannot run here is listed, and what may be a mistake is warned of', () => {
    const { resources, skipped, warnings } = read(`
Transform: [AWS::LanguageExtensions, Mine]
Conditions: {Never: !Equals [a, b]}
Resources:
  Fn::ForEach::Rules: [Id, [a], {}]
  Rule: {Type: AWS::Events::Rule, Properties: {EventBusName: orders, EventPattern: {a: [b]}, Descripton: a}}
  Off: {Type: AWS::Events::Rule, Condition: Never}
  Endpoint: {Type: AWS::Events::Endpoint}
  Kafka: {Type: AWS::Pipes::Pipe, Properties: {Source: 'smk://host:9092'}}
  Partner: {Type: AWS::Events::Rule, Properties: {EventBusName: aws.partner/a/b}}
`)
    expect(resources.map(({ name, isImplied }) => [name, isImplied])).toEqual([
      ['orders', true],
      ['shop-Rule', undefined],
    ])
    expect(skipped).toEqual([has('(Endpoint)'), has('(Kafka)'), has('(Partner)')])
    expect(warnings).toEqual([
      has('Mine is not run'),
      has('ForEach'),
      has('did you mean Description?'),
      has("bus 'orders'"),
    ])
  })

  test("a bus's statements become one policy, and a Deny is never left out", () => {
    const template = (Effect, Principal) => `
Parameters: {P: {Type: String}}
Resources:
  Bus:
    Type: AWS::Events::EventBus
    Properties: {Policy: {Statement: [{Sid: own, Effect: Allow, Principal: '*', Action: 'events:PutEvents', Resource: !GetAtt Bus.Arn}]}}
  Short:
    Type: AWS::Events::EventBusPolicy
    Properties: {EventBusName: !Ref Bus, StatementId: short, Action: 'events:PutEvents', Principal: 012345670123}
  Long:
    Type: AWS::Events::EventBusPolicy
    Properties: {EventBusName: !Ref Bus, StatementId: long, Statement: {Effect: ${Effect}, Principal: ${Principal}, Action: '*', Resource: '*'}}
`
    const statementsIn = ({ resources }) => JSON.parse(resources[1].members.Policy).Statement
    const whole = statementsIn(read(template('Deny', "'*'")))
    expect(whole.map(({ Sid }) => Sid)).toEqual(['own', 'short', 'long'])
    expect(whole[1].Principal).toEqual({ AWS: 'arn:aws:iam::012345670123:root' })
    for (const principal of ['{AWS: !Ref P}', '{Federated: a}']) {
      const allowing = read(template('Allow', principal))
      expect([statementsIn(allowing).length, allowing.skipped]).toEqual([2, [has('(Long)')]])
      expect(read(template('Deny', principal)).errors).toEqual([has('(Long)')])
    }
  })

  test('the Custom Event Bus types become its requests', () => {
    const { request, resource, errors } = read(`
Resources:
  Subscriber:
    Type: AWS::EventsV2::Subscriber
    Properties:
      EventBusArn: !Ref Bus
      ResumePosition: LATEST
      Description: !GetAtt Subscriber.BusName
      PointInTimeConfiguration: {PointType: TIMESTAMP, StartingPoint: 1700000000}
      InvokeConfiguration: {TargetArn: '${arn('sqs', 'q')}', RoleArn: 'arn:aws:iam::000000000000:role/r', SqsParameters: {DelaySeconds: 5}}
  Bus: {Type: AWS::EventsV2::EventBus, Properties: {Name: orders, Tags: [{Key: team, Value: shop}]}}
  Policy: {Type: AWS::EventsV2::ResourcePolicy, Properties: {EventBusArn: !GetAtt Bus.EventBusArn, PolicyDocument: {Statement: []}}}
  S3: {Type: AWS::EventsV2::EventSource, Properties: {EventBusArn: !Ref Bus, Configuration: {AwsServiceEventsConfiguration: {AwsService: aws.s3}}}}
`)
    const bus = pending('event-busv2', 'orders')
    expect(errors).toEqual([])
    expect(request.Bus).toEqual({ Name: 'orders', Tags: { team: 'shop' } })
    expect(request.Policy).toEqual({ ResourceArn: bus, PolicyDocument: '{"Statement":[]}' })
    expect(resource.S3.arn).toBe(pending('event-sourcev2/aws.service', 'shop-S3'))
    expect(request.Subscriber).not.toHaveProperty('ResumePosition')
    expect(request.Subscriber).toMatchObject({
      EventBusArn: bus,
      Description: 'orders',
      PointInTimeConfiguration: { StartingPoint: new Date(1_700_000_000_000) },
      InvokeConfiguration: { SqsParameters: { DelaySeconds: '5' } },
    })
  })
})

describe('SAM', () => {
  const SAM = `
Transform: AWS::Serverless-2016-10-31
Globals: {Function: {AutoPublishAlias: live}}
Parameters: {On: {Type: String, Default: false}}
Resources:
  Fn:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        Http: {Type: Api}
        Later: {Type: ScheduleV2}
        Placed:
          Type: EventBridgeRule
          Properties:
            RuleName: placed
            Pattern: {a: [!Sub '\${Fn.Alias}', !GetAtt FnRole.Arn, !Ref ServerlessRestApi]}
            InputPath: $.detail
            DeadLetterConfig: {Type: SQS}
  Machine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Events:
        ${'Nightly'.repeat(8)}: {Type: Schedule, Properties: {Name: nightly, Schedule: rate(1 day), Enabled: !Ref On}}
`

  test('an event becomes a rule with one target', () => {
    const { resources, skipped, others } = read(SAM)
    const alias = arn('lambda', 'function:shop-Fn:live')
    expect(resources.map(({ members }) => members)).toEqual([
      {
        Name: 'placed',
        EventBusName: 'default',
        EventPattern: JSON.stringify({
          a: [alias, 'arn:aws:iam::000000000000:role/shop-FnRole', 'shop-ServerlessRestApi'],
        }),
        Targets: [
          {
            Id: 'FnPlacedLambdaTarget',
            Arn: alias,
            InputPath: '$.detail',
            DeadLetterConfig: { Arn: arn('sqs', 'shop-FnPlacedQueue') },
          },
        ],
      },
      {
        Name: 'nightly',
        EventBusName: 'default',
        ScheduleExpression: 'rate(1 day)',
        State: 'DISABLED',
        Targets: [
          {
            Id: `Machine${'Nightly'.repeat(5)}NigStepFunctionsTarget`,
            Arn: arn('states', 'stateMachine:shop-Machine'),
            RoleArn: expect.stringContaining(':role/shop-Machine'),
          },
        ],
      },
    ])
    expect(resources[0].origin).toMatchObject({ logicalId: 'FnPlaced', line: 11 })
    expect(skipped).toEqual([has('(FnLater)')])
    expect(others.find((each) => each.arn === alias).origin.logicalId).toBe('Fn')
  })

  test('an event may not have both Enabled and State', () => {
    expect(read(SAM.replace('Enabled:', 'State: ENABLED, Enabled:')).errors).toEqual([has('both Enabled and State')])
  })
})

describe('several stacks', () => {
  test('they share exports, outputs and the parameters that they store', () => {
    const { request, stacks } = read({
      'a.yaml': ruleWith(`EventBusName: !ImportValue shared-bus, EventPattern: {a: [
        !GetStackOutput {StackName: shop-b, OutputName: Plain}, '{{resolve:ssm:/bus}}']}`),
      'b.yaml': `
Resources:
  Bus: {Type: AWS::Events::EventBus, Properties: {Name: orders}}
  Stored: {Type: AWS::SSM::Parameter, Properties: {Name: /bus, Value: !Ref Bus}}
Outputs:
  Exported: {Value: !Ref Bus, Export: {Name: !Join ['-', [shared, bus]]}}
  Plain: {Value: 5}
`,
    })
    expect(stacks.map(({ name }) => name)).toEqual(['shop', 'shop-b'])
    expect(request.Rule).toMatchObject({ EventBusName: 'orders', EventPattern: '{"a":["5","orders"]}' })
  })

  test('parameters go down to a nested stack and outputs come up', () => {
    const files = {
      't.yaml': `
Parameters: {Env: {Type: String}}
Resources:
  Rule: {Type: AWS::Events::Rule, Properties: {Name: up, EventBusName: !GetAtt Child.Outputs.Bus, EventPattern: {a: [!Ref Env]}}}
  Child: {Type: AWS::Serverless::Application, Properties: {Location: child/t.yaml, Parameters: {Rule: !GetAtt Rule.RuleName}}}
  Remote: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://example.com/t.yaml'}}
  Absolute: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: /t.yaml}}
  Lost: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: lost.yaml}}
`,
      'child/t.yaml': `
Parameters: {Rule: {Type: String}, Env: {Type: String, Default: own}}
Resources:
  Bus: {Type: AWS::Events::EventBus, Properties: {Description: !Sub '\${Rule} \${Env}'}}
Outputs: {Bus: {Value: !Ref Bus}}
`,
    }
    const { request, resource, warnings } = read(files, { sources: ['t.yaml'], parameters: { Env: 'prod' } })
    expect(request.Rule.EventBusName).toBe('shop-Child-Bus')
    expect(resource.Bus).toMatchObject({ members: { Description: 'up own' }, origin: { stack: 'shop-Child', line: 4 } })
    expect(warnings).toEqual([
      has('(Remote)', 'not a relative path'),
      has('(Absolute)', 'not a relative path'),
      has('(Lost)', 'no such file'),
    ])
  })
})

test('a misspelt type of a resource or of a SAM event is reported', () => {
  const { skipped, warnings } = read(`
Resources:
  Rule: {Type: AWS::events::Rule}
  Ship:
    Type: AWS::Serverless::Function
    Properties:
      Events: {Paid: {Type: EventbridgeRule}, Web: {Type: Api}}
`)
  expect([skipped, warnings]).toEqual([[has('(Rule)', 'AWS::events::Rule')], [has(':6 (Ship)', 'The event Paid')]])
})
