// Lists what would change, whatever the events show: the members of rules and subscribers, their schedules, and the
// resources that no event can try.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../../../domain/aws/shape.js'
import { fingerprintsOf, revisionBetween } from '../../../../domain/declarations/declaration.js'
import { definitionOf } from '../../../../domain/declarations/kinds/kinds.js'
import { declarationOf } from '../../../../domain/declarations/stacks.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import { nextInstant, parseSchedule } from '../../../../domain/schedule/expression.js'
import { CREDENTIAL } from '../../../../domain/templates/secrets.js'
import { mapTexts, type Members, type SetUpKind } from '../../../../domain/templates/set-up.js'
import { describeConnection } from '../../../resources/connections.js'
import type { QueryContext } from '../../context/query.js'
import { iso } from '../../context/time.js'
import { changesBetween, type FieldChange } from '../../history/changes.js'
import { fieldsOf } from '../../history/fields.js'
import type { ChangedResource, ChangedSchedule, NotJudged } from './answer.js'
import { namedBy, resourceOf, type Configured, type Stacks } from './configuration.js'
import { isOn, originKeyOf, pairedBy, sameFilters, type Both, type Paired } from './pairing.js'
import type { ComparedResource, ComparedSetUp } from './request.js'

/** Roles are left out, because permissions are not checked. */
const targetMembers = ({ owner, targetArn, transformer, parameters, retryPolicy, ...others }: Subscription) => ({
  Arn: targetArn,
  ...(owner.kind === 'rule'
    ? { ...transformer, Type: undefined, ruleArn: undefined }
    : { Transformer: transformer, Type: others.ordering, BatchConfiguration: others.batching }),
  ...parameters,
  RetryPolicy: retryPolicy,
  DeadLetterQueue: others.onFailureArn,
})

export const changesIn = ({ before, after, targets }: Paired): FieldChange[] => {
  if (!before || !after) return []
  const keepsFilters = sameFilters(before.filters, after.filters)
  const fieldsOn = (side: 'before' | 'after', { kind, name, busArn, state, schedule, filters = [] }: Configured) => {
    const patterns = filters.map(({ Scope, Pattern }) => [
      kind === 'rules' ? 'EventPattern' : `Filters[${Scope}]`,
      Pattern,
    ])
    const ofTargets = targets.map((pair) => {
      const { targetId } = (pair.after ?? pair.before)!.owner
      return [targetId ? `Targets[${targetId}]` : 'Target', pair[side] && targetMembers(pair[side])]
    })
    const members = Object.fromEntries([...(keepsFilters ? [] : patterns), ...ofTargets]) as Members
    return fieldsOf({ Name: name, EventBus: busArn, State: state, ScheduleExpression: schedule, ...members })
  }
  return changesBetween(fieldsOn('before', before), fieldsOn('after', after))
}

export const changeOf = ({ before, after }: Paired, changes: readonly FieldChange[]): ChangedResource['change'] => {
  if (!before || !after) return before ? 'removed' : 'added'
  if (isOn(before) !== isOn(after)) return isOn(after) ? 'enabled' : 'disabled'
  if (before.name !== after.name || before.busArn !== after.busArn) return 'replaced'
  return changes.length > 0 ? 'changed' : 'unchanged'
}

const FIRINGS_SHOWN = 3

const firingsOf = (expression: string | undefined, nowMs: number): ChangedSchedule['before'] => {
  if (expression === undefined) return undefined
  const schedule = parseSchedule(expression)
  const next: string[] = []
  for (let atMs: number | undefined = nowMs; E.isRight(schedule) && next.length < FIRINGS_SHOWN; next.push(iso(atMs)))
    if ((atMs = nextInstant(schedule.right, nowMs, atMs)) === undefined) break
  return { expression, next }
}

export const changedScheduleOf = ({ before, after }: Paired, nowMs: number): ChangedSchedule[] => {
  const [from, to] = [before, after].map((side) => (isOn(side) ? side.schedule : undefined))
  if (from === to) return []
  return [{ ...namedBy((after ?? before)!), before: firingsOf(from, nowMs), after: firingsOf(to, nowMs) }]
}

export interface OtherChange extends ChangedResource {
  /** The members that differ. It is `undefined` if what is there now cannot be compared. */
  readonly members?: readonly string[]
}

/** These decide nothing about where an event goes. */
const INCIDENTAL = /^(Description|Tags|RoleArn|LogConfig|LogConfiguration)$/

const isOther = ({ kind, isImplied }: Pick<ComparedResource, 'kind' | 'isImplied'>): boolean =>
  kind !== 'rules' && kind !== 'subscribers' && !isImplied

const fingerprintsIn = (resource: ComparedResource) => fingerprintsOf(declarationOf(resourceOf(resource)), '')

const changed = ({ kind, name, origin }: ComparedResource, members: readonly string[] | undefined): OtherChange[] => {
  const relevant = members?.filter((member) => !INCIDENTAL.test(member))
  return relevant?.length === 0 ? [] : [{ kind, name, ...origin, change: 'changed', members: relevant }]
}

const only = (change: 'added' | 'removed', { kind, name, origin }: ComparedResource): OtherChange[] => [
  { kind, name, ...origin, change, members: [] },
]

export const otherChangesBetween = (against: ComparedSetUp, setUp: ComparedSetUp): OtherChange[] =>
  pairedBy(against.resources.filter(isOther), setUp.resources.filter(isOther), [({ key }) => key, originKeyOf]).flatMap(
    ({ before, after }: Both<ComparedResource>) => {
      if (!before || !after) return before ? only('removed', before) : only('added', after!)
      return changed(after, revisionBetween(fingerprintsIn(before), fingerprintsIn(after))?.parts ?? [])
    },
  )

/** Lists the texts of a connection's authorization that are not secret. */
const plainTextsOf = ({ AuthorizationType, AuthParameters }: Members): string => {
  const texts: string[] = []
  const withoutSecretValues = JSON.stringify({ AuthorizationType, AuthParameters }, (_, value: unknown) =>
    isMap(value) && value.IsValueSecret ? { Key: value.Key } : value,
  )
  mapTexts(JSON.parse(withoutSecretValues), (text, path) => CREDENTIAL.test(path) || texts.push(`${path}=${text}`))
  return texts.sort().join('\n')
}

/** The ledger has a fingerprint of each member that a template or the configuration gave it, and of nothing else. */
export const otherChangesInLedger = (
  { projections }: QueryContext,
  setUp: ComparedSetUp,
  { byKey, left }: Stacks,
  isImported: boolean,
): OtherChange[] => [
  ...setUp.resources.filter(isOther).flatMap((resource) => {
    const { kind, key, name, home, members } = resource
    const applied = byKey.get(key)
    if (kind === 'connections') {
      const isIt = ({ arn }: { arn: string }) => arn.includes(`:${home.region}:${home.account}:connection/${name}/`)
      const connection = projections.connections.all().find(isIt)
      if (connection)
        return changed(
          resource,
          plainTextsOf(describeConnection(connection)) === plainTextsOf(members) ? [] : ['AuthParameters'],
        )
    }
    if (applied && applied.saltRef === undefined)
      return changed(resource, revisionBetween(applied.fingerprints, fingerprintsIn(resource))?.parts ?? [])
    const isThere = (arn: string) => arn.includes(`:${home.region}:${home.account}:`)
    const exists =
      isImported ||
      applied ||
      projections.directory.named(name).some(({ arn, deletedMs }) => !deletedMs && isThere(arn))
    return exists ? (isBus(kind) ? [] : changed(resource, undefined)) : only('added', resource)
  }),
  ...left.flatMap(({ kind, name, file, stack, logicalId }): OtherChange[] =>
    isOther({ kind: kind as SetUpKind })
      ? [{ kind: kind as SetUpKind, name, file, stack: stack.name, logicalId, change: 'removed', members: [] }]
      : [],
  ),
]

const isBus = (kind: SetUpKind): boolean => kind === 'buses' || kind === 'classicBuses'

/** Adding one of these changes nothing until a rule uses it. */
const INERT_WHEN_NEW: readonly SetUpKind[] = ['buses', 'classicBuses', 'connections', 'apiDestinations', 'archives']

export const untried = ({ kind, change, members, ...named }: OtherChange): NotJudged[] => {
  const { label } = definitionOf(kind)
  if (change === 'added' && INERT_WHEN_NEW.includes(kind)) return []
  if (!members) {
    const message = `The ledger does not show whether the ${label} would change. Give the old set-up with --against.`
    return [{ ...named, reason: 'baseline', message }]
  }
  const what = change === 'changed' ? `change in ${members.join(', ')}` : `be ${change}`
  return [
    { ...named, reason: 'not-tried', message: `The ${label} would ${what}, which the events of a bus cannot try.` },
  ]
}
