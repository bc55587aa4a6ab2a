// Turns a stack's EventBridge resources into definitions. Properties are the API's members, except as written here.
import { startOf } from '../../support/excerpt.js'
import { at, doubtsOf, entriesOf, isInDoubt, itemsOf, mappingOf, nodeOf, textOf, withMembers } from '../node.js'
import type { Draft, Node, Scalar } from '../node.js'
import { unsupported, type Definition, type Findings } from '../reading.js'
import { withStandInsForSecrets } from '../secrets.js'
import type { SetUpKind } from '../set-up.js'
import { isMacro, TO_EXPAND, undecided } from './intrinsics.js'
import { resourceTypeOf } from '../resource-types.js'
import { eventsOfUnknownType, type Resource } from './resources.js'
import type { Stack } from './stack.js'

type Change = (node: Node) => Draft

/** Changes one member, if it is there. */
const inMember =
  (name: string, change: Change) =>
  (node: Node): Node => {
    const member = entriesOf(node).get(name)
    return member ? withMembers(node, new Map([[name, change(member)]])) : node
  }

const inItems =
  (change: Change): Change =>
  (node) =>
    node.kind === 'list' ? nodeOf(node.items.map(change), node.line) : node

/** Renames keys at any depth. */
const respelled = (node: Node, spell: (key: string) => string): Node => {
  if (node.kind === 'scalar') return node
  if (node.kind === 'list') return { ...node, items: node.items.map((item) => respelled(item, spell)) }
  return mappingOf(
    [...node.entries].map(([key, value]) => [spell(key), respelled(value, spell)]),
    node.line,
  )
}

const renaming =
  (names: Readonly<Record<string, string>>) =>
  (node: Node): Node =>
    respelled(node, (key) => (Object.hasOwn(names, key) ? names[key]! : key))

const inEcsSpelling = renaming({
  TagList: 'Tags',
  PlacementStrategies: 'PlacementStrategy',
  AwsVpcConfiguration: 'awsvpcConfiguration',
})

/** A map's key cannot be marked as a secret, so it gets its stand-in here. */
const keyOfTag = (tag: Node): string => withStandInsForSecrets(at(tag, 'Key') as Scalar).text

const withTagsAsMap = inMember('Tags', (tags) =>
  tags.kind === 'list' && tags.items.every((tag) => isInDoubt(tag) || textOf(at(tag, 'Key')) !== undefined)
    ? mappingOf(
        tags.items.map((tag) => [keyOfTag(tag), at(tag, 'Value') ?? '']),
        tags.line,
      )
    : tags,
)

/** CloudFormation takes a connection's parameter for a secret unless it is told otherwise, and the API does not. */
const secretByDefault = (node: Node): Node => {
  if (node.kind === 'list') return { ...node, items: node.items.map(secretByDefault) }
  if (node.kind === 'scalar') return node
  if (node.entries.has('Key')) return withMembers(node, { IsValueSecret: at(node, 'IsValueSecret') ?? 'true' })
  return withMembers(node, new Map([...node.entries].map(([key, value]) => [key, secretByDefault(value)])))
}

/** The requests that one resource makes. */
type Requests = (properties: Node) => [SetUpKind, Node][]

const REQUESTS = new Map<string, Requests>(
  Object.entries<Requests>({
    'AWS::Events::EventBus': (bus) => {
      const Policy = entriesOf(bus).get('Policy')
      const created: [SetUpKind, Node] = ['classicBuses', withMembers(bus, { Policy: undefined })]
      if (!at(bus, 'Policy') || !Policy) return [created]
      return [created, ['busPolicies', nodeOf({ EventBusName: at(bus, 'Name'), Policy }, Policy.line)]]
    },
    'AWS::Events::EventBusPolicy': (policy) => {
      const [statement, Sid] = [at(policy, 'Statement'), at(policy, 'StatementId')]
      if (!statement) return [['busPolicies', policy]]
      const Policy = isInDoubt(statement) ? statement : { Statement: [withMembers(statement, { Sid })] }
      return [['busPolicies', withMembers(policy, { Policy, Statement: undefined, StatementId: undefined })]]
    },
    'AWS::Events::Rule': (rule) => {
      const targets = inItems(inMember('EcsParameters', inEcsSpelling))
      return [['rules', inMember('Targets', targets)(withMembers(rule, { Targets: at(rule, 'Targets') ?? [] }))]]
    },
    'AWS::Events::Archive': (archive) => [
      ['archives', withMembers(archive, { EventSourceArn: at(archive, 'SourceArn'), SourceArn: undefined })],
    ],
    'AWS::Events::Connection': (connection) => [
      ['connections', inMember('AuthParameters', secretByDefault)(connection)],
    ],
    'AWS::Events::ApiDestination': (destination) => [['apiDestinations', destination]],
    'AWS::Pipes::Pipe': (pipe) => [['pipes', pipe]],
    'AWS::EventsV2::EventBus': (bus) => [['buses', withTagsAsMap(bus)]],
    // `ResumePosition` belongs to an update, and a set-up holds the requests that create.
    'AWS::EventsV2::Subscriber': (subscriber) => [
      ['subscribers', withTagsAsMap(withMembers(subscriber, { ResumePosition: undefined }))],
    ],
    'AWS::EventsV2::EventSource': (source) => [['eventSources', withTagsAsMap(source)]],
    'AWS::EventsV2::ResourcePolicy': (policy) => [
      ['resourcePolicies', withMembers(policy, { ResourceArn: at(policy, 'EventBusArn'), EventBusArn: undefined })],
    ],
  }),
)

/** It ignores case, so that a misspelt type is listed among the skipped. */
export const OF_EVENTBRIDGE = /^AWS::(Events|EventsV2|Pipes)::|^AWS::Scheduler::Schedule$/i

const definitionsOfResource = (stack: Stack, resource: Resource, findings: Findings): Definition[] => {
  const { type, line } = resource
  if (!OF_EVENTBRIDGE.test(type) || stack.isAbsent(resource.condition)) return []
  const origin = stack.originOf(resource)
  const requestsOf = REQUESTS.get(type)
  if (!requestsOf) {
    findings.skipped.push(unsupported(origin, type, stack.property(resource)))
    return []
  }
  const exists = stack.exists(resource.condition)
  for (const { message, remedy, ...error } of doubtsOf(undecided(exists, line)))
    findings.errors.push({ ...origin, ...(error.reason === 'error' && error.place), message, remedy })
  if (isInDoubt(exists)) return []

  const properties = stack.property(resource) ?? nodeOf({}, line)
  const { nameProperty } = resourceTypeOf(type)!
  const named = nameProperty ? withMembers(properties, new Map([[nameProperty, stack.nameOf(resource)]])) : properties
  return requestsOf(named).map(([kind, members]) => ({ kind, origin, home: stack.home, members }))
}

const TRANSFORMS_RUN = /^AWS::(Serverless-|LanguageExtensions$|SecretsManager-)/

const warnOfMacros = ({ root, file, name: stack, resources }: Stack, findings: Findings): void => {
  const warn = (macro: string, line: number, logicalId?: string) => {
    const message = `${startOf(macro, 64)} is not run, so resources may be missing.`
    findings.warnings.push({ file, line, stack, logicalId, message, remedy: TO_EXPAND, leavesUnread: true })
  }
  const warnOfKeys = (node: Node | undefined, logicalId?: string) => {
    for (const [key, { line }] of entriesOf(node)) if (isMacro(key)) warn(key, line, logicalId)
  }
  const transform = at(root, 'Transform')
  for (const each of transform?.kind === 'list' ? itemsOf(transform) : transform ? [transform] : []) {
    const macro = textOf(each) ?? textOf(at(each, 'Name')) ?? ''
    if (!TRANSFORMS_RUN.test(macro)) warn(`The macro ${macro}`, each.line)
  }
  warnOfKeys(root)
  warnOfKeys(at(root, 'Resources'))
  for (const { logicalId, type, properties, line } of resources) {
    if (type.endsWith('::MODULE')) warn(`The module ${type}`, line, logicalId)
    warnOfKeys(at(root, 'Resources', logicalId), logicalId)
    if (!type.startsWith('AWS::Serverless::')) continue
    const events = at(properties, 'Events')
    for (const node of [properties, events, ...entriesOf(events).values()]) warnOfKeys(node, logicalId)
  }
}

/** A misspelt type would otherwise lose its rule without a word. */
const warnOfEventTypes = (stack: Stack, { warnings }: Findings): void => {
  for (const resource of stack.resources)
    for (const [key, event] of eventsOfUnknownType(resource)) {
      const message = `The event ${startOf(key, 64)} has no Type that SAM knows, and is ignored.`
      const remedy = 'Correct its Type or its indentation.'
      warnings.push({ ...stack.originOf(resource), line: event.line, message, remedy, leavesUnread: true })
    }
}

export const definitionsOf = (stack: Stack, findings: Findings): Definition[] => {
  const resources = at(stack.root, 'Resources')
  const place = { file: stack.file, line: resources?.line, stack: stack.name }
  for (const { message, remedy } of doubtsOf(resources)) findings.errors.push({ ...place, message, remedy })
  if (resources?.kind !== 'map' && resources && !isInDoubt(resources))
    findings.errors.push({
      ...place,
      message: 'Resources is not a map.',
      remedy: 'Put each resource under its logical id.',
    })
  for (const [logicalId, node] of entriesOf(resources))
    if (!isMacro(logicalId) && !at(node, 'Type'))
      findings.warnings.push({
        ...place,
        line: node.line,
        logicalId,
        message: 'It has no Type, and is ignored.',
        remedy: 'Check its indentation.',
        leavesUnread: true,
      })
  warnOfMacros(stack, findings)
  warnOfEventTypes(stack, findings)
  return stack.resources.flatMap((resource) => definitionsOfResource(stack, resource, findings))
}
