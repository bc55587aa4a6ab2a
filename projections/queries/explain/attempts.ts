import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { SentRequest } from '../../../domain/targets/attempt-result.js'
import type { DeliveryEvent, FailedAttempt, SucceededAttempt } from '../../../domain/delivery/events.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { DeliveryType } from '../../../domain/publishing/bus-event.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import type { TargetParameters } from '../../../domain/targets/parameter-blocks.js'
import { gatewayRequestFor } from '../../../domain/targets/gateway.js'
import { getsList } from '../../../domain/targets/invocation.js'
import { readResolved } from '../../../domain/targets/resolved.js'
import { capabilitiesOf } from '../../../domain/targets/target-types.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { isoIfAny } from '../context/time.js'
import { plural, sentences, withFullStop } from '../context/wording.js'
import type { Attempt, TimelineEntry } from './answer.js'
import type { EventContext } from './event-context.js'
import { versionAt, type SubscriptionContext } from './subscription-context.js'
import { termsOf } from '../context/terms.js'
import { failurePolicyOf } from '../../../domain/delivery/failure-policy.js'

/** How a delivery was opened: by a live match, by a replay or by a redrive. */
export interface Opening {
  readonly filterVersion: number
  readonly deliveryType: DeliveryType
  readonly isRedrive: boolean
}

const transformerReason = (
  { filterVersion, isRedrive }: Opening,
  pinned: Subscription,
  inForce: Subscription,
): string => {
  const hasChanged = !sameJson([pinned.transformer, pinned.parameters], [inForce.transformer, inForce.parameters])
  if (!termsOf(pinned).hasFilterVersions)
    return sentences(
      `The target had this setting when the event was ${isRedrive ? 'redriven' : 'matched'}.`,
      hasChanged && 'Its new input and parameters were for later matches only.',
    )
  return sentences(
    `It was ${isRedrive ? 'redriven under' : 'matched by'} filter version ${filterVersion}, which had this transformer.`,
    hasChanged &&
      `The transformer and parameters of version ${inForce.filterVersion} (${inForce.transformer.Type}) were for later matches only.`,
  )
}

const expressionOf = (transformer: Subscription['transformer']): string | undefined => {
  if (!('ruleArn' in transformer)) return transformer.JsonataConfiguration?.Expression
  if (transformer.Type === 'INPUT_TRANSFORMER') return transformer.InputTemplate
  if (transformer.Type === 'INPUT_PATH') return transformer.InputPath
  return transformer.Type === 'INPUT' ? transformer.Input : undefined
}

/** Finds the transformer that an attempt used. A filter version keeps the one that it had when it was superseded. */
export const transformerOf = (subscriptionContext: SubscriptionContext, opening: Opening, revision: number) => {
  const inForce = versionAt(subscriptionContext, revision).subscription
  const pinned =
    subscriptionContext.versions.findLast(
      ({ subscription, last }) => last.revision <= revision && subscription.filterVersion <= opening.filterVersion,
    )?.subscription ?? inForce
  return { inForce, pinned, reason: transformerReason(opening, pinned, inForce) }
}

/** Returns the settings that governed a delivery's retries. A rule's delivery keeps those of its match. */
export const settingsOf = (subscriptionContext: SubscriptionContext, opening: Opening, revision: number) => {
  const { inForce, pinned } = transformerOf(subscriptionContext, opening, revision)
  return failurePolicyOf(inForce).keepsSettings ? pinned : inForce
}

const UNANSWERED: readonly Attempt['code'][] = [
  'EXECUTION_TIMEOUT',
  'INVOCATION_DEPENDENCY_INTERNAL',
  'TIMEOUT',
  'UNKNOWN',
]

const isUnanswered = ({ request, status, code }: Pick<Attempt, 'status' | 'code'> & { request?: unknown }): boolean =>
  request !== undefined && status === undefined && UNANSWERED.includes(code)

const answerOf = ({ request, status, code, message, response, forward }: Attempt): string => {
  const detail = message && withFullStop(message)
  if (!request) return `the target was not called (${code}). ${detail}`
  if (forward) {
    const bus = parseResourceArn(request.url).name
    return forward.isDuplicate
      ? `bus ${bus} took it as a duplicate of its event ${forward.eventId}, and delivers nothing more.`
      : `it became event ${forward.eventId} on bus ${bus}.`
  }
  if (code === 'PARTIAL_BATCH_FAILURE')
    return `the target refused it in a call that succeeded (${code}). ${response ? withFullStop(response) : detail}`
  if (status !== undefined) return `the target answered ${status}${code ? ` (${code})` : ''}.`
  if (!code) return 'the target took it.'
  return `${isUnanswered({ request, status, code }) ? 'no answer came' : 'the call failed'} (${code}). ${detail}`
}

export const outcomeOf = (outcome: Attempt): string =>
  sentences(
    answerOf(outcome),
    outcome.mayHaveActed && 'The request may have arrived, so the target may have acted on it.',
    outcome.location !== undefined && `Redirects are not followed, and this one had Location: ${outcome.location}.`,
    outcome.batch && `It shared the call with ${plural(outcome.batch.size - 1, 'other event')}.`,
    outcome.splitInto !== undefined && 'The batch was split to find the event at fault, which uses no retry.',
    outcome.request?.via && `A route sent it to ${outcome.request.via}.`,
  )

/** The ledger has an API Gateway target's ARN and parameters, and its request follows from those. */
const asHttp = (sent: SentRequest, parameters: TargetParameters = {}): SentRequest => {
  const request = gatewayRequestFor(sent.url, parameters)
  if (E.isLeft(request)) return sent
  const { method, stagePath, path, search, headers } = request.right
  return { ...sent, method, url: stagePath + path + search, headers: Object.entries(headers) }
}

export const attemptOf = (
  { bodies }: EventContext,
  subscriptionContext: SubscriptionContext,
  opening: Opening,
  { requests, payloads }: Extract<DeliveryEvent, { attempts: unknown }>,
  made: SucceededAttempt & Partial<FailedAttempt>,
): TimelineEntry & Attempt => {
  const { number, durationMs, status, response, targetRequestId, code, message, retryAtMs, forward, splitInto } = made
  const { deliveryType } = opening
  const { inForce, pinned, reason } = transformerOf(subscriptionContext, opening, made.revision)
  const { transformer, filterVersion } = pinned
  const capabilities = capabilitiesOf(pinned.targetArn)
  // The ledger records parameters only when they were resolved. Otherwise they are the configured ones.
  const recorded = payloads[made.parameters ?? -1]
  const resolved = recorded && readResolved(recorded)
  const parameters = resolved?.parameters ?? (Object.keys(pinned.parameters).length > 0 ? pinned.parameters : undefined)
  const call = resolved?.request ?? requests[made.request ?? -1]
  const sent = call && capabilities.type === 'api-gateway' ? asHttp(call, parameters) : call
  const inList = sent && getsList(inForce)
  const request = sent && {
    method: sent.method,
    url: sent.url,
    headers: sent.headers,
    via: sent.via,
    body: bodies.placeOf(
      sent,
      pinned.targetArn,
      transformer,
      deliveryType,
      made.body === undefined ? undefined : payloads[made.body],
    ),
  }
  const showsParameters = recorded ?? (sent && (capabilities.type !== 'api-destination' || sent.via))
  const batch = made.batch && { size: made.batch.size, firstSequenceNumber: formatSequence(made.batch.first) }
  const { location, retryAfter, requestLeft } = made
  // Release 0.1.0 did not record whether a request had left, and a timeout does not tell.
  const mayHaveActed = (isUnanswered(made) && requestLeft !== false) || undefined
  const attempt: Attempt = {
    number,
    durationMs,
    deliveryType,
    transformer: {
      type: transformer.Type,
      expression: expressionOf(transformer),
      filterVersion,
      reason,
    },
    request,
    parameters: showsParameters ? parameters : undefined,
    ...(inList && { inList }),
    batch,
    splitInto,
    forward,
    status,
    response,
    targetRequestId,
    code,
    message,
    retryAt: isoIfAny(retryAtMs),
    retryAfter: retryAfter?.value,
    location,
    mayHaveActed,
  }
  const text = `Attempt ${number} took ${durationMs} ms: ${outcomeOf(attempt)}`
  return {
    type: 'attempt',
    text: sentences(text, inList && 'Its payload went as an item of a JSON array.'),
    ...attempt,
  }
}
