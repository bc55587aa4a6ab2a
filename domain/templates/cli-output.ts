// Reads the saved output of the AWS CLI. A description has the members of the request that would create the resource,
// among others. Files are read together, since one may list a rule and another its targets.
import { parseResourceArn } from '../aws/arn.js'
import type { AnyShape } from '../aws/shape.js'
import { at, entriesOf, itemsOf, mappingOf, nodeOf, scalar, textOf, unknown, withMembers, type Node } from './node.js'
import { noFindings, type Definition, type Findings, type Reading } from './reading.js'
import { itemShapeIn, membersIn, SHAPES } from './shapes.js'
import type { Origin, SetUpKind } from './set-up.js'
import type { SuppliedValues } from './supplied.js'

export interface CliOutput {
  readonly file: string
  readonly stack: string
  readonly documents: readonly Node[]
}

/** The member that holds a described resource's ARN, and the kinds that it may be of. The first that fits applies. */
const DESCRIPTIONS: readonly [member: string, arnKind: string, kind: SetUpKind][] = [
  ['SubscriberArn', 'subscriber', 'subscribers'],
  ['ApiDestinationArn', 'api-destination', 'apiDestinations'],
  ['ArchiveArn', 'archive', 'archives'],
  ['ConnectionArn', 'connection', 'connections'],
  ['EventSourceArn', 'event-sourcev2', 'eventSources'],
  ['EventBusArn', 'event-busv2', 'buses'],
  ['Arn', 'rule', 'rules'],
  ['Arn', 'event-bus', 'classicBuses'],
  ['Arn', 'pipe', 'pipes'],
]

/** The listings whose items are whole descriptions. */
const LISTINGS = ['Rules', 'EventBuses', 'ApiDestinations']

const kindOf = (description: Node): { kind: SetUpKind; arn: string } | undefined => {
  for (const [member, arnKind, kind] of DESCRIPTIONS) {
    const arn = textOf(at(description, member)) ?? ''
    const parts = parseResourceArn(arn)
    if (parts.kind === arnKind && /^\d{12}$/.test(parts.account)) return { kind, arn }
  }
  return undefined
}

const listIn = (output: Node, ...members: string[]): readonly Node[] | undefined =>
  members.map((member) => at(output, member)).find((each) => each?.kind === 'list')?.items

const resourcesListedIn = (output: Node) => listIn(output, 'StackResources', 'StackResourceSummaries')

/** `jq --slurp` makes a list of several outputs. */
const outputsIn = (documents: readonly Node[]): Node[] =>
  documents.flatMap((each) => (each.kind === 'list' ? each.items : each))

export const isCliOutput = (documents: readonly Node[]): boolean =>
  outputsIn(documents).some(
    (each) => kindOf(each) ?? listIn(each, ...LISTINGS, 'Targets', 'Exports') ?? resourcesListedIn(each),
  )

/** The real values that CloudFormation's listings give for a template's exports, generated names and stack name. */
export const valuesInCliOutput = (documents: readonly Node[]): [string, string][] =>
  outputsIn(documents).flatMap((output) => {
    const exported = itemsOf(at(output, 'Exports')).map((each) => [textOf(at(each, 'Name')), textOf(at(each, 'Value'))])
    const named = (resourcesListedIn(output) ?? []).flatMap((each) => {
      const [stack, id, real] = ['StackName', 'LogicalResourceId', 'PhysicalResourceId'].map((key) =>
        textOf(at(each, key)),
      )
      return [
        [id, real],
        ['AWS::StackName', stack],
        [stack && `${stack}:${id}`, real],
      ]
    })
    return [...exported, ...named].filter((pair): pair is [string, string] => pair.every(Boolean))
  })

/** Lists the physical ids in the listings of stacks' resources. */
export const physicalIdsIn = (documents: readonly Node[]): string[] =>
  outputsIn(documents).flatMap((output) =>
    (resourcesListedIn(output) ?? []).flatMap((each) => textOf(at(each, 'PhysicalResourceId')) ?? []),
  )

/** Drops what only a description has, such as times and states. */
const pruned = (node: Node, shape: AnyShape | undefined): Node => {
  const known = membersIn(shape)
  if (node.kind === 'list') return { ...node, items: node.items.map((item) => pruned(item, itemShapeIn(shape))) }
  if (node.kind === 'scalar' || !known) return node
  const kept = [...node.entries].filter(([member]) => Object.hasOwn(known, member))
  return mappingOf(
    kept.map(([member, value]) => [member, pruned(value, known[member])]),
    node.line,
  )
}

const SECRET_IN = new Map([
  ['BasicAuthParameters', 'Password'],
  ['ApiKeyAuthParameters', 'ApiKeyValue'],
  ['ClientParameters', 'ClientSecret'],
])

/** AWS describes a connection without its secrets. Each is supplied as `CONNECTION.MEMBER`, or has a stand-in. */
const withSecrets = (node: Node, block: string, connection: string, supplied: SuppliedValues): Node => {
  if (node.kind === 'scalar') return node
  if (node.kind === 'list')
    return { ...node, items: node.items.map((item) => withSecrets(item, '', connection, supplied)) }
  const member = SECRET_IN.get(block) ?? (textOf(at(node, 'IsValueSecret')) === 'true' ? 'Value' : undefined)
  if (member === undefined)
    return mappingOf(
      [...node.entries].map(([name, value]) => [name, withSecrets(value, name, connection, supplied)]),
      node.line,
    )
  const key = `${connection}.${member === 'Value' ? textOf(at(node, 'Key')) : member}`
  const given = supplied.get(key)
  const secret = given
    ? scalar(given.text, node.line)
    : (at(node, member) ?? unknown(key, 'AWS does not show secrets.', node.line))
  return withMembers(node, new Map([[member, secret]]))
}

interface Described {
  readonly kind: SetUpKind
  readonly origin: Origin
  readonly description: Node
}

const definitionsOf = (
  arn: string,
  described: Described,
  targets: Node[] | undefined,
  supplied: SuppliedValues,
): Definition[] => {
  const { kind, origin, description } = described
  const { account, region, name, resource } = parseResourceArn(arn)
  const definition = { kind, origin, home: { account, region } }
  const members = pruned(description, SHAPES[kind])
  if (kind === 'connections') return [{ ...definition, members: withSecrets(members, '', name, supplied) }]
  if (kind === 'rules') {
    const EventBusName = resource.split('/').slice(1, -1).join('/') || 'default'
    return [{ ...definition, members: withMembers(members, { EventBusName, Targets: targets }) }]
  }
  const Policy = kind === 'classicBuses' ? at(description, 'Policy') : undefined
  const policy = Policy && {
    ...definition,
    kind: 'busPolicies' as const,
    members: nodeOf({ EventBusName: name, Policy }, Policy.line),
  }
  return [{ ...definition, members }, ...(policy ? [policy] : [])]
}

type Listed = Map<
  string,
  { readonly file: string; readonly line: number; readonly targets: Map<string | undefined, Node> }
>

const readFile = (
  { file, stack, documents }: CliOutput,
  resources: Map<string, Described>,
  listed: Listed,
  findings: Findings,
): void => {
  /** The rule that a listing of targets would belong to, if it came next. */
  let rule: string | undefined
  for (const output of outputsIn(documents)) {
    const place = { file, line: output.line }
    const isPartial = at(output, 'NextToken') !== undefined
    if (isPartial) {
      const remedy = 'Run the command without --max-items or --no-paginate, or save the other pages too.'
      findings.warnings.push({
        ...place,
        message: 'The listing has a NextToken, so it is not complete.',
        remedy,
        leavesUnread: true,
      })
    }
    const [descriptions, targets] = [
      listIn(output, ...LISTINGS) ?? (kindOf(output) && [output]),
      listIn(output, 'Targets'),
    ]
    for (const description of descriptions ?? []) {
      const found = kindOf(description)
      rule = found?.kind === 'rules' && descriptions!.length === 1 ? found.arn : undefined
      if (!found) {
        findings.errors.push({
          file,
          line: description.line,
          message: 'The item has no ARN.',
          remedy: 'Save the output whole, without --query.',
        })
        continue
      }
      // A listing and a description of one resource add to each other.
      const earlier = resources.get(found.arn)
      const { resource, id } = parseResourceArn(found.arn)
      const logicalId = found.kind === 'rules' || id === '' ? resource : resource.slice(0, -id.length - 1)
      const origin = { stack, logicalId, file, line: description.line }
      const merged = mappingOf([...entriesOf(earlier?.description), ...entriesOf(description)], description.line)
      resources.set(found.arn, { kind: found.kind, origin, description: merged })
    }
    if (targets) {
      rule = textOf(at(output, 'Rule')) ?? rule
      if (rule === undefined) {
        const remedy = 'Put the output of describe-rule just before it, or add "Rule" with the rule\'s ARN.'
        findings.errors.push({ ...place, message: 'The listing of targets does not say whose they are.', remedy })
        continue
      }
      if (!listed.has(rule)) listed.set(rule, { ...place, targets: new Map() })
      for (const target of targets) listed.get(rule)!.targets.set(textOf(at(target, 'Id')), target)
      if (!isPartial) rule = undefined
    } else if (!descriptions?.length) rule = undefined
    if (!descriptions && !targets && !listIn(output, 'Exports') && !resourcesListedIn(output))
      findings.errors.push({
        ...place,
        message: 'This output cannot be read.',
        remedy: 'Save the description of each resource.',
      })
  }
}

export const readCliOutput = (outputs: readonly CliOutput[], supplied: SuppliedValues): Reading => {
  const [resources, listed, findings] = [new Map<string, Described>(), new Map() as Listed, noFindings()]
  for (const output of outputs) readFile(output, resources, listed, findings)
  for (const [arn, { file, line }] of listed)
    if (resources.get(arn)?.kind !== 'rules')
      findings.errors.push({
        file,
        line,
        message: 'No source describes the rule of these targets.',
        remedy: 'Give its ARN as "Rule", and the output of describe-rule or list-rules.',
      })

  const definitions = [...resources].flatMap(([arn, described]) => {
    const { kind, origin, description } = described
    if (at(description, 'ManagedBy')) {
      findings.skipped.push({
        ...origin,
        message: 'A service of AWS manages the rule.',
        remedy: 'Give the resource that it serves, such as an archive.',
      })
      return []
    }
    const targets = listed.get(arn)?.targets
    if (kind === 'rules' && !targets)
      findings.warnings.push({
        ...origin,
        message: "The rule's targets are not known.",
        remedy: 'Save the output of list-targets-by-rule too.',
      })
    return definitionsOf(arn, described, targets && [...targets.values()], supplied)
  })
  const stacks = new Map(
    definitions.map(({ origin: { stack, file }, home }) => [
      `${home.account}:${home.region}:${stack}`,
      { name: stack, home, file },
    ]),
  )
  return { stacks: [...stacks.values()], definitions, ...findings }
}
