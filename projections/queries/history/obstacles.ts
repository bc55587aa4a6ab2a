// Finds the obstacles that keep a destination or a subscriber from delivering at some moment. `explain`, `show`, the
// overview and the commands' warnings all take their causes and their sentences from here.
import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { isUsable, type Connection } from '../../../domain/aggregates/connection/state.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { RESOURCE_KINDS } from '../../resources/kinds.js'
import { callerName } from '../context/callers.js'
import { durationInWords } from '../context/duration.js'
import type { QueryContext } from '../context/query.js'
import { missingSecrets, missingSigningSecrets } from '../readers/missing-secrets.js'
import { iso } from '../context/time.js'
import { sentences, withFullStop } from '../context/wording.js'
import { outagesAt } from './outages.js'
import {
  connectionVersions,
  destinationVersions,
  referredTo,
  type ResourceVersion,
  observationIn,
} from '../readers/versions.js'
import { versionThatSet, type SubscriptionVersion } from '../readers/subscriptions.js'
import { termsOf } from '../context/terms.js'
import { isEnabled, type Rule } from '../../../domain/aggregates/rule/state.js'

export interface Obstacle {
  readonly code:
    | 'revoked'
    | 'stopped'
    | 'provisioning'
    | 'disabled'
    | 'no-targets'
    | 'pipe-failed'
    | 'pipe-failing'
    | 'replay-ended'
    | 'no-destination'
    | 'no-connection'
    | 'authorizing'
    | 'deauthorized'
    | 'no-secrets'
    | 'unreachable'
    | 'held'
    | 'server-down'
  readonly message: string
  /** What to do about it, where the message does not say. */
  readonly remedy?: string
  /** When it began and who caused it, if the ledger tells. */
  readonly since?: string
  readonly caller?: Caller
  /** It is set on a stop once a resume has been accepted that delivery has yet to apply. */
  readonly resumed?: { readonly time: string; readonly caller?: Caller }
  /** Set when the API destination's connection is at fault. */
  readonly connectionArn?: string
  /** Attempts go on, so it can recover without anybody's help. */
  readonly attemptsContinue?: true
}

const lastWith = (
  versions: readonly ResourceVersion<unknown>[],
  ...types: DomainEvent['type'][]
): ResourceVersion<unknown> | undefined =>
  versions.findLast(({ events }) => events.some(({ type }) => types.includes(type)))

/** Says who made the version, and when. */
const doneBy = (version: ResourceVersion<unknown> | undefined): string => {
  if (!version) return 'before this ledger began'
  const { caller } = version.last
  if (observationIn(version.last)) return 'when described'
  return `by ${caller ? callerName(caller) : 'the server'} at ${iso(version.sinceMs)}`
}

const originOf = (version: ResourceVersion<unknown> | undefined): Pick<Obstacle, 'since' | 'caller'> =>
  version && !observationIn(version.last) ? { since: iso(version.sinceMs), caller: version.last.caller } : {}

const absence = (
  kind: 'api-destination' | 'connection',
  arn: string,
  versions: readonly ResourceVersion<unknown>[],
): Omit<Obstacle, 'code'> => {
  const { label, deleted } = RESOURCE_KINDS[kind]
  const deletion = lastWith(versions, deleted)
  if (!deletion) return { message: `There is no ${label} ${arn}.` }
  const message = `The ${label} ${parseResourceArn(arn).name} was deleted ${doneBy(deletion)}.`
  return { message: `${message} A new one of that name does not take its place.`, ...originOf(deletion) }
}

/** What being deauthorized means for this connection. */
export const consequenceFor = (connection: Connection): string =>
  isUsable(connection)
    ? 'Attempts go on with its credentials, and one that succeeds authorizes it again.'
    : 'Nothing is sent until UpdateConnection gives it credentials.'

const connectionObstacles = async (context: QueryContext, arn: string, atMs: number): Promise<Obstacle[]> => {
  const { versions, state: connection } = await referredTo(context, arn, connectionVersions, atMs)
  const remedy = 'Give the API destination another with UpdateApiDestination.'
  if (!connection) return [{ code: 'no-connection', ...absence('connection', arn, versions), remedy }]
  const { name, status, reason } = connection
  const missing = isUsable(connection) && (await missingSecrets(context, arn, atMs))
  if (missing) return [{ code: 'no-secrets', message: missing }]
  if (status === 'AUTHORIZED') return []
  if (status === 'AUTHORIZING')
    return [{ code: 'authorizing', message: `The connection ${name} is waiting for its first OAuth token.` }]
  const cause = lastWith(versions, 'ConnectionAuthorizationFailed', 'ConnectionDeauthorized')
  const message = sentences(
    `The connection ${name} was deauthorized ${doneBy(cause)}.`,
    reason,
    consequenceFor(connection),
  )
  return [
    { code: 'deauthorized', message, ...originOf(cause), ...(isUsable(connection) && { attemptsContinue: true }) },
  ]
}

const serverObstacles = async (context: QueryContext, atMs: number): Promise<Obstacle[]> =>
  (await outagesAt(context, atMs)).map(({ cause, message, fromMs, toMs }) => ({
    code: cause === 'release' ? 'held' : 'server-down',
    message,
    ...(cause === 'release' && toMs === Infinity && { remedy: 'Start the server with --release-imported.' }),
    since: iso(fromMs),
  }))

const sendingObstacles = async (
  context: QueryContext,
  destination: ApiDestination,
  atMs: number,
): Promise<Obstacle[]> => {
  const { connectionArn } = destination
  const obstacles = (await connectionObstacles(context, connectionArn, atMs)).map((each) => ({
    ...each,
    connectionArn,
  }))
  const message = await missingSigningSecrets(context, destination, atMs)
  return message === undefined ? obstacles : [...obstacles, { code: 'no-secrets', message }]
}

export const destinationObstacles = async (
  context: QueryContext,
  destination: ApiDestination,
  atMs: number,
): Promise<Obstacle[]> => [
  ...(await sendingObstacles(context, destination, atMs)),
  ...(await serverObstacles(context, atMs)),
]

/** The ledger has no settings, so routes and the targets that they rule out are known only for now. */
const targetObstacles = async (
  context: QueryContext,
  { arn, owner }: Subscription,
  targetArn: string,
  atMs: number,
): Promise<Obstacle[]> => {
  const deliverySettings = atMs >= context.nowMs ? context.deliverySettings : undefined
  const routeKey = { subscriberArn: arn, targetArn }
  const unreachable = (endpoint?: string): Obstacle[] => {
    const message = deliverySettings?.whyUnreachable(routeKey, endpoint)
    return message === undefined ? [] : [{ code: 'unreachable', message }]
  }
  // A route takes the place of an API destination and its connection.
  if (targetTypeOf(targetArn) !== 'api-destination' || deliverySettings?.routeKindOf(routeKey)) return unreachable()
  const { versions, state: destination } = await referredTo(context, targetArn, destinationVersions, atMs)
  if (destination)
    return [...(await sendingObstacles(context, destination, atMs)), ...unreachable(destination.endpoint)]
  const remedy = termsOf({ owner }).retarget
  return [{ code: 'no-destination', ...absence('api-destination', targetArn, versions), remedy }]
}

export const resumeInWords = (resume: ResourceVersion<unknown>): string => `It was resumed ${doneBy(resume)}.`

/** Says who stopped the subscription. `stop` is the version that did. */
export const stopObstacle = (stop: SubscriptionVersion): Obstacle => ({
  code: 'stopped',
  message: `The ${termsOf(stop.subscription).noun} was ${stop.creates ? 'created stopped' : 'stopped'} ${doneBy(stop)}.`,
  ...originOf(stop),
})

const withRemedy = (
  { projections }: QueryContext,
  versions: readonly SubscriptionVersion[],
  stop: Obstacle,
): Obstacle => {
  const latest = versions.at(-1)!
  if (!latest.subscription.isPaused) {
    const resume = versionThatSet(versions, latest, 'isPaused')
    const message = `${stop.message} ${resumeInWords(resume)} That has yet to propagate.`
    return { ...stop, message, resumed: { time: iso(resume.sinceMs), caller: resume.last.caller } }
  }
  if (latest.subscription.pipe)
    return {
      ...stop,
      message: `${stop.message} Its records wait in its source.`,
      remedy: "Start it before the source's own retention period drops them.",
    }
  const period = durationInWords(projections.deliveryView.retentionOf(latest.subscription.busId).periodMs)
  return { ...stop, remedy: `Resume it before its events expire, ${period} after they were published or redriven.` }
}

/** Says who disabled a rule, if that is among the `versions` of the rule or of one of its targets. */
const disabledObstacle = (versions: readonly ResourceVersion<unknown>[]): Obstacle => {
  const cause = lastWith(versions, 'RuleStateChanged', 'RuleCreated')
  const message = `The rule ${cause ? `was disabled ${doneBy(cause)}` : 'is disabled'}. It matches nothing, and keeps no backlog.`
  return { code: 'disabled', message, remedy: 'Enable it with EnableRule.', ...originOf(cause) }
}

/** Tells a pipe's `StateReason`. `cause` is the version that set it. */
const problemObstacle = (cause: SubscriptionVersion): Obstacle => {
  const { status, problem = '' } = cause.subscription
  const [reason, since] = [withFullStop(problem), iso(cause.sinceMs)]
  if (status === 'RUNNING')
    return {
      code: 'pipe-failing',
      message: `${reason} It has gone on trying since ${since}.`,
      since,
      attemptsContinue: true,
    }
  const message = `The pipe reads nothing, because it became ${status} at ${since}. ${reason}`
  return { code: 'pipe-failed', message, remedy: 'Put that right, and then start it.', since }
}

/** Returns what a subscription calls: a pipe's enrichment if it has one, and the target. */
export const calledArnsOf = ({ pipe, targetArn }: Subscription): string[] => [
  ...new Set([pipe?.enrichment?.arn ?? targetArn, targetArn]),
]

/** Lists the obstacles that a subscription shares with every other that calls the same. */
export const sharedObstacles = async (context: QueryContext, subscription: Subscription, atMs: number) => [
  ...(
    await Promise.all(calledArnsOf(subscription).map((arn) => targetObstacles(context, subscription, arn, atMs)))
  ).flat(),
  ...(await serverObstacles(context, atMs)),
]

/** Lists a subscription's obstacles at `atMs`. `versions` are those made by then, which delivery may lag behind. */
export const subscriptionObstacles = async (
  context: QueryContext,
  versions: readonly SubscriptionVersion[],
  atMs: number,
  appliedRevision = Infinity,
): Promise<Obstacle[]> => {
  const inForce = versions.findLast(({ last }) => last.revision <= appliedRevision) ?? versions.at(-1)!
  const { withdrawal, isPaused, isMatching, whenNotMatching, replay: { endMs = Infinity } = {} } = inForce.subscription
  const isImported = observationIn(inForce.last) !== undefined
  if (withdrawal === 'revoked') {
    const revocation = versionThatSet(versions, inForce, 'withdrawal')
    const message = `The subscriber was revoked ${doneBy(revocation)}, which is permanent.`
    return [{ code: 'revoked', message, ...originOf(revocation) }]
  }

  const stop = isPaused && stopObstacle(versionThatSet(versions, inForce, 'isPaused'))
  const obstacles = stop ? [isImported ? stop : withRemedy(context, versions, stop)] : []
  const latest = versions.at(-1)!
  if (latest.subscription.problem !== undefined)
    obstacles.push(problemObstacle(versionThatSet(versions, latest, 'problem')))
  if (!isMatching && whenNotMatching === 'provisioning')
    obstacles.push({ code: 'provisioning', message: 'Its private connectivity is not active yet.' })
  else if (!isMatching && !withdrawal)
    obstacles.push(disabledObstacle(versions.slice(0, versions.indexOf(inForce) + 1)))
  if (endMs < atMs)
    obstacles.push({ code: 'replay-ended', message: `It takes no event published after its EndPoint, ${iso(endMs)}.` })
  return isImported ? obstacles : [...obstacles, ...(await sharedObstacles(context, inForce.subscription, atMs))]
}

/** Lists what keeps a rule from delivering to any of its targets. Each target may have more of its own. */
export const ruleObstacles = async (
  context: QueryContext,
  versions: readonly ResourceVersion<Rule>[],
  atMs: number,
): Promise<Obstacle[]> => {
  const rule = versions.at(-1)!.state
  const noTargets: Obstacle = {
    code: 'no-targets',
    message: 'The rule has no targets.',
    remedy: 'Add one with PutTargets.',
  }
  return [
    ...(isEnabled(rule) ? [] : [disabledObstacle(versions)]),
    ...(rule.targets.length > 0 ? [] : [noTargets]),
    ...(await serverObstacles(context, atMs)),
  ]
}
