// How classic buses, their policies, rules and archives are declared.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type * as t from 'io-ts'
import { decide as decideArchive } from '../../aggregates/archive/decide.js'
import { CreateArchiveRequest } from '../../aggregates/archive/requests.js'
import type { Archive } from '../../aggregates/archive/state.js'
import { decide as decideBus } from '../../aggregates/classic-bus/decide.js'
import { putPermission } from '../../aggregates/classic-bus/permissions.js'
import { busArnIn, CreateClassicBusRequest, NameOrArn } from '../../aggregates/classic-bus/requests.js'
import {
  classicBusArn,
  DEFAULT_BUS,
  DEFAULT_CLASSIC_RETENTION_DAYS,
  placeholderClassicBus,
  type ClassicBus,
} from '../../aggregates/classic-bus/state.js'
import { decide as decideRule, TARGETS_PER_RULE_MAX, type RuleCommand } from '../../aggregates/rule/decide.js'
import { DeclaredRule } from '../../aggregates/rule/requests.js'
import { evolve as evolveRule, ruleArn, type Rule } from '../../aggregates/rule/state.js'
import { ruleSource } from '../../aggregates/rule/subscriptions.js'
import type { RuleTarget } from '../../aggregates/rule/target-requests.js'
import { parseResourceArn } from '../../aws/arn.js'
import { invalidParameter } from '../../aws/classic-api.js'
import { structure, text } from '../../aws/shape.js'
import { withoutKeys } from '../../aws/tags.js'
import type { Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { isDeletedTarget } from './custom-bus.js'
import {
  ID,
  noSubscriptions,
  revisedMembers,
  updating,
  type Call,
  type Change,
  type Existing,
  type KindDefinition,
} from './definition.js'

const busArnOf = (home: AccountRegion, nameOrArn = DEFAULT_BUS): string =>
  nameOrArn.startsWith('arn:') ? nameOrArn : classicBusArn(home, nameOrArn)

export const classicBuses: KindDefinition<CreateClassicBusRequest, ClassicBus> = {
  label: 'classic bus',
  api: 'classic',
  request: CreateClassicBusRequest,
  nameIn: 'Name',
  find: (existing, home, { Name }) => existing.classicBuses.find(classicBusArn(home, Name)),
  dryRun(request, home, { quotas }) {
    const facts = { home, id: ID, quotas, busesOwned: 0, retentionDays: DEFAULT_CLASSIC_RETENTION_DAYS }
    return noSubscriptions(decideBus({ type: 'Create', request, ...facts }, undefined))
  },
  create: (request) => [['CreateEventBus', request]],
  update(change) {
    const members = revisedMembers(change, ['Name'], { LogConfig: { Level: 'OFF', IncludeDetail: 'NONE' } })
    return E.right(updating('UpdateEventBus', { Name: change.request.Name }, members))
  },
}

/** A bus has one policy, so a declaration gives all of it. */
const BusPolicy = structure({ Policy: text() }, { EventBusName: NameOrArn })

const busWithPolicy = (existing: Existing, arn: string): ClassicBus | undefined => {
  const bus = existing.classicBuses.find(arn)
  return bus?.policies && bus
}

export const busPolicies: KindDefinition<t.TypeOf<typeof BusPolicy>, ClassicBus> = {
  label: 'bus policy',
  api: 'classic',
  request: BusPolicy,
  nameIn: 'EventBusName',
  references: { EventBusName: 'classicBuses' },
  find: (existing, home, { EventBusName }) => busWithPolicy(existing, busArnOf(home, EventBusName)),
  dryRun: (request, home, { quotas }) =>
    E.flatMap(busArnIn(home, request.EventBusName), (arn) =>
      noSubscriptions(putPermission({ type: 'PutPermission', request, quotas }, placeholderClassicBus(arn))),
    ),
  create: (request) => [['PutPermission', request]],
  update: ({ request }) => E.right([['PutPermission', request]]),
  remove: (existing, EventBusName) =>
    busWithPolicy(existing, EventBusName) ? [['RemovePermission', { EventBusName, RemoveAllPermissions: true }]] : [],
}

/** Each target is a part of its own, so that one which was added by hand is left alone. */
export const TARGET_PART = 'Targets.'

type RuleNaming = Pick<DeclaredRule, 'Name' | 'EventBusName'>

const putting = ({ Name, EventBusName }: RuleNaming, Targets: readonly RuleTarget[]): Call[] =>
  Targets.length > 0 ? [['PutTargets', { Rule: Name, EventBusName, Targets }]] : []

const removing = ({ Name, EventBusName }: RuleNaming, Ids: readonly string[]): Call[] =>
  Ids.length > 0 ? [['RemoveTargets', { Rule: Name, EventBusName, Ids }]] : []

/** PutRule clears what it is not given, so it is given what the rule has now, with the revised members over that. */
const updateOfDefinition = ({ request, found, revised, wasDeclared }: Change<DeclaredRule, Rule>): Call[] => {
  const { Targets, Tags, ...declared } = request
  const members = revised.filter((part) => !part.startsWith(TARGET_PART))
  if (members.length === 0) return []
  if (!wasDeclared) return [['PutRule', declared]]
  const { pattern, schedule, state, description, roleArn } = found
  const current = {
    EventPattern: pattern,
    ScheduleExpression: schedule,
    State: state,
    Description: description,
    RoleArn: roleArn,
  }
  return [['PutRule', { ...declared, ...withoutKeys(current, members) }]]
}

const updateOfTargets = ({ request, found, revised }: Change<DeclaredRule, Rule>): Call[] => {
  const isRevised = (id: string): boolean => revised.includes(TARGET_PART + id)
  const { Targets = [] } = request
  const put = Targets.filter(({ Id }) => isRevised(Id))
  const attached = found.targets.map(({ target }) => target.Id)
  const dropped = attached.filter((id) => isRevised(id) && !Targets.some(({ Id }) => Id === id))
  const calls = [...putting(request, put), ...removing(request, dropped)]
  // Putting first leaves no moment in which a renamed target gets nothing, but the rule may have no room for both.
  return new Set([...attached, ...put.map(({ Id }) => Id)]).size > TARGETS_PER_RULE_MAX ? calls.reverse() : calls
}

const deletedTargetsOf = ({ targets }: Rule, existing: Existing): string[] =>
  targets.flatMap(({ target }) => (isDeletedTarget(target.Arn, existing) ? target.Id : []))

export const rules: KindDefinition<DeclaredRule, Rule> = {
  label: 'rule',
  api: 'classic',
  request: DeclaredRule,
  nameIn: 'Name',
  busIn: 'EventBusName',
  references: { EventBusName: 'classicBuses', 'Targets.*.Arn': 'target' },
  queueOf: ({ Name }) => Name,
  find: (existing, home, { EventBusName, Name }) => existing.rules.byArn(ruleArn(busArnOf(home, EventBusName), Name)),
  dryRun({ Targets: targets = [], ...request }, home, { quotas, nowMs }) {
    const after = (rule: Rule | undefined, command: RuleCommand): Result<Rule> =>
      pipe(
        decideRule(command, rule),
        E.map((events) => events.reduce((state, event) => evolveRule(state, event, nowMs), rule)!),
      )
    let count = 0
    return pipe(
      busArnIn(home, request.EventBusName),
      E.flatMap((arn) =>
        after(undefined, { type: 'PutRule', request, id: ID, bus: { id: ID, arn }, quotas, rulesOnBus: () => [] }),
      ),
      E.flatMap((rule) => after(rule, { type: 'PutTargets', targets, newId: () => String(count++) })),
      E.map((rule) => ruleSource.subscriptionsOf(rule)),
    )
  },
  create: ({ Targets = [], ...request }) => [['PutRule', request], ...putting(request, Targets)],
  partsOf: ({ Targets = [], ...members }) => ({
    ...members,
    ...Object.fromEntries((Targets as RuleTarget[]).map((target) => [TARGET_PART + target.Id, target])),
  }),
  update: (change) => E.right([...updateOfDefinition(change), ...updateOfTargets(change)]),
  remove(existing, arn) {
    const rule = existing.rules.byArn(arn)
    if (!rule) return []
    const naming = { Name: rule.name, EventBusName: parseResourceArn(rule.busArn).name }
    const ids = rule.targets.map(({ target }) => target.Id)
    return [...removing(naming, ids), ['DeleteRule', naming]]
  },
  lapsed: (found, { Targets = [] }, existing) =>
    deletedTargetsOf(found, existing)
      .filter((id) => {
        const attached = found.targets.find(({ target }) => target.Id === id)?.target
        return Targets.some(({ Id, Arn }) => Id === id && Arn !== attached?.Arn)
      })
      .map((id) => TARGET_PART + id),
  warningOf(found, existing) {
    const [id] = deletedTargetsOf(found, existing)
    const message = `The target '${id}' of a declared rule does not exist here.`
    return id === undefined ? undefined : { message, remedy: 'Declare what it names, or give the rule another.' }
  },
}

export const archives: KindDefinition<CreateArchiveRequest, Archive> = {
  label: 'archive',
  api: 'classic',
  request: CreateArchiveRequest,
  nameIn: 'ArchiveName',
  references: { EventSourceArn: 'classicBuses' },
  find: (existing, home, { ArchiveName }) => existing.archives.byName(home, ArchiveName),
  dryRun(request, home) {
    if (request.EventSourceArn !== classicBusArn(home, parseResourceArn(request.EventSourceArn).name))
      return invalidParameter('EventSourceArn', "It must be a classic event bus in the archive's account and region.")
    const ids = { id: ID, busId: ID, ruleId: ID, subscriptionId: ID }
    const facts = { home, ids, ruleNameIsTaken: false, busIsFull: false }
    return noSubscriptions(decideArchive({ type: 'CreateArchive', request, ...facts }, undefined))
  },
  create: (request) => [['CreateArchive', request]],
  update(change) {
    const { ArchiveName, EventSourceArn } = change.request
    if (EventSourceArn !== change.found.busArn) return E.left('EventSourceArn')
    const members = revisedMembers(change, ['ArchiveName', 'EventSourceArn'], { EventPattern: '', RetentionDays: 0 })
    return E.right(updating('UpdateArchive', { ArchiveName }, members))
  },
}
