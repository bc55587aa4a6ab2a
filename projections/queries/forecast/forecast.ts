// The `forecast` query says whether events will be delivered, and if not, why and what to do. Every command that
// promises delivery asks it.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { owns } from '../../../domain/policy/authorize.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { DAY_MS } from '../../../domain/support/time.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext, Query } from '../context/query.js'
import { fullNameOf, resolveBus, resolveSubscriber, subscriptionsOf } from '../context/resolve-name.js'
import { count, resourceName, yesOrNo } from '../context/request-fields.js'
import { isOfServer, obstaclesFor } from '../overview/obstacles.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import {
  backlogsByTarget,
  expiresInMs,
  failureWarnings,
  hasHistoryToMatch,
  rateWarnings,
  waitingFor,
  untilMatched,
  type Warning,
} from './backlog.js'
import { historyExpiryOf } from './replay.js'
import { retentionLossOf, type RetentionLoss } from './retention-loss.js'
import { historyExpiryInWords } from './wording.js'
import { currentSubscriptions } from '../readers/subscriptions.js'

const WARNINGS_MAX = 20

/** With neither `bus` nor `subscriber`, the query is about every subscriber. The other members propose a retention. */
const ForecastRequest = structure(
  {},
  { bus: resourceName, subscriber: resourceName, retentionDays: count(365), keepsUndelivered: yesOrNo },
)
export type ForecastRequest = t.TypeOf<typeof ForecastRequest>

/** How long one subscriber's events can wait. */
export interface Waiting {
  readonly count: number
  /** Its replay has history left to match, which `count` leaves out. */
  readonly hasHistory?: boolean
  /** When that history starts to age out. */
  readonly historyExpiresAt?: string
  /** Events expire this long after they were published or redriven. */
  readonly retentionDays: number
  /** When the oldest expires, if the server runs until then. */
  readonly firstExpiresAt?: string
  /** For how much longer an expired event can be redriven. */
  readonly keptUndeliveredDays: number
}

export interface Forecast {
  readonly warnings: readonly Warning[]
  readonly moreWarnings: number
  /** How many of the subscribers can deliver nothing now. */
  readonly blocked: number
  /** It is present if the request named one subscription. A pipe has none, since its records wait in its source. */
  readonly waiting?: Waiting
  /** It is present if the request proposed a retention. */
  readonly loss?: RetentionLoss
  /** How long a pause or a resume would take to reach delivery, if it would not be at once. */
  readonly propagationDelayMs?: number
}

const waitingOf = async (context: QueryContext, subscription: Subscription): Promise<Waiting> => {
  const { projections, nowMs } = context
  const count = waitingFor(context, subscription)
  const [oldest] = count > 0 ? projections.deliveries.backlogOf(subscription.id).oldest(1) : []
  return {
    count,
    hasHistory: hasHistoryToMatch(context, subscription),
    historyExpiresAt: await historyExpiryOf(context, subscription),
    retentionDays: projections.deliveryView.retentionOf(subscription.busId).periodMs / DAY_MS,
    firstExpiresAt: oldest && iso(nowMs + Math.max(0, expiresInMs(context, subscription, oldest))),
    keptUndeliveredDays: projections.keptUndeliveredMs(subscription.busId) / DAY_MS,
  }
}

/** Warns of a bus with no subscriber. Other accounts' subscribers are hidden, so a shared bus gets no warning. */
const busWarnings = ({ projections, account }: QueryContext, resource: ResourceEntry): Warning[] => {
  if (currentSubscriptions(projections).some(({ busId }) => busId === resource.id)) return []
  if (resource.kind === 'classic-bus') {
    const message = `No rule on the bus ${resource.name} has a target, so its events go nowhere.`
    return [{ code: 'no-subscribers', message }]
  }
  const bus = projections.buses.byId(resource.id)
  if (!bus) return []
  const isShared = Object.values(bus.policies ?? {}).some(Boolean)
  if (account && (isShared || !owns({ account }, bus))) return []
  const message =
    `The bus ${bus.name} has no subscriber, so its events go nowhere. ` +
    'A subscriber that is made later gets them only if it replays.'
  return [{ code: 'no-subscribers', message }]
}

/** A pause is somebody's choice, so it must not crowd a fault out of the list. */
const isChosen = ({ code }: Warning): boolean => code === 'stopped' || code === 'disabled'

export const forecast: Query<ForecastRequest, Forecast> = {
  request: ForecastRequest,
  async ask(context, request) {
    const { projections, deliverySettings } = context
    const { retentionDays, keepsUndelivered = false } = request
    const bus = request.bus === undefined ? E.right(undefined) : resolveBus(projections, request.bus)
    const one =
      request.subscriber === undefined ? E.right(undefined) : resolveSubscriber(projections, request.subscriber)
    if (E.isLeft(bus)) return bus
    if (E.isLeft(one)) return one
    const all = currentSubscriptions(projections)
    const named = one.right && new Set(subscriptionsOf(projections, one.right).map(({ id }) => id))
    const chosen = all.filter(({ id, busId }) => (named?.has(id) ?? true) && busId === (bus.right?.id ?? busId))
    if (deliverySettings && !projections.isHeld())
      for (const busId of new Set(chosen.map(({ busId }) => busId))) await untilMatched(context, busId)

    const backlogs = backlogsByTarget(context)
    const obstaclesOf = obstaclesFor(context)
    const warnings: Warning[] = bus.right && !one.right ? busWarnings(context, bus.right) : []
    const saidOfServer = new Set<string>()
    let blocked = 0
    for (const subscription of chosen) {
      const resource = projections.directory.byId(subscription.id)
      if (!resource) continue
      // A replay that has an end was never meant to get later events.
      const obstacles = (await obstaclesOf(resource, subscription)).filter(({ code }) => code !== 'replay-ended')
      const isBlocked = obstacles.some(({ attemptsContinue }) => !attemptsContinue)
      if (isBlocked) blocked++
      const expiresAt = await historyExpiryOf(context, subscription)
      const ofHistory = expiresAt && historyExpiryInWords(expiresAt)
      const own: Warning[] = [
        ...obstacles
          .filter((obstacle) => !(isOfServer(obstacle) && saidOfServer.has(obstacle.code)))
          .map(({ code, message, remedy }) => ({
            code,
            message: sentences(message, remedy, code === 'stopped' && ofHistory),
          })),
        ...(obstacles.length > 0 ? [] : failureWarnings(context, subscription)),
        ...(subscription.isPaused
          ? []
          : rateWarnings(context, subscription, backlogs.get(subscription.targetArn) ?? [])),
      ]
      for (const { code } of obstacles.filter(isOfServer)) saidOfServer.add(code)
      for (const { code, message } of own) warnings.push({ subscriber: fullNameOf(resource), code, message })
      await context.pause()
    }
    warnings.sort((a, b) => Number(isChosen(a)) - Number(isChosen(b)))
    return E.right({
      warnings: warnings.slice(0, WARNINGS_MAX),
      moreWarnings: Math.max(0, warnings.length - WARNINGS_MAX),
      blocked,
      waiting: named && chosen.length === 1 && !chosen[0]!.pipe ? await waitingOf(context, chosen[0]!) : undefined,
      loss:
        retentionDays === undefined
          ? undefined
          : await retentionLossOf(context, chosen, retentionDays, keepsUndelivered),
      propagationDelayMs: deliverySettings?.propagationDelayMs || undefined,
    })
  },
}
