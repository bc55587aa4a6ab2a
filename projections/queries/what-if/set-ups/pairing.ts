// Pairs each rule and subscriber with what it would become. Whatever one side does not know is taken from the other,
// so that it shows as not judged, and never as a difference.
import { stableArn } from '../../../../domain/aws/arn.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import type { WrittenFilter } from '../../../../domain/pattern/filter.js'
import { canonicalJson } from '../../../../domain/support/json/canonical.js'
import { readDocument } from '../../../../domain/support/json/document.js'
import { toSupply } from '../../../../domain/templates/node.js'
import type { Place } from '../../../../domain/templates/set-up.js'
import { rendersAlike, type Pair, type Side } from '../comparison.js'
import { differencesIn } from '../differences.js'
import type { NotJudged } from './answer.js'
import { namedBy, standInFor, type Configured, type ConfiguredTarget } from './configuration.js'
import type { StandIn } from './request.js'

export interface Both<A> {
  readonly before?: A
  readonly after?: A
}

/** Gives what an item has in common with its partner, or `false` if it cannot be paired this way. */
type Key<A> = (item: A, side: keyof Both<A>) => string | false

/** Maps each key to the item that has it, or to `undefined` if several do. */
const uniqueBy = <A>(items: Iterable<A>, keyOf: (item: A) => string | false): Map<string, A | undefined> => {
  const found = new Map<string, A | undefined>()
  for (const item of items) {
    const key = keyOf(item)
    if (key !== false) found.set(key, found.has(key) ? undefined : item)
  }
  return found
}

/** Pairs items by each key in turn. Two items are paired only if no other that is left has the same key. */
export const pairedBy = <A>(before: readonly A[], after: readonly A[], keys: readonly Key<A>[]): Both<A>[] => {
  const [unpaired, partners] = [new Set(before), new Map<A, A>()]
  for (const keyOf of keys) {
    const olds = uniqueBy(unpaired, (item) => keyOf(item, 'before'))
    for (const [key, item] of uniqueBy(after, (each) => !partners.has(each) && keyOf(each, 'after'))) {
      const old = olds.get(key)
      if (!item || !old) continue
      partners.set(item, old)
      unpaired.delete(old)
    }
  }
  return [
    ...after.map((each) => ({ before: partners.get(each), after: each })),
    ...[...unpaired].map((before) => ({ before })),
  ]
}

export const originKeyOf = ({ kind, origin }: { kind: string; origin?: Place }): string | false =>
  origin !== undefined && `${kind} ${origin.stack} ${origin.logicalId}`

const hasGeneratedName = ({ standIns }: Configured): boolean => standIns.some(({ path }) => path === 'Name')

export const sameFilters = (a: readonly WrittenFilter[] = [], b: readonly WrittenFilter[] = []): boolean =>
  a.length === b.length &&
  a.every(({ Scope, Pattern }) =>
    b.some((other) => other.Scope === Scope && differencesIn('', Pattern, other.Pattern).next().done),
  )

const arnOf = ({ subscription }: ConfiguredTarget): string => stableArn(subscription.targetArn)

const onBus = ({ kind, busArn }: Configured, key: string | false): string | false => key && `${kind} ${busArn} ${key}`

const definitionKeyOf = ({ schedule, targets, filters = [] }: Configured): string =>
  canonicalJson([schedule ?? '', targets.map(arnOf).sort(), filters.map(({ Pattern }) => readDocument(Pattern)?.value)])

const isRemovable = ({ ifUndefined }: Configured): boolean => ifUndefined === 'removed'

const SAME_RESOURCE: readonly Key<Configured>[] = [
  // A resource that would stay is overwritten by one of its name, whichever logical id that has.
  (each, side) => (side === 'after' || !isRemovable(each)) && onBus(each, each.name),
  (each) => isRemovable(each) && originKeyOf(each),
  (each) => onBus(each, each.name),
  (each, side) => onBus(each, side === 'before' ? standInFor(each.name) : hasGeneratedName(each) && each.name),
  (each) => isRemovable(each) && onBus(each, definitionKeyOf(each)),
]

const idOf = ({ subscription }: ConfiguredTarget): string => subscription.owner.targetId ?? ''

const SAME_TARGET: readonly Key<ConfiguredTarget>[] = [(each) => `${idOf(each)} ${arnOf(each)}`, arnOf, idOf]

const withMembers = (target: ConfiguredTarget, members: Partial<Subscription>): ConfiguredTarget => ({
  ...target,
  subscription: { ...target.subscription, ...members },
})

/** Spells each target's ARN as the baseline does, with its id or its generated suffix. */
const withRealArns = (before: readonly Configured[], after: readonly Configured[]): Configured[] => {
  const real = new Map(
    before.flatMap(({ targets }) => targets.map((each) => [arnOf(each), each.subscription.targetArn])),
  )
  const generated = uniqueBy(real.keys(), standInFor)
  const respelled = (target: ConfiguredTarget): ConfiguredTarget => {
    const isGenerated = target.standIns.some(({ path, reason }) => path === 'Arn' && reason === 'generated-name')
    const targetArn =
      real.get(arnOf(target)) ?? (isGenerated ? real.get(generated.get(arnOf(target)) ?? '') : undefined)
    if (targetArn === undefined) return target
    return { ...withMembers(target, { targetArn }), standIns: target.standIns.filter(({ path }) => path !== 'Arn') }
  }
  return after.map((each) => ({ ...each, targets: each.targets.map(respelled) }))
}

/**
 * Gives a rule's new targets its old ARN, to which the past events of its schedule are addressed. A rule that is
 * renamed and sends its own name keeps the new one in what it sends.
 */
const asSuccessorOf = (before: Configured, after: Configured): Configured => {
  if (after.kind !== 'rules' || before.arn === after.arn) return after
  const targets = after.targets.map((target) => {
    const json = JSON.stringify(target.subscription)
    if (!hasGeneratedName(after) && json.includes('<aws.events.rule-')) return withMembers(target, { arn: before.arn })
    const [from, to] = [JSON.stringify(after.arn), JSON.stringify(before.arn)]
    return withMembers(target, JSON.parse(json.replaceAll(from, () => to)) as Subscription)
  })
  return {
    ...after,
    targets,
    name: hasGeneratedName(after) && standInFor(before.name) === after.name ? before.name : after.name,
  }
}

const standInInWords = (where: string, { reason, key }: StandIn): string =>
  reason === 'secret'
    ? `${where} holds a secret, which is not sent.`
    : `${where} holds a stand-in for ${key}. ${toSupply(key)}`

type Doubt = (reason: NotJudged['reason'], message: string) => void

const isInPattern = ({ path }: StandIn): boolean => path.endsWith('Pattern')

/** These have no bearing on which events a target gets, or in what form. */
const IRRELEVANT = /^(Id|RoleArn|DeadLetterConfig|RetryPolicy)\b/

const settledTargets = (
  { before, after }: Both<ConfiguredTarget>,
  runsHere: boolean,
  doubt: Doubt,
): Both<ConfiguredTarget> => {
  if (!before || !after) return { before, after }
  const { targetId } = after.subscription.owner
  const label = targetId ? `target ${targetId}` : 'target'
  const { targetArn, transformer, parameters } = after.subscription
  if (before.isUnknown) {
    doubt('baseline', `No evidence gives all the settings of its ${label}. Import its ListTargetsByRule.`)
    return { before: withMembers(before, { transformer, parameters }), after }
  }
  if (rendersAlike(before.subscription, after.subscription)) return { before, after }
  // A stand-in differs from any real value. If both sides have one, the same source gives the same stand-in.
  const [ofBefore, ofAfter] = [before, after].map(({ standIns }) =>
    standIns.filter(({ path }) => !IRRELEVANT.test(path)),
  )
  // Applied here, it is the real value.
  const standIns = ofBefore!.length === 0 ? ofAfter!.filter(({ reason }) => !runsHere || reason === 'secret') : []
  for (const standIn of standIns) doubt('stand-in', standInInWords(`The ${standIn.path} of its ${label}`, standIn))
  const known = {
    ...(standIns.some(({ path }) => path === 'Arn') && { targetArn: before.subscription.targetArn }),
    ...(standIns.some(({ path }) => path !== 'Arn') && {
      transformer: before.subscription.transformer,
      parameters: before.subscription.parameters,
    }),
  }
  const isSameService = targetArn.split(':', 3).join() === before.subscription.targetArn.split(':', 3).join()
  return { before, after: isSameService ? withMembers(after, known) : after }
}

/** A rule or a subscriber as it is and as it would be. Both sides are the same one if the set-up leaves it alone. */
export interface Paired extends Both<Configured> {
  readonly targets: readonly Both<Subscription>[]
  readonly notJudged: readonly NotJudged[]
}

export const isCapturing = ({ targets }: Configured): boolean =>
  targets.some(({ subscription }) => subscription.targetArn.split(':')[2] === 'logs')

const leftAlone = (before: Configured): Paired => {
  // A rule that only feeds a log group is taken to be the one that captured the events.
  const isDoubtful =
    before.ifUndefined === 'unknown' &&
    !(before.runs === 'on-aws' && isCapturing(before) && before.targets.length === 1)
  const message =
    before.runs === 'on-aws'
      ? 'The new set-up does not define it, and nothing says whether the old one did. Give the old one with --against, or add the output of describe-stack-resources to the sources.'
      : `It is in the stack ${before.origin?.stack}, which shares resources with this one. If they are one, give --stack ${before.origin?.stack}.`
  return {
    before,
    after: before,
    targets: before.targets.map(({ subscription }) => ({ before: subscription, after: subscription })),
    notJudged: isDoubtful ? [{ ...namedBy(before), reason: 'baseline', message }] : [],
  }
}

const settled = (given: Both<Configured>, isImportedBaseline: (busArn: string) => boolean): Paired => {
  if (!given.after && given.before!.ifUndefined !== 'removed') return leftAlone(given.before!)
  let { before } = given
  let after = before && given.after ? asSuccessorOf(before, given.after) : given.after
  const notJudged: NotJudged[] = []
  const doubt: Doubt = (reason, message) => void notJudged.push({ ...namedBy((after ?? before)!), reason, message })

  const [oldStandIn, newStandIn] = [before, after].map((side) => side?.standIns.find(isInPattern))
  const standIn = newStandIn ?? oldStandIn
  if (standIn) doubt('stand-in', standInInWords('Its pattern', standIn))
  if (before && (!before.filters || !before.state))
    doubt('baseline', `No evidence gives its ${before.filters ? 'state' : 'pattern'} now. Import its DescribeRule.`)
  if (before?.knowsAllTargets === false || after?.knowsAllTargets === false)
    doubt('baseline', 'It may have targets that are not known. The output of ListTargetsByRule would show them.')
  if (!before && isImportedBaseline(after!.busArn))
    doubt('baseline', 'No evidence shows it on AWS, so it was taken to be new. Give the old set-up with --against.')

  let targets = pairedBy(before?.targets ?? [], after?.targets ?? [], SAME_TARGET).map((pair) =>
    settledTargets(pair, before?.runs === 'here', doubt),
  )
  if (before && after) {
    const [knowsOld, knowsNew] = [before.knowsAllTargets, after.knowsAllTargets]
    targets = targets.map((pair) => ({
      before: pair.before ?? (knowsOld ? undefined : pair.after),
      after: pair.after ?? (knowsNew ? undefined : pair.before),
    }))
    const filters = before.filters && (!oldStandIn || newStandIn) ? before.filters : after.filters
    before = { ...before, filters, state: before.state ?? after.state }
    if (newStandIn && !oldStandIn) after = { ...after, filters }
  }
  return {
    before,
    after,
    targets: targets.map((pair) => ({ before: pair.before?.subscription, after: pair.after?.subscription })),
    notJudged,
  }
}

export const pairConfigurations = (
  before: readonly Configured[],
  after: readonly Configured[],
  isImportedBaseline: (busArn: string) => boolean,
): Paired[] =>
  pairedBy(before, withRealArns(before, after), SAME_RESOURCE).map((pair) => settled(pair, isImportedBaseline))

export const isOn = (side: Configured | undefined): side is Configured => !!side && side.state !== 'DISABLED'

/** A subscription has its owner's filters and bus, which pairing may have replaced. A finished replay takes no events. */
const sideOf = (
  owner: Configured | undefined,
  subscription: Subscription | undefined,
  isKnown: boolean,
): Side | undefined => {
  if (!subscription || !isOn(owner) || !owner.filters || subscription.replay?.endMs !== undefined) return undefined
  const { filters, busArn, schedule } = owner
  const isScheduleOnly = (owner.kind === 'rules' && filters.length === 0) || undefined
  // Routes belong to a server's settings, which no template changes.
  return {
    subscription: { ...subscription, filters, busArn, schedule, isScheduleOnly },
    target: isKnown ? {} : undefined,
  }
}

/** Gives a pair for each of `targets`. */
export const sidesOf = ({ before, after, targets }: Paired): Pair[] =>
  targets.map((pair) => {
    const isKnown = (subscription?: Subscription) =>
      !before?.targets.some((each) => each.isUnknown && each.subscription === subscription)
    return {
      before: sideOf(before, pair.before, isKnown(pair.before)),
      after: sideOf(after, pair.after, isKnown(pair.after)),
    }
  })
