// Gives the rules and subscribers of a set-up, of the ledger and of an imported account in one form, so that any of
// them can be compared with any other.
import * as E from 'fp-ts/lib/Either.js'
import { busArnOfRule, type Rule } from '../../../../domain/aggregates/rule/state.js'
import { ruleSource } from '../../../../domain/aggregates/rule/subscriptions.js'
import { validateTargets } from '../../../../domain/aggregates/rule/targets.js'
import type { KnownRule } from '../../../../domain/aws-import/rule-history.js'
import { parseArn, stableArn } from '../../../../domain/aws/arn.js'
import { dryRunSetUp } from '../../../../domain/declarations/dry-run.js'
import { leftBehind, stackKeyOf, stacksAfter, type Deployment } from '../../../../domain/declarations/stacks.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import { refuse, type Result } from '../../../../domain/event-sourcing/refusal.js'
import { compileFilter, type WrittenFilter } from '../../../../domain/pattern/filter.js'
import { mapTexts, noticeInWords } from '../../../../domain/templates/set-up.js'
import type { Members, Place, SetUpResource } from '../../../../domain/templates/set-up.js'
import type { ResourceEntry } from '../../../resources/directory.js'
import type { QueryContext } from '../../context/query.js'
import { fullNameOf } from '../../context/resolve-name.js'
import { isAccepted, ruleOnAws } from '../../on-aws/calls.js'
import { subscriberVersions } from '../../readers/subscriptions.js'
import { versionsUntil } from '../../readers/versions.js'
import type { Named, NotJudged } from './answer.js'
import type { ComparedResource, ComparedSetUp, StandIn } from './request.js'

export interface ConfiguredTarget {
  readonly subscription: Subscription
  /** Their paths start within the target, as `Arn` and `Input` do. */
  readonly standIns: readonly StandIn[]
  /** No evidence gives all that decides what it is sent. */
  readonly isUnknown?: boolean
}

/** A rule or a subscriber. Its ARNs have no ids, since a set-up does not know them. */
export interface Configured {
  readonly kind: 'rules' | 'subscribers'
  readonly name: string
  readonly arn: string
  readonly busArn: string
  readonly origin?: Place
  /** It is `undefined` if it is not known, and so are `filters`. */
  readonly state: string | undefined
  readonly filters: readonly WrittenFilter[] | undefined
  readonly schedule?: string
  readonly targets: readonly ConfiguredTarget[]
  readonly knowsAllTargets: boolean
  readonly standIns: readonly StandIn[]
  /** It is absent for one that a set-up defines. */
  readonly runs?: 'here' | 'on-aws'
  /** What deploying the new set-up does to it, if that does not define it. */
  readonly ifUndefined: 'removed' | 'kept' | 'unknown'
}

export const namedBy = ({
  name,
  busArn,
  origin,
}: Pick<Configured, 'name' | 'origin'> & { busArn?: string }): Named => ({
  name: fullNameOf({ name, busArn }),
  ...origin,
})

const RANDOM_SUFFIX = /-[A-Za-z0-9]{12,13}(?=(\.fifo)?$)/

/** AWS generates a name by adding a suffix to `STACK-LOGICALID`. This takes it off a name or an ARN that has one. */
export const standInFor = (real: string): string | false => RANDOM_SUFFIX.test(real) && real.replace(RANDOM_SUFFIX, '')

const filtersOfRule = (pattern: string | undefined): WrittenFilter[] =>
  pattern ? [{ Scope: 'DATA', Pattern: pattern, allowsWildcards: true }] : []

/** JSON has made text of the request's times. */
const withTimes = (members: Members): Members =>
  mapTexts(members, (text, path) =>
    /^PointInTimeConfiguration\.|\.StartingPositionTimestamp$/.test(path) && /^\d{4}-.*Z$/.test(text)
      ? new Date(text)
      : text,
  ) as Members

export const resourceOf = ({ isImplied, ...resource }: ComparedResource): SetUpResource => ({
  ...resource,
  members: withTimes(resource.members),
  standIns: [],
  secretPaths: [],
  isImplied: isImplied || undefined,
})

const targetOf = ({ members, standIns }: ComparedResource, subscription: Subscription): ConfiguredTarget => {
  const { targetId } = subscription.owner
  const index = (members.Targets as Members[] | undefined)?.findIndex(({ Id }) => Id === targetId)
  const prefix = targetId ? `Targets[${index}].` : 'InvokeConfiguration.'
  const own = standIns.flatMap(({ path, ...standIn }) => {
    if (!path.startsWith(prefix) && !path.startsWith('Transformer.')) return []
    return { ...standIn, path: path.replace(prefix, '').replace(/^TargetArn$/, 'Arn') }
  })
  return { subscription, standIns: own }
}

export interface Configuration {
  readonly configured: readonly Configured[]
  readonly notJudged: readonly NotJudged[]
  /** The ARNs of the resources that could not be read. They are left out of both sides. */
  readonly unread: readonly string[]
}

/** Runs the deciders on each rule and subscriber of a set-up. */
export const configurationOf = ({ resources }: ComparedSetUp, nowMs: number): Result<Configuration> => {
  const [configured, notJudged, unread] = [[] as Configured[], [] as NotJudged[], [] as string[]]
  for (const resource of resources) {
    const { kind, name, origin, members, standIns } = resource
    if (kind !== 'rules' && kind !== 'subscribers') continue
    const alone = { stacks: [], resources: [resourceOf(resource)], others: [], skipped: [], warnings: [], secrets: [] }
    const made = dryRunSetUp(alone, nowMs)
    const arn = stableArn(resource.arn)
    if (E.isLeft(made)) {
      if (!standIns.some(({ reason }) => reason === 'secret'))
        return refuse('InvalidInput', noticeInWords(made.left[0]!))
      const message = 'It is not valid without its secrets, and those are not sent.'
      notJudged.push({ ...namedBy(resource), reason: 'stand-in', message })
      unread.push(arn)
      continue
    }
    const subscriptions = made.right.map(({ subscription }) => subscription)
    const { State, EventPattern, ScheduleExpression, Targets } = members as Partial<Record<string, string>>
    const isRule = kind === 'rules'
    configured.push({
      kind,
      name,
      arn,
      busArn: stableArn(subscriptions[0]?.busArn ?? busArnOfRule(arn)),
      origin,
      state: State ?? (isRule ? 'ENABLED' : 'RUNNING'),
      filters: subscriptions[0]?.filters ?? filtersOfRule(EventPattern),
      schedule: (isRule && ScheduleExpression) || undefined,
      targets: subscriptions.map((subscription) => targetOf(resource, subscription)),
      knowsAllTargets: !isRule || Targets !== undefined,
      standIns,
      ifUndefined: 'removed',
    })
  }
  return E.right({ configured, notJudged, unread })
}

type Existing = Omit<Configured, 'ifUndefined'>

/** AWS may have accepted a pattern or an input setting that ledgerbus cannot read. */
const ifReadable = (filters: readonly WrittenFilter[]) =>
  filters.every((filter) => E.isRight(compileFilter(filter))) ? filters : undefined

const ofRule = (rule: Rule, { unknown, knowsAllTargets }: Omit<KnownRule, 'rule'>, imported = false): Existing => ({
  kind: 'rules',
  name: rule.name,
  arn: rule.arn,
  busArn: rule.busArn,
  state: unknown.includes('State') ? undefined : rule.state,
  filters: unknown.includes('EventPattern') ? undefined : ifReadable(filtersOfRule(rule.pattern)),
  schedule: rule.schedule,
  targets: ruleSource.subscriptionsOf({ ...rule, removedTargets: [] }).map((subscription, at) => {
    const { target } = rule.targets[at]!
    const isHidden = unknown.some((member) => member.startsWith(`Targets[${target.Id}]`))
    return {
      subscription,
      standIns: [],
      isUnknown: isHidden || (imported && E.isLeft(validateTargets([target], rule))),
    }
  }),
  knowsAllTargets,
  standIns: [],
  runs: imported ? 'on-aws' : 'here',
})

const existingAs = async (context: QueryContext, resource: ResourceEntry): Promise<Existing | undefined> => {
  const { kind, name, arn, imported } = resource
  if (kind === 'rule' && imported) {
    // A rule that only a dead letter or a log names has no call, and nothing is known of it.
    const known = (await ruleOnAws(context, resource)).findLast(isAccepted)
    return known?.rule && ofRule(known.rule, known, true)
  }
  if (kind === 'rule') {
    const rule = context.projections.rules.byArn(arn)
    return rule && !rule.managedBy ? ofRule(rule, { unknown: [], knowsAllTargets: true }) : undefined
  }
  const { subscription } = (await versionsUntil(subscriberVersions(context, resource))).at(-1)!
  if (subscription.state === 'withdrawn') return undefined
  return {
    kind: 'subscribers',
    name,
    arn: stableArn(arn),
    busArn: stableArn(subscription.busArn),
    state: subscription.status,
    filters: ifReadable(subscription.filters),
    targets: [{ subscription, standIns: [] }],
    knowsAllTargets: true,
    standIns: [],
    runs: imported ? 'on-aws' : 'here',
  }
}

/** Says what applying the set-up here would take out of its stacks, as `apply` decides it. */
export const leavingStacks = ({ projections: { declarations } }: QueryContext, setUp: ComparedSetUp) => {
  const deployment: Deployment = { ...setUp, resources: setUp.resources.map(resourceOf), others: [] }
  const applied = declarations.all()
  const byKey = new Map(applied.map((each) => [each.key, each]))
  const stacks = stacksAfter(deployment, declarations.stacks(), (key) => byKey.get(key))
  const stackKeys = new Set(stacks.map(stackKeyOf))
  // A stack that has one of these resources under another name is probably this one.
  const sharing = new Set(
    setUp.resources.flatMap(({ key, isImplied }) => {
      const stack = !isImplied && byKey.get(key)?.inStack?.stack
      return stack && !stackKeys.has(stackKeyOf(stack)) ? stackKeyOf(stack) : []
    }),
  )
  const members = applied.flatMap(({ inStack }) => inStack ?? [])
  return {
    byKey,
    members,
    left: leftBehind(deployment, stacks, applied),
    doubtful: members.filter(({ stack }) => sharing.has(stackKeyOf(stack))),
  }
}

export type Stacks = ReturnType<typeof leavingStacks>

/** Returns the rules and subscribers that the ledger runs or has imported, in the set-up's accounts and regions. */
export const ledgerConfiguration = async (
  context: QueryContext,
  { stacks, resources, physicalIds }: ComparedSetUp,
  { members, left, doubtful }: Stacks,
): Promise<Configuration> => {
  const homes = new Set([...stacks, ...resources].map(({ home }) => `${home.account}:${home.region}`))
  const byArn = (list: Stacks['members']) => new Map(list.map((member) => [stableArn(member.arn), member]))
  const [declared, leaving, inDoubt] = [byArn(members), byArn(left), byArn(doubtful)]
  const listed = new Set(physicalIds?.map((id) => stableArn(id.split('|').at(-1)!)))

  const fateOf = ({ arn, name, runs }: Existing): Configured['ifUndefined'] => {
    if (runs === 'here') return leaving.has(arn) ? 'removed' : inDoubt.has(arn) ? 'unknown' : 'kept'
    if (physicalIds) return listed.has(name) || listed.has(arn) ? 'removed' : 'kept'
    const standIn = standInFor(name)
    const stackName = standIn && standIn.slice(0, standIn.lastIndexOf('-'))
    return stacks.some((stack) => stack.name === stackName) ? 'removed' : 'unknown'
  }

  const configured = new Map<string, Configured>()
  for (const resource of context.projections.directory.all()) {
    const { account, region } = parseArn(resource.arn)
    const isWanted = ['rule', 'subscriber'].includes(resource.kind) && homes.has(`${account}:${region}`)
    const existing = isWanted && resource.deletedMs === undefined && (await existingAs(context, resource))
    if (!existing) continue
    const member = declared.get(existing.arn)
    const origin = member && { file: member.file, stack: member.stack.name, logicalId: member.logicalId }
    configured.set(`${existing.busArn} ${existing.name}`, { ...existing, origin, ifUndefined: fateOf(existing) })
  }
  return { configured: [...configured.values()], notJudged: [], unread: [] }
}
