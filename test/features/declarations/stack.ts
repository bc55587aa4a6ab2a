// A small stack that tests change and write out as a template.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scratchFolder } from '../../e2e/processes.js'

export const arnOf = (id) => ({ 'Fn::GetAtt': [id, 'Arn'] })
export const resource = (type, Properties = {}) => ({ Type: `AWS::${type}`, Properties })

export const rule = (status, ...Targets) =>
  resource('Events::Rule', { EventBusName: { Ref: 'Orders' }, EventPattern: { detail: { status: [status] } }, Targets })

export const toFunction = (Id = 'ship', more = {}) => ({ Id, Arn: arnOf('Ship'), ...more })
export const toHook = (Id = 'hook') => ({ Id, Arn: arnOf('Hook'), RoleArn: arnOf('Role') })

export const subscriber = (target) =>
  resource('EventsV2::Subscriber', {
    Name: 'audit',
    EventBusArn: { Ref: 'Journal' },
    InvokeConfiguration: { TargetArn: arnOf(target), RoleArn: arnOf('Role') },
  })

const shop = () => ({
  Orders: resource('Events::EventBus', { Name: 'orders' }),
  Ship: resource('Lambda::Function'),
  Role: resource('IAM::Role'),
  Partner: resource('Events::Connection', {
    AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
    AuthParameters: {
      OAuthParameters: {
        AuthorizationEndpoint: 'https://partner.test/token',
        HttpMethod: 'POST',
        ClientParameters: { ClientID: 'shop', ClientSecret: { Ref: 'Secret' } },
      },
    },
  }),
  Hook: resource('Events::ApiDestination', {
    ConnectionArn: arnOf('Partner'),
    InvocationEndpoint: 'https://partner.test/hook',
    HttpMethod: 'POST',
  }),
  Paid: rule('paid', toFunction('ship', { InputPath: '$.detail' })),
  Refunded: rule('refunded', toHook()),
})

export const SECRET = 'open-sesame'

/** Returns a function that writes the template of the stack `shop`, after `change` has had its resources. */
export const templates = () => {
  const folder = join(scratchFolder(), 'shop')
  mkdirSync(folder)
  return (change = () => {}, name = 'template.json') => {
    const Resources = shop()
    const replaced = change(Resources)
    const Parameters = { Secret: { Type: 'String', NoEcho: true, Default: SECRET } }
    const template = { Parameters, Resources: replaced?.only ?? Resources }
    writeFileSync(join(folder, name), JSON.stringify(template, null, 1))
    return join(folder, name)
  }
}

export const order = (status, EventBusName = 'orders') => ({
  Entries: [{ EventBusName, Source: 'shop', DetailType: 'Order', Detail: JSON.stringify({ status }) }],
})

/** A set-up as the query `whatIfSetUp` takes it. In each account it has a rule on the default bus that takes everything. */
export const comparedSetUp = (accounts = ['000000000000'], region = 'us-east-1') => ({
  stacks: accounts.map((account) => ({ name: 'shop', home: { account, region }, file: 'shop.yaml', source: '' })),
  resources: accounts.map((account) => ({
    kind: 'rules',
    home: { account, region },
    key: `${account}:${region}:rules/default/all`,
    name: 'all',
    arn: `arn:aws:events:${region}:${account}:rule/all`,
    origin: { file: 'shop.yaml', line: 1, stack: 'shop', logicalId: 'All' },
    members: {
      Name: 'all',
      EventPattern: '{"source":[{"prefix":""}]}',
      Targets: [{ Id: 'queue', Arn: `arn:aws:sqs:${region}:${account}:all` }],
    },
    standIns: [],
  })),
  skipped: [],
  warnings: [],
})
