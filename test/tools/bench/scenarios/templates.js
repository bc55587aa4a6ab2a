// How long a large template takes to become a running stack.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defer, scratchFolder } from '../rig/cleanup.js'
import { atMost, counted, onlyIf, row } from '../rig/rows.js'
import { command, serve } from '../rig/server.js'
import { timeMs } from '../rig/timing.js'

const FULL_SIZE = 500

const resourcesOfService = (n) => `
  Bus${n}:
    Type: AWS::Events::EventBus
    Properties: { Name: bus-${n} }
  Partner${n}:
    Type: AWS::Events::Connection
    Properties:
      AuthorizationType: API_KEY
      AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: x-key, ApiKeyValue: !Ref Key } }
  Hook${n}:
    Type: AWS::Events::ApiDestination
    Properties:
      ConnectionArn: !GetAtt Partner${n}.Arn
      InvocationEndpoint: https://partner.example/${n}
      HttpMethod: POST`

const ruleOf = (n, service) => `
  Rule${n}:
    Type: AWS::Events::Rule
    Properties:
      EventBusName: !Ref Bus${service}
      EventPattern: { source: [shop], detail: { kind: [kind-${n}] } }
      Targets:
        - { Id: hook, Arn: !GetAtt Hook${service}.Arn, RoleArn: !GetAtt Role.Arn, InputPath: $.detail }`

/** Each fifty resources are a bus, a connection, an API destination and 47 rules. */
const templateOf = (count) => {
  const services = Math.ceil(count / 50)
  const times = (length, make) => Array.from({ length }, (_, n) => make(n)).join('')
  return `Parameters: { Key: { Type: String, NoEcho: true, Default: not-a-secret } }
Resources:
  Role: { Type: AWS::IAM::Role }${times(services, resourcesOfService)}${times(count - 3 * services, (n) => ruleOf(n, n % services))}
`
}

export async function* templates(sitting) {
  const count = Math.max(4, sitting.sized(FULL_SIZE))
  const file = join(scratchFolder(), 'template.yaml')
  writeFileSync(file, templateOf(count))
  const target = onlyIf(count >= FULL_SIZE, atMost((1000 * count) / FULL_SIZE))

  const { createTestBus } = await sitting.load('infrastructure/testing/index.js')
  const open = async () => {
    const testBus = await createTestBus({ templates: [file] })
    defer(() => testBus.close())
  }
  yield row(`A test bus from a template of ${counted(count)} resources`, await timeMs(open), 'ms', target)

  const [plain, loaded] = [await serve(sitting), await serve(sitting, { settings: { templates: [file] } })]
  assert.equal((await loaded.classic.listApiDestinations({})).ApiDestinations.length, Math.ceil(count / 50))
  yield row('What that template adds to the start of serve', loaded.readyMs - plain.readyMs, 'ms', target)

  const apply = (action) => async () => {
    const { resources } = JSON.parse(await command(sitting, 'apply', file, '--json', '--endpoint', plain.endpoint))
    assert.equal(resources.filter((each) => each.action === action).length, count)
  }
  yield row('apply of it, starting Node included', await timeMs(apply('create')), 'ms')
  yield row('The same again, which changes nothing', await timeMs(apply('unchanged')), 'ms')
}
