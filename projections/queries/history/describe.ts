// Says how each kind of resource is read and described, for `show`, `history` and `diff`.
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { windowStartMs, type Retention } from '../../../domain/publishing/retention.js'
import { inGrace, type EventSource } from '../../../domain/aggregates/event-source/state.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import type { Connection } from '../../../domain/aggregates/connection/state.js'
import { describeApiDestination } from '../../resources/api-destinations.js'
import { describeBus } from '../../resources/responses/bus.js'
import { describeConnection } from '../../resources/connections.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { describeEventSource } from '../../resources/responses/event-source.js'
import { describeSubscriber } from '../../resources/responses/subscriber.js'
import { type ResourceKind, hasCapability } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { historyExpiryOf } from '../forecast/replay.js'
import { historyExpiryInWords } from '../forecast/wording.js'
import { missingSecrets } from '../readers/missing-secrets.js'
import { isDeletedBy, subscriptionsOf, referenceTo, existsAt } from '../context/resolve-name.js'
import { queuesAt } from '../readers/target-queues.js'
import { statusesIn, HEALTHS, healthWithoutTargets } from '../overview/status.js'
import { iso } from '../context/time.js'
import { keptUndeliveredOf, undeliveredOf } from '../undelivered/summary.js'
import { plural, eventsInWords } from '../context/wording.js'
import { consequenceFor, destinationObstacles, subscriptionObstacles, ruleObstacles } from './obstacles.js'
import type { Shown, ShownTarget } from './show.js'
import { appliedRevisionAt, countsAt, filteringOf } from './delivery-status.js'
import {
  busVersions,
  connectionVersions,
  destinationVersions,
  eventSourceVersions,
  importedBusVersions,
  referredTo,
  versionsUntil,
  type ResourceVersion,
  type VersionReader,
  classicBusVersions,
  ruleVersions,
  archiveVersions,
  replayVersions,
} from '../readers/versions.js'
import {
  busFields,
  connectionFields,
  destinationFields,
  eventSourceFields,
  fieldsOf,
  subscriberFields,
  type Fields,
  classicBusFields,
  pipeFields,
  ruleFields,
} from './fields.js'
import type { Subject } from './entries.js'
import { subscriberVersions, type SubscriptionVersion, subscriptionVersions } from '../readers/subscriptions.js'
import type { Rule } from '../../../domain/aggregates/rule/state.js'
import type { ClassicBus } from '../../../domain/aggregates/classic-bus/state.js'
import { describeRule } from '../../resources/rules.js'
import { describeClassicBus } from '../../resources/classic-buses.js'
import { describeArchive, describeReplay } from '../../resources/archives.js'
import type { Archive } from '../../../domain/aggregates/archive/state.js'
import { isActive, type Replay } from '../../../domain/aggregates/replay/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Pipe } from '../../../domain/aggregates/pipe/state.js'
import { describePipe } from '../../resources/pipes.js'
import { knownFields, ruleVersionsOnAws, showRuleOnAws } from '../on-aws/calls.js'

/** The part of `show`'s answer that depends on the kind of resource. */
interface ResourceDescription extends Partial<Omit<Shown, keyof Subject | 'summary' | 'resource'>> {
  readonly described: object
  /** It completes the sentence "It is …". */
  readonly condition: string
}

/** Describes a resource at `atMs`. `versions` are those made by then, and the last of them has `state`. */
type Describer<State, Version = ResourceVersion<State>> = (
  context: QueryContext,
  resource: ResourceEntry,
  state: State,
  atMs: number,
  versions: readonly Version[],
) => ResourceDescription | Promise<ResourceDescription>

const lastExistedMs = ({ deletedMs = Infinity }: ResourceEntry, atMs: number): number => Math.min(atMs, deletedMs)

/** What `show` says of the deliveries of any subscription that runs here. */
const deliveriesOf = async (
  context: QueryContext,
  resource: ResourceEntry,
  versions: readonly SubscriptionVersion[],
  atMs: number,
) => {
  const { projections, nowMs } = context
  const { subscription } = versions.at(-1)!
  const isNow = atMs === nowMs
  const status = isNow && !isDeletedBy(resource, atMs) ? await statusesIn(context)(resource, subscription) : undefined
  const counts = countsAt(projections, subscription, atMs)
  const applied = appliedRevisionAt(projections, subscription, atMs)
  const pending = versions.filter(({ last }) => last.revision > applied)
  const expiresAt = isNow && subscription.isPaused && (await historyExpiryOf(context, subscription))
  return {
    health: status?.health,
    troubles: await status?.findTroubles(),
    notices: status?.notices,
    ...counts,
    undelivered: isNow ? undeliveredOf(projections, subscription.busId, subscription.id, atMs) : undefined,
    obstacles: await subscriptionObstacles(context, versions, atMs, applied),
    notes: [
      ...pending.map(({ last }) => `Delivery has yet to take up the ${last.cause} of ${iso(last.timeMs)}.`),
      ...(expiresAt ? [historyExpiryInWords(expiresAt)] : []),
      ...(counts.counts ? [] : ['The deliveries of that time have aged out, so its backlog and counts are unknown.']),
    ],
  }
}

const showSubscriber: Describer<Subscriber, SubscriptionVersion<Subscriber>> = async (
  context,
  resource,
  subscriber,
  atMs,
  versions,
) => {
  const [described, state] = [describeSubscriber(subscriber), subscriber.revoked ? 'revoked' : subscriber.state]
  if (!hasCapability(resource, 'deliveries'))
    return {
      described,
      condition: `on AWS, and was ${state} when described`,
      obstacles: await subscriptionObstacles(context, versions, atMs),
      notes: ['This is an imported Describe. Later changes on AWS, and its deliveries, were not seen.'],
    }
  const deliveries = await deliveriesOf(context, resource, versions, atMs)
  const condition = `${state} on filter version ${subscriber.filterVersion}${waitingInWords(deliveries)}`
  return { described, condition, tags: subscriber.tags, ...filteringOf(context, versions, atMs), ...deliveries }
}

const waitingInWords = ({ backlog }: Pick<Shown, 'backlog'>): string =>
  backlog ? `, with ${backlog.size || 'nothing'} waiting` : ''

const showTarget: Describer<unknown, SubscriptionVersion> = async (context, resource, state, atMs, versions) => {
  const rule = state as Rule
  const { target } = [...rule.targets, ...rule.removedTargets].find((each) => each.subscriptionId === resource.id)!
  const deliveries = await deliveriesOf(context, resource, versions, atMs)
  const condition = `on a rule that ${atMs === context.nowMs ? 'is' : 'was'} ${rule.state}${waitingInWords(deliveries)}`
  return { described: { ...target, Rule: describeRule(rule) }, condition, ...deliveries }
}

const showRule: Describer<Rule> = async (context, resource, rule, atMs, versions) => {
  const { projections } = context
  const targets: ShownTarget[] = []
  for (const each of subscriptionsOf(projections, resource)) {
    const isRemoved = isDeletedBy(each, atMs)
    if (each.createdMs > atMs || (isRemoved && !projections.countHistory.at(rule.busId, each.id, atMs)?.open)) continue
    const own = await versionsUntil(subscriptionVersions(context, each), atMs)
    const { notices, obstacles, ...deliveries } = await deliveriesOf(context, each, own, atMs)
    targets.push({
      targetId: each.targetId!,
      targetArn: own.at(-1)!.subscription.targetArn,
      reference: referenceTo(projections, each),
      removedAt: isRemoved ? iso(each.deletedMs!) : undefined,
      ...deliveries,
      obstacles,
    })
  }
  const isIdleNow = targets.length === 0 && atMs === context.nowMs && !isDeletedBy(resource, atMs)
  return {
    described: { ...describeRule(rule), Targets: rule.targets.map(({ target }) => target) },
    condition: `${rule.state}, with ${rule.targets.length > 0 ? plural(rule.targets.length, 'target') : 'no targets'}`,
    tags: rule.tags,
    health: isIdleNow
      ? healthWithoutTargets(rule)
      : HEALTHS.find((health) => targets.some((each) => each.health === health)),
    targets,
    obstacles: await ruleObstacles(context, versions, atMs),
  }
}

const showClassicBus: Describer<ClassicBus> = ({ projections, nowMs }, _resource, bus, atMs) => {
  const rules = projections.directory.rulesOf(bus.id).filter((rule) => existsAt(rule, atMs))
  const { Policy: policy, ...described } = describeClassicBus(bus)
  return {
    described,
    condition: `ACTIVE, with ${plural(rules.length, 'rule')}`,
    tags: bus.tags,
    policy,
    keptUndelivered: atMs === nowMs ? keptUndeliveredOf(projections, bus.id) : undefined,
    notes: [
      `Its events are kept for ${plural(bus.retentionDays, 'day')}, by the server's setting classicRetentionDays.`,
    ],
  }
}

const showArchive: Describer<Archive> = ({ projections, nowMs }, resource, archive, atMs) => {
  const { id, busArn, ruleId, subscriptionId } = archive
  const exists = !isDeletedBy(resource, atMs)
  const size =
    exists && atMs === nowMs
      ? projections.archiveContents.sizeOf(id, projections.retentionWindowStartMs(id, nowMs))
      : undefined
  const isCutOff = [ruleId, subscriptionId].some((each) => {
    const feeder = projections.directory.byId(each)
    return feeder && isDeletedBy(feeder, atMs)
  })
  return {
    described: describeArchive(archive, size),
    condition: `ENABLED on ${parseResourceArn(busArn).name}${size ? `, with ${eventsInWords(size.events)}` : ''}`,
    notes: exists && isCutOff ? ['Its managed rule or target was removed by force, so it takes no more events.'] : [],
  }
}

/** Only the latest position is recorded, which for an earlier time is right only if the replay had ended. */
const showReplay: Describer<Replay> = ({ projections, nowMs }, _resource, replay, atMs) => {
  const isKnown = atMs === nowMs || !isActive(replay)
  const position = isKnown ? projections.sourcePositions.ofReplay(replay) : undefined
  const replayed = isKnown ? `, with ${eventsInWords(position?.events ?? 0)} put on the bus` : ''
  return { described: describeReplay(replay, position), condition: replay.state + replayed }
}

const showPipe: Describer<unknown, SubscriptionVersion> = async (context, resource, state, atMs, versions) => {
  const { projections, nowMs } = context
  const pipe = state as Pipe
  const { Tags: tags, ...described } = describePipe(pipe)
  const deliveries = await deliveriesOf(context, resource, versions, atMs)
  const { shards } = projections.pipes.checkpointsOf(pipe.id)
  const isEnriched = versions.some(({ subscription }) => subscription.pipe?.enrichment)
  return {
    described,
    condition: pipe.currentState,
    tags,
    ...deliveries,
    checkpoints: atMs === nowMs && shards.length > 0 ? shards : undefined,
    notes: [
      ...deliveries.notes,
      `What it reads is kept for ${plural(pipe.retentionDays, 'day')}. What still waits in its source is not counted.`,
      ...(isEnriched ? ['A record that the enrichment dropped is counted as delivered.'] : []),
    ],
  }
}

const showEventSource: Describer<EventSource> = async (context, resource, source, askedMs) => {
  const atMs = lastExistedMs(resource, askedMs)
  const { arn, webhook, revoked, tags } = source
  const previous = webhook && inGrace(webhook, atMs)
  const notes = [
    webhook && (await missingSecrets(context, arn, atMs)),
    previous && `The previous credential is also accepted until ${iso(previous.untilMs)}.`,
    webhook && "WebhookUrl is only the path, since the server's address is not in the ledger.",
  ]
  return {
    described: describeEventSource(source, ''),
    condition: revoked ? 'revoked' : 'ACTIVE',
    tags,
    notes: notes.flatMap((note) => note ?? []),
  }
}

const waitingForRateOf = (context: QueryContext, { arn, ratePerSecond }: ApiDestination): number | undefined => {
  const queues = queuesAt(context, arn)
  const isOverRate = queues.reduce((sum, { due }) => sum + due, 0) > ratePerSecond
  return isOverRate ? queues.reduce((sum, { open }) => sum + open, 0) : undefined
}

const showBus: Describer<{ bus: Bus; retention: Retention }> = (context, resource, { bus, retention }, atMs) => {
  const { projections, nowMs } = context
  return {
    described: describeBus(bus, windowStartMs(retention, projections.server().timeline, lastExistedMs(resource, atMs))),
    condition: bus.state,
    tags: bus.tags,
    policy: bus.policies?.default?.document,
    shares: bus.shares,
    keptUndelivered: atMs === nowMs ? keptUndeliveredOf(projections, bus.id) : undefined,
  }
}

const showImportedBus: Describer<object> = (_context, _resource, described) => ({
  described,
  condition: 'on AWS',
  notes: ['It is known only by name, from what was imported.'],
})

const showConnection: Describer<Connection> = (_context, resource, connection, atMs) => ({
  described: describeConnection(connection),
  condition: connection.status,
  notes: connection.status === 'DEAUTHORIZED' && !isDeletedBy(resource, atMs) ? [consequenceFor(connection)] : [],
})

const showDestination: Describer<ApiDestination> = async (context, resource, destination, atMs) => {
  const { connectionArn, ratePerSecond, signingSecretRefs } = destination
  const connection = await referredTo(context, connectionArn, connectionVersions, lastExistedMs(resource, atMs))
  const described = describeApiDestination(destination, connection.state)
  const obstacles = await destinationObstacles(context, destination, atMs)
  const isSending =
    atMs === context.nowMs && obstacles.every((each) => each.attemptsContinue) && !isDeletedBy(resource, atMs)
  const waitingForRate = isSending ? waitingForRateOf(context, destination) : undefined
  const waiting = waitingForRate
    ? `, with ${waitingForRate} deliveries waiting for its rate limit of ${ratePerSecond} a second`
    : ''
  const signing = signingSecretRefs && { secrets: signingSecretRefs.length }
  const signed = signing ? ` and signed with ${plural(signing.secrets, 'secret')}` : ''
  return { described, condition: described.ApiDestinationState + signed + waiting, obstacles, waitingForRate, signing }
}

/** Hides the type of a kind's state, so that `history`, `diff` and `show` can treat every kind alike. */
const view = <Version extends ResourceVersion<unknown>>(
  versionsOf: VersionReader<Version>,
  flatten: (state: Version['state'], version: Version) => Fields,
  describe: Describer<Version['state'], Version>,
) => ({
  /** Yields each version as a flat map of fields, oldest first. */
  async *fieldVersions(context: QueryContext, resource: ResourceEntry): AsyncGenerator<ResourceVersion<Fields>> {
    for await (const version of versionsOf(context, resource))
      yield { ...version, state: flatten(version.state, version) }
  },

  /** Returns `undefined` if nothing is known of the resource by that time. */
  async describe(context: QueryContext, resource: ResourceEntry, atMs: number) {
    const versions = await versionsUntil(versionsOf(context, resource), atMs)
    const version = versions.at(-1)
    return version && { last: version.last, ...(await describe(context, resource, version.state, atMs, versions)) }
  },
})

type View = ReturnType<typeof view>

/** For each of `RESOURCE_KINDS`: how its stream is folded, how a state is flattened, and what `show` says of it. */
const VIEWS: Readonly<Record<ResourceKind, View>> = {
  bus: view(busVersions, ({ bus }) => busFields(bus), showBus),
  subscriber: view(subscriberVersions, subscriberFields, showSubscriber),
  'classic-bus': view(classicBusVersions, classicBusFields, showClassicBus),
  rule: view(ruleVersions, (rule) => ruleFields(rule), showRule),
  'rule-target': {
    ...view(subscriptionVersions, (_, { fields }) => fields(), showTarget),
    // The call that adds a target is compared with the rule before it, which may have had another target of that Id.
    fieldVersions: (context, target) =>
      view(ruleVersions, (rule) => ruleFields(rule, target.targetId), showRule).fieldVersions(context, target),
  },
  archive: view(archiveVersions, (archive) => fieldsOf(describeArchive(archive)), showArchive),
  replay: view(replayVersions, (replay) => fieldsOf(describeReplay(replay)), showReplay),
  pipe: view(subscriptionVersions, (pipe) => pipeFields(pipe as Pipe), showPipe),
  'event-source': view(eventSourceVersions, eventSourceFields, showEventSource),
  'api-destination': view(destinationVersions, destinationFields, showDestination),
  connection: view(connectionVersions, connectionFields, showConnection),
}

const IMPORTED_BUS = view(importedBusVersions, fieldsOf, showImportedBus)

const IMPORTED_RULE = view(ruleVersionsOnAws, knownFields, showRuleOnAws)

export const viewOf = (resource: ResourceEntry): View => {
  if (resource.imported && resource.kind === 'rule') return IMPORTED_RULE
  return resource.imported && hasCapability(resource, 'events') ? IMPORTED_BUS : VIEWS[resource.kind]
}
