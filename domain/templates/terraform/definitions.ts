// Reads the EventBridge resources in a Terraform state or plan.
import { RuleTarget } from '../../aggregates/rule/target-requests.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import {
  at,
  digestOf,
  doubtsOf,
  fitted,
  nodeOf,
  scalarsIn,
  textOf,
  withMembers,
  type Node,
  type Scalar,
} from '../node.js'
import { noFindings, unsupported, type Definition, type Reading } from '../reading.js'
import { withStandInsForSecrets } from '../secrets.js'
import { SHAPES } from '../shapes.js'
import { busNamedBy, type Origin, type SetUpKind } from '../set-up.js'
import type { SuppliedValues } from '../supplied.js'
import { Instances, nameIn, type Instance } from './instances.js'
import { inApiSpelling, nestedAsInApi, withAttributes } from './members.js'

const KINDS = new Map<string, SetUpKind>([
  ['aws_cloudwatch_event_bus', 'classicBuses'],
  ['aws_cloudwatch_event_bus_policy', 'busPolicies'],
  ['aws_cloudwatch_event_permission', 'busPolicies'],
  ['aws_cloudwatch_event_rule', 'rules'],
  ['aws_cloudwatch_event_archive', 'archives'],
  ['aws_cloudwatch_event_connection', 'connections'],
  ['aws_cloudwatch_event_api_destination', 'apiDestinations'],
  ['aws_pipes_pipe', 'pipes'],
])
const TARGET = 'aws_cloudwatch_event_target'
const OF_EVENTBRIDGE = /^aws_(cloudwatch_event_|pipes_|scheduler_schedule$)|^awscc_(events|eventsv2|pipes)_/
const TARGET_ID_LENGTH_MAX = 64

export interface TerraformSource {
  readonly file: string
  readonly document: Node
  readonly stack: string
  readonly home: AccountRegion
  /** Read what a plan starts from, in place of what it would make. */
  readonly isBaseline: boolean
}

/** The attributes that the API has no member for are removed, and those that Terraform defaults are filled in. */
const attributesOf = (instances: Instances, instance: Instance, kind: SetUpKind): Node => {
  const values = instances.valuesOf(instance)
  const tags = at(values, 'tags_all')?.kind === 'map' ? at(values, 'tags_all') : at(values, 'tags')
  if (instance.type === 'aws_cloudwatch_event_permission')
    return withAttributes(values, { action: at(values, 'action') ?? 'events:PutEvents' })
  if (kind === 'busPolicies') return values
  const name = textOf(at(instance.values, 'name')) ? at(values, 'name') : instances.nameOf(instance)
  const named = withAttributes(values, { arn: undefined, name, tags })
  if (kind !== 'rules') return named
  const implied = textOf(at(values, 'is_enabled')) === 'false' ? 'DISABLED' : undefined
  return withAttributes(named, {
    is_enabled: undefined,
    state: textOf(at(values, 'state')) ? at(values, 'state') : implied,
  })
}

/** Identifies a rule as its targets name it. */
const ruleKey = (bus: Node | undefined, name: Node | undefined, home: AccountRegion): string =>
  `${busNamedBy(textOf(bus) || 'default', home).name}/${textOf(name)?.split('/').at(-1)}`

export const readTerraform = (source: TerraformSource, supplied: SuppliedValues): Reading => {
  const { file, document, stack, isBaseline } = source
  const version = at(document, 'format_version')
  if (!/^[01]\./.test(textOf(version) ?? '')) {
    const message = "Only versions 0 and 1 of Terraform's JSON format can be read."
    return { errors: [{ file, line: version?.line, message, remedy: 'Use a Terraform that writes format 1.' }] }
  }
  const planned = at(document, 'planned_values')
  const values = planned && isBaseline ? at(document, 'prior_state', 'values') : (planned ?? at(document, 'values'))
  const instances = new Instances(document, values, stack, source.home, supplied)
  const findings = noFindings()
  const originOf = ({ address, line }: Instance): Origin => ({ stack, logicalId: address, file, line })

  const warnOfEscapes = (instance: Instance, ...templates: (Node | undefined)[]): void => {
    if (!templates.some((template) => /\\u003c[\w$.-]{1,256}\\u003e/i.test(textOf(template) ?? ''))) return
    const message =
      'The input template has \\u003c in place of <, as jsonencode writes it, so it has no placeholder there.'
    findings.warnings.push({ ...originOf(instance), message, remedy: 'Write the template as a heredoc.' })
  }

  const definitions: (Definition & { instance: Instance; targets: Node[] })[] = []
  for (const instance of instances.all) {
    const kind = KINDS.get(instance.type)
    if (!kind && instance.type !== TARGET && OF_EVENTBRIDGE.test(instance.type))
      findings.skipped.push(unsupported(originOf(instance), instance.type, instances.valuesOf(instance)))
    if (!kind) continue
    const members = inApiSpelling(attributesOf(instances, instance, kind), SHAPES[kind]) ?? nodeOf({}, instance.line)
    warnOfEscapes(
      instance,
      ...['Target', 'Enrichment'].map((step) => at(members, `${step}Parameters`, 'InputTemplate')),
    )
    definitions.push({
      kind,
      origin: originOf(instance),
      home: instances.homeOf(instance),
      members,
      instance,
      targets: [],
    })
  }

  const rules = new Map<string, typeof definitions>()
  for (const rule of definitions.filter(({ kind }) => kind === 'rules')) {
    const key = ruleKey(at(rule.members, 'EventBusName'), at(rule.members, 'Name'), rule.home)
    rules.set(key, [...(rules.get(key) ?? []), rule])
  }
  for (const instance of instances.all.filter(({ type }) => type === TARGET)) {
    const [given, home] = [instances.valuesOf(instance), instances.homeOf(instance)]
    const [bus, name] = [at(given, 'event_bus_name'), at(given, 'rule')]
    // Rules of one name may be in several regions, and an older state does not say which one a target is in.
    const namesakes = rules.get(ruleKey(bus, name, home)) ?? []
    const inModule = namesakes.filter((each) => each.instance.module === instance.module)
    const candidates = inModule.length > 0 ? inModule : namesakes
    const rule = candidates.find((each) => each.home.region === home.region) ?? candidates[0]
    if (!rule) {
      const [doubt] = [bus, name].flatMap(doubtsOf)
      const message = `The target is left out, because its rule is not in this source. ${doubt?.message ?? ''}`.trim()
      findings.skipped.push({
        ...originOf(instance),
        digest: digestOf(given),
        message,
        remedy: doubt?.remedy ?? 'Manage both in one configuration.',
      })
      continue
    }
    const [id, madeUp] = [at(given, 'target_id'), fitted(nameIn(instance.address), TARGET_ID_LENGTH_MAX)]
    const attributes = { rule: undefined, event_bus_name: undefined, target_id: textOf(id) ? id : madeUp }
    const target = inApiSpelling(nestedAsInApi(withAttributes(given, attributes)), RuleTarget) ?? given
    warnOfEscapes(instance, at(target, 'InputTransformer', 'InputTemplate'))
    rule.targets.push(target)
  }

  const finished = definitions.map(({ kind, origin, home, members, targets }) => ({
    ...{ kind, origin, home },
    members: kind === 'rules' ? withMembers(members, { Targets: targets }) : members,
  }))
  const recorded = (value: Scalar | undefined) => value && withStandInsForSecrets(value).text
  const texts = new Set(finished.flatMap(({ members }) => scalarsIn(members).map(recorded)))
  const others = instances.all.flatMap((instance) => {
    if (OF_EVENTBRIDGE.test(instance.type)) return []
    const arns = ['arn', 'stream_arn'].map((attribute) => recorded(instances.arnOf(instance, attribute)))
    const arn = arns.find((each) => each !== undefined && texts.has(each))
    return arn === undefined ? [] : { origin: originOf(instance), type: instance.type, arn }
  })
  const homes = new Map(finished.map(({ home }) => [`${home.account}:${home.region}`, home]))
  const stacks = (homes.size > 0 ? [...homes.values()] : [source.home]).map((home) => ({
    ...{ name: stack, home, file },
    ...(planned && { hasBaseline: true as const }),
  }))
  return { stacks, definitions: finished, others, ...findings }
}
