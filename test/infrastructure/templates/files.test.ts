import { execFileSync } from 'node:child_process'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { arn, folderWith, pending, read, readIn, ruleWith } from './sources.js'

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n')

describe('a file', () => {
  test.each(['\r\n', '\r'])('lines may end in %j', (ending) => {
    const { resource } = read(`\ufeff${ruleWith('EventPattern: {a: [b]}')}`.replaceAll('\n', ending))
    expect(resource.Rule.origin.line).toBe(2)
  })

  test('anchors and merges are expanded', () => {
    const { request } = read(`
Resources:
  A: {Type: AWS::Events::Rule, Properties: &common {Description: a, EventPattern: {source: [shop]}}}
  B: {Type: AWS::Events::Rule, Properties: {Description: b, <<: *common}}
`)
    expect(request.B).toMatchObject({ Description: 'b', EventPattern: '{"source":["shop"]}' })
  })

  test.each([
    ['t.yaml', 'Resources:\n  A: hunter2: b', /^t.yaml:2: It is not valid YAML/],
    ['t.yaml', 'Resources:\n  A: *hunter2', /^t.yaml:2: An alias/],
    ['t.yaml', 'Resources: &a {A: *a}', /^t.yaml:1: An alias/],
    ['t.yaml', 'Resources: {}\n---\nResources: {}', /^t.yaml:3: A second document/],
    ['t.yaml', 'Resources: {}\nResources: {}', /^t.yaml:2: 'Resources' is given twice/],
    ['t.yaml', 'Resources: [a]', /Resources is not a map/],
    ['t.json', '{"Resources": {\n"A": hunter2}}', /^t.json:2: It is not valid JSON/],
    ['t.json', '{"Resources": {}', /^t.json:1: It is not valid JSON/],
    ['t.yaml', Buffer.from('\ufeffResources: {}', 'utf16le'), /UTF-8/],
    ['t.yaml', '', /It is empty/],
    ['t.yaml', 'a: hunter2', /not a source that can be read/],
    ['t.json', '// hunter2\n{}', /not valid JSON/],
    ['main.tf', 'resource "aws_sqs_queue" "a" {}', /terraform show -json/],
    ['cdk.json', '{"app": "node app.js"}', /cdk synth/],
    ['serverless.yml', 'service: shop', /serverless package/],
  ])('%s with %j is refused, and not quoted', (name, text, problem) => {
    const { errors } = read({ [name]: text })
    expect(errors).toEqual([expect.stringMatching(problem)])
    expect(errors[0]).not.toContain('hunter2')
  })

  test('a folder stands for its template, and a pipe is not opened', () => {
    const folder = folderWith({ 'template.yaml': ruleWith('EventPattern: {a: [b]}') })
    expect(readIn(folder, ['.']).request.Rule.Name).toBe('shop-Rule')
    execFileSync('mkfifo', [join(folder, 'pipe')])
    expect(readIn(folder, ['pipe', 'lost']).errors).toEqual([
      expect.stringMatching(/not a regular file/),
      expect.stringMatching(/no such file/),
    ])
  })
})

describe('limits', () => {
  const NESTING = 'Type: AWS::CloudFormation::Stack, Properties: {TemplateURL'
  const aliases = `Metadata:\n  - &a0 [${'x'.repeat(1000)}]\n${times(40, (n) => `  - &a${n + 1} [*a${n}, *a${n}]`)}\n`
  const queues = (count, name) =>
    `${times(count, (n) => `  Q${n + 1}: {Type: AWS::SQS::Queue, Properties: {QueueName: !Sub '${name(`\${Q${n}.QueueName}`)}'}}`)}\n  Q0: {Type: AWS::SQS::Queue, Properties: {QueueName: a}}`

  test.each([
    ['aliases', { 't.yaml': aliases + ruleWith('EventPattern: *a40') }, /expand to more than/],
    [
      'text that doubles',
      {
        't.yaml': ruleWith(
          'Description: !Ref Q25',
          queues(25, (name) => name + name),
        ),
      },
      /longer than/,
    ],
    ['a chain of references', { 't.yaml': ruleWith('Description: !Ref Q300', queues(300, String)) }, /nest more than/],
    [
      'a chain of stored parameters',
      {
        't.yaml': ruleWith(
          "Description: '{{resolve:ssm:0}}'",
          times(
            200,
            (n) =>
              `  P${n}: {Type: AWS::SSM::Parameter, Properties: {Name: '${n}', Value: '{{resolve:ssm:${n + 1}}}'}}`,
          ),
        ),
      },
      /nest more than/,
    ],
    ['deep YAML', { 't.yaml': `Resources: ${'['.repeat(200)}${']'.repeat(200)}` }, /nests more than/],
    [
      'aliases that add depth',
      { 't.yaml': `a: &a ${'['.repeat(99)}${']'.repeat(99)}\nb: ${'['.repeat(99)}*a${']'.repeat(99)}` },
      /nests more than/,
    ],
    ['deep JSON', { 't.json': '['.repeat(100_000) }, /nests more than/],
    [
      'merges',
      { 't.yaml': `a: &a {${times(400, (n) => ` k${n}: 1,`)} }\nb: {<<: [${'*a,'.repeat(800)}]}` },
      /aliases expand/,
    ],
    ['a stack in itself', { 't.yaml': `Resources: {A: {${NESTING}: ./t.yaml}}}` }, /nested in itself/],
    [
      'stacks that multiply',
      Object.fromEntries(
        Array.from({ length: 8 }, (_, n) => [
          `${n}.yaml`,
          `Resources:\n${times(9, (id) => `  S${id}: {${NESTING}: ${n + 1}.yaml}}`)}`,
        ]),
      ),
      /expand to more than/,
    ],
  ])('%s', (_, files, problem) => {
    expect(read(files, { sources: Object.keys(files).slice(0, 1) }).errors).toEqual([expect.stringMatching(problem)])
  })
})

describe('a CDK cloud assembly', () => {
  const CDK = join(import.meta.dirname, 'cdk')
  const byId = ({ resources }, start) => resources.find(({ origin }) => origin.logicalId.startsWith(start))

  test('its stacks, nested stacks and stage are read together', () => {
    const setUp = readIn(CDK, ['cdk.out'])
    expect(setUp.stacks.map(({ name, parent }) => parent ?? name)).toEqual([
      'Shared',
      'Orders',
      'Empty',
      'Prod-Central',
      'Prod-Edge',
      'Orders',
    ])
    expect(setUp.warnings).toEqual([expect.stringMatching(/nested.template.json:\d+ \(Login\w+\).*crm-key/)])
    expect(byId(setUp, 'BusArchive').members).toMatchObject({ EventSourceArn: arn('events', 'event-bus/shop') })
    expect(byId(setUp, 'BusArchive').members).not.toHaveProperty('KmsKeyIdentifier')
    expect(byId(setUp, 'Large').members).toMatchObject({
      EventBusName: 'shop',
      EventPattern: '{"detail":{"total":[{"numeric":[">",100]}]}}',
      Targets: [{ Arn: pending('api-destination', byId(setUp, 'Crm').name) }],
    })
    expect(byId(setUp, 'Everything').name).toMatch(/^Orders-Audit.{33}-EverythingC61DDD32$/)
    expect(byId(setUp, 'Everything').members.Targets[0].Arn).toBe(arn('lambda', 'function:Orders-Handler886CB40B'))
    expect(byId(setUp, 'Forward')).toMatchObject({
      home: { account: '111122223333', region: 'us-west-2' },
      members: { Targets: [{ Arn: 'arn:aws:events:eu-west-1:111122223333:event-bus/ProdCentralBusB682D61E' }] },
    })
  })

  test('of several stages, the user gives one', () => {
    const folder = folderWith({})
    cpSync(join(CDK, 'cdk.out'), folder, { recursive: true })
    const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json')))
    manifest.artifacts.Test = { type: 'cdk:cloud-assembly', properties: { directoryName: 'assembly-Test' } }
    writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest))
    expect(readIn(folder, ['.']).errors).toEqual([expect.stringMatching(/2 stages.*assembly-Prod, assembly-Test/)])
    expect(readIn(folder, ['assembly-Prod']).stacks).toHaveLength(2)
    expect(readIn(folder, ['.', 'assembly-Prod']).stacks).toHaveLength(6)
  })
})
