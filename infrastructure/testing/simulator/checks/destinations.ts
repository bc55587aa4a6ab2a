// Checks what API destinations were sent against what callers and the configuration had said of credentials and signing.
import type { DomainEvent } from '../../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { DEADLINE_MS } from '../../../../domain/targets/http/exchange.js'
import { SECOND_MS } from '../../../../domain/support/time.js'
import type { Violation, World } from '../world.js'

type Records = readonly RecordedEvent<DomainEvent>[]

/** How long an undisturbed node may take to read a record. */
const LAG_MS = 2 * SECOND_MS
/** A refusal by the token endpoint may come at the deadline, and then stands for a second. */
const REFUSAL_STANDS_MS = DEADLINE_MS + SECOND_MS

/** The periods in which the connection was rightly stopped: by a caller, or by a refusal if the story asks for that. */
const stopsIn = ({ stage }: World, records: Records) => {
  const stops: { fromMs: number; toMs: number }[] = []
  for (const { event, timeMs } of records) {
    const isFinalRefusal = event.type === 'ConnectionAuthorizationFailed' && stage.stopWhenDeauthorized
    if (event.type === 'ConnectionDeauthorized' || isFinalRefusal) stops.push({ fromMs: timeMs, toMs: Infinity })
    if (event.type === 'ConnectionCredentialsReplaced')
      for (const stop of stops) stop.toMs = Math.min(stop.toMs, timeMs)
  }
  return stops
}

/** An attempt is denied unsent only while the connection is stopped, or when the token endpoint has refused it afresh. */
const deniedWithoutCause = (world: World, records: Records): Violation | undefined => {
  const stops = stopsIn(world, records)
  const lagMs = world.wasDisturbed ? Infinity : LAG_MS
  const refusals = world.targets.tokenRequests.filter(
    ({ status, outcome }) => status !== undefined && outcome === 'failed',
  )
  const previousMs = new Map<string, number>()
  for (const { event } of records) {
    if (event.type !== 'DeliveryAttemptsFailed') continue
    for (const { sequence, number, startedMs, code, request } of event.attempts) {
      const delivery = `${event.subscriberId} ${sequence}`
      const sinceMs = (previousMs.get(delivery) ?? 0) - REFUSAL_STANDS_MS
      previousMs.set(delivery, startedMs)
      if (code !== 'ACCESS_DENIED' || request !== undefined) continue
      if (stops.some(({ fromMs, toMs }) => fromMs <= startedMs && startedMs <= toMs + lagMs)) continue
      if (refusals.some(({ at }) => sinceMs <= at && at <= startedMs)) continue
      const message = `Attempt ${number} of subscriber ${event.subscriberId} was denied unsent, though nobody had stopped its connection.`
      return { check: 'refused-credentials-are-retried', message }
    }
  }
  return undefined
}

const sentWhileStopped = (world: World, records: Records): Violation | undefined => {
  if (world.wasDisturbed) return undefined
  const stops = stopsIn(world, records)
  const sent = world.targets.attempts.find(
    ({ url, at }) => url !== '' && stops.some(({ fromMs, toMs }) => fromMs + LAG_MS < at && at < toMs),
  )
  return (
    sent && {
      check: 'stopped-connections-send-nothing',
      eventId: sent.eventIds[0],
      message: `${sent.url} was called through a stopped connection.`,
    }
  )
}

/** No story declares a destination unsigned, so only a node that has yet to read of its signing may send unsigned. A route signs nothing. */
const sentUnsigned = (world: World, records: Records): Violation | undefined => {
  const lagMs = world.stage.nodes > 1 ? 2 * world.stage.leaseMs : 0
  for (const { event, timeMs } of records) {
    if (event.type !== 'ApiDestinationSigningSet') continue
    const sent = world.targets.attempts.find(
      ({ targetArn, url, at, headers }) =>
        targetArn === event.arn && url !== '' && at > timeMs + lagMs && !headers['webhook-signature'],
    )
    if (sent)
      return { check: 'signed-stays-signed', eventId: sent.eventIds[0], message: `${sent.url} was called unsigned.` }
  }
  return undefined
}

export const checkDestinations = (world: World, records: Records): Violation | undefined =>
  deniedWithoutCause(world, records) ?? sentWhileStopped(world, records) ?? sentUnsigned(world, records)
