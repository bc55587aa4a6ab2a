// The CDK app that cdk.out was synthesized from, with aws-cdk-lib 2.278. To do it again, install that and run this file.
import { App, NestedStack, SecretValue, Stack, Stage } from 'aws-cdk-lib'
import * as events from 'aws-cdk-lib/aws-events'
import * as targets from 'aws-cdk-lib/aws-events-targets'
import * as lambda from 'aws-cdk-lib/aws-lambda'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'

const app = new App({ outdir: 'cdk.out', analyticsReporting: false, stackTraces: false, treeMetadata: false })

const shared = new Stack(app, 'Shared')
const bus = new events.EventBus(shared, 'Bus', { eventBusName: 'shop' })
bus.archive('Archive', { eventPattern: { source: ['shop'] } })

const orders = new Stack(app, 'Orders')
const handler = new lambda.Function(orders, 'Handler', {
  runtime: lambda.Runtime.NODEJS_22_X,
  handler: 'index.handler',
  code: lambda.Code.fromInline('exports.handler = () => {}'),
})
const audit = new NestedStack(orders, 'Audit')
const authorization = events.Authorization.apiKey('x-api-key', SecretValue.secretsManager('crm-key'))
const connection = new events.Connection(audit, 'Login', { authorization })
const crm = new events.ApiDestination(audit, 'Crm', { connection, endpoint: 'https://crm.example.com/orders' })
new events.Rule(audit, 'Everything', {
  eventBus: bus,
  eventPattern: { source: ['shop'] },
  targets: [new targets.LambdaFunction(handler)],
})
const event = events.RuleTargetInput.fromObject({ id: events.EventField.fromPath('$.detail.id') })
new events.Rule(orders, 'Large', {
  eventBus: bus,
  eventPattern: { detail: { total: events.Match.greaterThan(100) } },
  targets: [new targets.ApiDestination(crm, { event })],
})

new Stack(app, 'Empty')

const prod = new Stage(app, 'Prod')
const inRegion = (id, region) =>
  new Stack(prod, id, { env: { account: '111122223333', region }, crossRegionReferences: true })
const central = new events.EventBus(inRegion('Central', 'eu-west-1'), 'Bus')
new events.Rule(inRegion('Edge', 'us-west-2'), 'Forward', {
  eventPattern: { source: ['edge'] },
  targets: [new targets.EventBus(central)],
})

app.synth()

// The tests read only these files. The others are large, or hold the paths of the machine.
for (const name of readdirSync('cdk.out', { recursive: true })) {
  const path = `cdk.out/${name}`
  if (name.endsWith('manifest.json')) {
    const manifest = JSON.parse(readFileSync(path))
    delete manifest.artifacts['aws-cdk-lib/feature-flag-report']
    writeFileSync(path, JSON.stringify(manifest, null, 1))
  } else if (!/(template|Orders\.assets)\.json$|^assembly-Prod$/.test(name))
    rmSync(path, { recursive: true, force: true })
}
