// Lists a template's resources, with those that SAM's transform would add. Nothing is evaluated yet.
import { at, entriesOf, nodeOf, textOf, versionsOf, withMembers, wrong, type Draft, type Node } from '../node.js'
import { isMacro } from './intrinsics.js'

export interface Resource {
  readonly logicalId: string
  readonly type: string
  readonly line: number
  readonly condition?: Node
  readonly properties?: Node
  readonly constructPath?: string
  /** The function that an alias or a version belongs to. */
  readonly owner?: string
}

const FUNCTION = 'AWS::Serverless::Function'
const STATE_MACHINE = 'AWS::Serverless::StateMachine'
const RULE_EVENTS = ['EventBridgeRule', 'CloudWatchEvent', 'Schedule']
const OTHER_EVENTS =
  /^(AlexaSkill|Api|CloudWatchLogs|Cognito|DocumentDB|DynamoDB|HttpApi|IoTRule|Kinesis|MQ|MSK|S3|ScheduleV2|SelfManagedKafka|SNS|SQS)$/
const TARGET_ID_LENGTH_MAX = 64
const ON_TARGET = ['Input', 'InputPath', 'InputTransformer', 'RetryPolicy', 'DeadLetterConfig', 'RoleArn']
const RENAMED = new Map([
  ['Pattern', 'EventPattern'],
  ['Schedule', 'ScheduleExpression'],
  ['RuleName', 'Name'],
])

const arnOf = (logicalId: string): Draft => ({ 'Fn::GetAtt': [logicalId, 'Arn'] })

const stateOf = (given: Node | undefined, file: string): Draft => {
  const [enabled, state] = [at(given, 'Enabled'), at(given, 'State')]
  if (enabled && state)
    return wrong({ file, line: enabled.line }, 'The event has both Enabled and State.', 'Remove one.')
  const isOff = { 'Fn::Or': ['false', 'False', 'no', 'off'].map((word) => ({ 'Fn::Equals': [enabled, word] })) }
  return enabled ? { 'Fn::If': [isOff, 'DISABLED', 'ENABLED'] } : state
}

/** Returns the rule for one event of a function or a state machine, and the queue and role that come with it. */
const resourcesOfEvent = (owner: Resource, key: string, line: number, hasAlias: boolean, file: string): Resource[] => {
  const logicalId = owner.logicalId + key
  const given = at(owner.properties, 'Events', key, 'Properties')
  const common = { line, condition: owner.condition }
  if (given?.kind !== 'map') return [{ ...common, logicalId, type: 'AWS::Events::Rule', properties: given }]

  const isFunction = owner.type === FUNCTION
  const suffix = isFunction ? 'LambdaTarget' : 'StepFunctionsTarget'
  const makesQueue = textOf(at(given, 'DeadLetterConfig', 'Type')) === 'SQS'
  const queueId = textOf(at(given, 'DeadLetterConfig', 'QueueLogicalId')) ?? `${logicalId}Queue`
  const makesRole = !isFunction && !at(given, 'RoleArn')
  const target = new Map<string, Draft>([
    ['Id', at(given, 'Target', 'Id') ?? logicalId.slice(0, TARGET_ID_LENGTH_MAX - suffix.length) + suffix],
    ['Arn', hasAlias ? { Ref: `${owner.logicalId}.Alias` } : arnOf(owner.logicalId)],
    ...ON_TARGET.map((member) => [member, at(given, member)] as const),
  ])
  if (makesQueue) target.set('DeadLetterConfig', { Arn: arnOf(queueId) })
  if (makesRole) target.set('RoleArn', arnOf(`${logicalId}Role`))

  const rule = new Map<string, Draft>()
  for (const [name, value] of given.entries)
    if (![...ON_TARGET, 'Target', 'Enabled'].includes(name)) rule.set(RENAMED.get(name) ?? name, value)
  const properties = withMembers(nodeOf(rule, line), { State: stateOf(given, file), Targets: [target] })
  return [
    { ...common, logicalId, type: 'AWS::Events::Rule', properties },
    ...(makesQueue ? [{ ...common, logicalId: queueId, type: 'AWS::SQS::Queue' }] : []),
    ...(makesRole ? [{ ...common, logicalId: `${logicalId}Role`, type: 'AWS::IAM::Role' }] : []),
  ]
}

export const eventsOfUnknownType = ({ type, properties }: Resource): [key: string, event: Node][] => {
  if (type !== FUNCTION && type !== STATE_MACHINE) return []
  const isKnown = (name = '') => RULE_EVENTS.includes(name) || OTHER_EVENTS.test(name)
  return [...entriesOf(at(properties, 'Events'))].filter(
    ([key, event]) => !isMacro(key) && !versionsOf(event).some((each) => isKnown(textOf(at(each, 'Type')))),
  )
}

function* addedBySam(owner: Resource, globals: Node | undefined, file: string): Generator<Resource> {
  if (owner.type !== FUNCTION && owner.type !== STATE_MACHINE) return
  const { logicalId, line, condition } = owner
  const alias =
    owner.type === FUNCTION && (at(owner.properties, 'AutoPublishAlias') ?? at(globals, 'Function', 'AutoPublishAlias'))
  if (alias)
    for (const noun of ['Alias', 'Version']) {
      const properties = nodeOf({ FunctionName: arnOf(logicalId), Name: alias }, line)
      yield {
        logicalId: `${logicalId}.${noun}`,
        type: `AWS::Lambda::${noun}`,
        line,
        condition,
        properties,
        owner: logicalId,
      }
    }
  const allEvents = versionsOf(owner.properties).flatMap((each) => versionsOf(at(each, 'Events')))
  for (const [key, event] of allEvents.flatMap((events) => [...entriesOf(events)])) {
    const types = versionsOf(event).map((each) => textOf(at(each, 'Type')) ?? '')
    if (types.some((type) => RULE_EVENTS.includes(type))) yield* resourcesOfEvent(owner, key, event.line, !!alias, file)
    else if (types.includes('ScheduleV2')) {
      const properties = nodeOf({ Target: arnOf(logicalId), Alias: alias || undefined, Event: event }, event.line)
      yield { logicalId: logicalId + key, type: 'AWS::Scheduler::Schedule', line: event.line, condition, properties }
    }
  }
}

/**
 * Returns the resources in the order of the file. A logical id that is used twice comes twice, with an error for its
 * properties, so the mistake is reported only if one of the two is needed.
 */
export const resourcesOf = (root: Node, file: string): Resource[] => {
  const written = [...entriesOf(at(root, 'Resources'))].flatMap(([logicalId, node]) =>
    versionsOf(node).flatMap((version) =>
      versionsOf(at(version, 'Type')).map((type) => ({
        logicalId,
        type: textOf(type) ?? '',
        line: version.line,
        condition: at(version, 'Condition'),
        properties: at(version, 'Properties'),
        constructPath: textOf(at(version, 'Metadata', 'aws:cdk:path')),
      })),
    ),
  )
  const all = written.flatMap((resource) => [resource, ...addedBySam(resource, at(root, 'Globals'), file)])
  const uses = new Map<string, Resource[]>()
  for (const each of all) uses.set(each.logicalId, [uses.get(each.logicalId)?.[0] ?? each, each])
  return all.map((resource) => {
    const [first, last] = uses.get(resource.logicalId) as [Resource, Resource]
    if (first === last) return resource
    const message = `${resource.logicalId} is defined twice, first at line ${first.line}.`
    return { ...resource, properties: wrong({ file, line: last.line }, message, 'Rename or remove one.') }
  })
}
