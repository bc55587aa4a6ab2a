// What keeps a destination or a subscriber from delivering at some moment.
import type { ApiDestination } from '../../../domain/api-destination/state.js'
import { parseResourceArn } from '../../../domain/api/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { isUsable, type Connection } from '../../../domain/connection/state.js'
import { streams } from '../../../domain/streams.js'
import type { Subscriber } from '../../../domain/subscriber/state.js'
import { targetTypeOf } from '../../../domain/subscriber/target/target.js'
import type { Evidence } from '../evidence.js'
import { missingSecrets, missingSigningSecrets } from '../missing-secrets.js'
import { readStream } from '../reading.js'
import { iso } from '../time.js'
import { connectionSteps, destinationSteps, referredTo, type Step } from './steps.js'

export interface Obstacle {
  readonly code:
    | 'revoked'
    | 'stopped'
    | 'provisioning'
    | 'replay-ended'
    | 'no-destination'
    | 'no-connection'
    | 'authorizing'
    | 'deauthorized'
    | 'no-secrets'
    | 'held'
    | 'server-down'
  readonly message: string
  /** Attempts still use the connection, so it can recover without anybody's help. */
  readonly attemptsContinue?: true
}

/** "by KEY at TIME", of the last step that recorded one of those domain events. */
const doneBy = (steps: readonly Step<unknown>[], ...types: DomainEvent['type'][]): string => {
  const step = steps.findLast(({ events }) => events.some(({ type }) => types.includes(type)))
  return step ? `by ${step.last.caller?.keyLabel ?? 'the server'} at ${iso(step.sinceMs)}` : 'before this ledger began'
}

const absence = (what: string, arn: string, steps: readonly Step<unknown>[]): string =>
  steps.length === 0
    ? `There is no ${what} ${arn}.`
    : `The ${what} ${parseResourceArn(arn).name} was deleted ${doneBy(steps, 'ApiDestinationDeleted', 'ConnectionDeleted')}. ` +
      'A new one of that name does not take its place.'

/** What being deauthorized means for this connection. */
export const consequenceFor = (connection: Connection): string =>
  isUsable(connection)
    ? 'Attempts go on with its credentials, and one that succeeds authorizes it again.'
    : 'Nothing is sent until UpdateConnection gives it credentials.'

const connectionObstacles = async (evidence: Evidence, arn: string, atMs: number): Promise<Obstacle[]> => {
  const { steps, state: connection } = await referredTo(evidence, arn, connectionSteps, atMs)
  if (!connection) return [{ code: 'no-connection', message: absence('connection', arn, steps) }]
  const { name, status, reason } = connection
  const missing = isUsable(connection) && (await missingSecrets(evidence, arn, atMs))
  if (missing) return [{ code: 'no-secrets', message: missing }]
  if (status === 'AUTHORIZED') return []
  if (status === 'AUTHORIZING')
    return [{ code: 'authorizing', message: `The connection ${name} is waiting for its first OAuth token.` }]
  const done = doneBy(steps, 'ConnectionAuthorizationFailed', 'ConnectionDeauthorized')
  const message = `The connection ${name} was deauthorized ${done}. ${reason} ${consequenceFor(connection)}`
  return [{ code: 'deauthorized', message, ...(isUsable(connection) && { attemptsContinue: true }) }]
}

const serverObstacles = async (evidence: Evidence, atMs: number): Promise<Obstacle[]> => {
  const { projections } = evidence
  const obstacles: Obstacle[] = []
  let isHeld = false
  for await (const { event, timeMs } of readStream(evidence, streams.custody))
    if (timeMs <= atMs) isHeld = event.type === 'LedgerImported'
  if (isHeld)
    obstacles.push({
      code: 'held',
      message: 'This ledger is an imported copy, and sends nothing until it is released.',
    })

  const { timeline, state } = projections.server()
  const gap = timeline.find(({ fromMs, toMs }) => fromMs < atMs && atMs < toMs)
  const lastMs = projections.streams.headOf(streams.server).timeMs
  if (gap) {
    const message = `The server was down, or its store was away, or its clock leapt, from ${iso(gap.fromMs)} to ${iso(gap.toMs)}.`
    obstacles.push({ code: 'server-down', message })
  } else if (state === 'stopped' && lastMs <= atMs)
    obstacles.push({ code: 'server-down', message: `The server has been stopped since ${iso(lastMs)}.` })
  return obstacles
}

const sendingObstacles = async (evidence: Evidence, destination: ApiDestination, atMs: number): Promise<Obstacle[]> => {
  const obstacles = await connectionObstacles(evidence, destination.connectionArn, atMs)
  const message = await missingSigningSecrets(evidence, destination, atMs)
  return message === undefined ? obstacles : [...obstacles, { code: 'no-secrets', message }]
}

export const destinationObstacles = async (
  evidence: Evidence,
  destination: ApiDestination,
  atMs: number,
): Promise<Obstacle[]> => [
  ...(await sendingObstacles(evidence, destination, atMs)),
  ...(await serverObstacles(evidence, atMs)),
]

const targetObstacles = async (evidence: Evidence, arn: string, atMs: number): Promise<Obstacle[]> => {
  // Whether any other target can be reached shows only in the attempts.
  if (targetTypeOf(arn) !== 'api-destination') return []
  const { steps, state: destination } = await referredTo(evidence, arn, destinationSteps, atMs)
  return destination
    ? sendingObstacles(evidence, destination, atMs)
    : [{ code: 'no-destination', message: absence('API destination', arn, steps) }]
}

/** `steps` are those that delivery had taken up, the last of which left `subscriber`. */
export const subscriberObstacles = async (
  evidence: Evidence,
  subscriber: Subscriber,
  steps: readonly Step<Subscriber>[],
  atMs: number,
): Promise<Obstacle[]> => {
  const { revoked, state, provisioning, replay: { endMs = Infinity } = {}, targetArn } = subscriber
  const isImported = steps[0]?.last.event.type === 'SubscriberObserved'
  const when = (...types: DomainEvent['type'][]) => (isImported ? 'when described' : doneBy(steps, ...types))
  if (revoked) return [{ code: 'revoked', message: `It was revoked ${when('SubscriberRevoked')}, which is permanent.` }]

  const obstacles: Obstacle[] = []
  if (state === 'STOPPED')
    obstacles.push({ code: 'stopped', message: `It was stopped ${when('SubscriberStopped', 'SubscriberCreated')}.` })
  if (provisioning) obstacles.push({ code: 'provisioning', message: 'Its private connectivity is not active yet.' })
  if (endMs < atMs)
    obstacles.push({ code: 'replay-ended', message: `It takes no event published after its EndPoint, ${iso(endMs)}.` })
  if (isImported) return obstacles
  return [
    ...obstacles,
    ...(await targetObstacles(evidence, targetArn, atMs)),
    ...(await serverObstacles(evidence, atMs)),
  ]
}
