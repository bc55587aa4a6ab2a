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
import type { Attempt, Enrichment, TimelineEntry } from './answer.js'
import type { EventContext } from './event-context.js'
import { versionAt, type SubscriptionContext } from './subscription-context.js'
import { termsOf } from '../context/terms.js'
import { failurePolicyOf } from '../../../domain/delivery/failure-policy.js'
import type { Stage } from '../../../domain/pipes/stage.js'
import { ERASED, isErased } from '../../../domain/event-sourcing/erased.js'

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

const isOfPipe = ({ transformer }: Attempt): boolean => ['INPUT_TEMPLATE', 'WHOLE_RECORD'].includes(transformer.type)

const answerOf = (attempt: Attempt): string => {
  const { request, status, code, message, response, forward } = attempt
  const detail = message && withFullStop(message)
  if (!request) return `the target was not called (${code}). ${detail}`
  if (forward) {
    const bus = parseResourceArn(request.url).name
    return forward.isDuplicate
      ? `bus ${bus} took it as a duplicate of its event ${forward.eventId}, and delivers nothing more.`
      : `it became event ${forward.eventId} on bus ${bus}.`
  }
  // A pipe also fails a record that the target took, if it follows a failed one in its group.
  if (code === 'PARTIAL_BATCH_FAILURE' && isOfPipe(attempt))
    return `it failed in a call that succeeded (${code}). ${detail}`
  if (code === 'PARTIAL_BATCH_FAILURE')
    return `the target refused it in a call that succeeded (${code}). ${response ? withFullStop(response) : detail}`
  if (status !== undefined) return `the target answered ${status}${code ? ` (${code})` : ''}.`
  if (!code) return 'the target took it.'
  return `${isUnanswered({ request, status, code }) ? 'no answer came' : 'the call failed'} (${code}). ${detail}`
}

/** Says what a pipe's enrichment did, and then what its target did, if it came to that. */
const enrichedAnswerOf = (attempt: Attempt, { request, status, recordCount }: Enrichment): string => {
  const answered = `the enrichment answered${status === undefined ? '' : ` ${status}`}`
  if (recordCount === 0) return `${answered} with no record, so the target was not called.`
  if (recordCount !== undefined) return `${answered} with ${plural(recordCount, 'record')}, and ${answerOf(attempt)}`
  const detail = withFullStop(attempt.message ?? '').replace(/^The enrichment failed\. /, '')
  const outcome = request
    ? `the enrichment failed${status === undefined ? '' : ` with ${status}`}`
    : 'the enrichment could not be called'
  return `${outcome} (${attempt.code}), so the target was not called. ${detail}`
}

export const outcomeOf = (outcome: Attempt): string => {
  const { enrichment, batch, request } = outcome
  const item = isOfPipe(outcome) ? 'record' : 'event'
  return sentences(
    enrichment ? enrichedAnswerOf(outcome, enrichment) : answerOf(outcome),
    outcome.mayHaveActed && 'The request may have arrived, so the target may have acted on it.',
    outcome.location !== undefined && `Redirects are not followed, and this one had Location: ${outcome.location}.`,
    batch && `It shared the call with ${plural(batch.size - 1, `other ${item}`)}.`,
    batch &&
      enrichment &&
      request &&
      "The enrichment's answer replaced the whole batch, and need not have this record in it.",
    outcome.splitInto !== undefined && `The batch was split to find the ${item} at fault, which uses no retry.`,
    request?.via && `A route sent it to ${request.via}.`,
  )
}

/** The ledger has an API Gateway target's ARN and parameters, and its request follows from those. */
const asHttp = (sent: SentRequest, parameters: TargetParameters = {}): SentRequest => {
  const request = gatewayRequestFor(sent.url, parameters)
  if (E.isLeft(request)) return sent
  const { method, stagePath, path, search, headers } = request.right
  return { ...sent, method, url: stagePath + path + search, headers: Object.entries(headers) }
}

type Attempts = Extract<DeliveryEvent, { attempts: unknown }>

/** Describes the call to a target or an enrichment. `bodyOf` gives the index of the body that a request had. */
const callOf = (
  { requests, payloads }: Attempts,
  made: Pick<SucceededAttempt, 'request' | 'parameters'>,
  configured: Pick<Stage, 'arn' | 'parameters'>,
  bodyOf: (sent: SentRequest) => number | undefined,
): Pick<Attempt, 'request' | 'parameters'> => {
  const { type } = capabilitiesOf(configured.arn)
  // The ledger records parameters only when they were resolved. Otherwise they are the configured ones.
  const recorded = payloads[made.parameters ?? -1]
  const resolved = recorded && readResolved(recorded)
  const parameters =
    resolved?.parameters ?? (Object.keys(configured.parameters).length > 0 ? configured.parameters : undefined)
  const stored = resolved?.request ?? requests[made.request ?? -1]
  // Without its resolved parameters, an HTTP request would show the configured paths as though they had been sent.
  const call =
    stored && isErased(recorded) && type === 'api-destination' ? { ...stored, url: ERASED, headers: [] } : stored
  const sent = call && type === 'api-gateway' ? asHttp(call, parameters) : call
  const showsParameters = recorded ? !isErased(recorded) : sent && (type !== 'api-destination' || sent.via)
  return {
    request: sent && { method: sent.method, url: sent.url, headers: sent.headers, via: sent.via, body: bodyOf(sent) },
    parameters: showsParameters ? parameters : undefined,
  }
}

type Sent = Pick<Attempt, 'transformer' | 'request' | 'parameters' | 'inList' | 'enrichment'>

const sentBySubscription = (
  { bodies }: EventContext,
  { inForce, pinned, reason }: ReturnType<typeof transformerOf>,
  { deliveryType }: Opening,
  event: Attempts,
  made: SucceededAttempt,
): Sent => {
  const { transformer, filterVersion, targetArn: arn, parameters } = pinned
  const call = callOf(event, made, { arn, parameters }, (sent) =>
    bodies.placeOf(sent, arn, transformer, deliveryType, event.payloads[made.body ?? -1]),
  )
  return {
    transformer: { type: transformer.Type, expression: expressionOf(transformer), filterVersion, reason },
    ...call,
    ...(call.request && getsList(inForce) && { inList: true }),
  }
}

/** A pipe records every body that it sends, and each attempt uses the settings that are then in force. */
const sentByPipe = (
  { bodies }: EventContext,
  { pipe, transformer, filterVersion }: Subscription,
  event: Attempts,
  made: SucceededAttempt,
): Sent => {
  const { enrichment: stage, target } = pipe!
  const callTo = (stage: Stage, indexes: Pick<SucceededAttempt, 'request' | 'parameters' | 'body'>) =>
    callOf(event, indexes, stage, (sent) => {
      const body = event.payloads[indexes.body ?? -1] ?? new Uint8Array()
      // Only an HTTP request changes its payload, by a connection's body parameters or by having no body.
      return capabilitiesOf(stage.arn).block === 'HttpParameters'
        ? bodies.placeOf(sent, stage.arn, transformer, 'LIVE', body)
        : bodies.add(body)
    })
  const enriched = stage && made.enrichment
  const { status, recordCount, waitMs, answer = -1 } = enriched ?? {}
  const enrichment = enriched && {
    arn: stage.arn,
    template: stage.template,
    ...callTo(stage, enriched),
    answer: event.payloads[answer] && bodies.add(event.payloads[answer]),
    ...{ status, recordCount, waitMs, durationMs: enriched.durationMs },
  }
  const call = callTo(target, made)
  const input = stage ? 'each record that the enrichment answers with' : 'the record'
  return {
    transformer: {
      type: target.template === undefined ? 'WHOLE_RECORD' : 'INPUT_TEMPLATE',
      expression: target.template,
      filterVersion,
      reason: target.template === undefined ? `The target is sent ${input}.` : `It is applied to ${input}.`,
    },
    enrichment,
    ...call,
    ...(call.request && !enrichment && capabilitiesOf(target.arn).takesJsonList && { inList: true }),
  }
}

export const attemptOf = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  opening: Opening,
  event: Attempts,
  made: SucceededAttempt & Partial<FailedAttempt>,
): TimelineEntry & Attempt => {
  const { number, durationMs, status, response, targetRequestId, code, message, retryAtMs, forward, splitInto } = made
  const { deliveryType } = opening
  const settings = transformerOf(subscriptionContext, opening, made.revision)
  const sent = settings.inForce.pipe
    ? sentByPipe(eventContext, settings.inForce, event, made)
    : sentBySubscription(eventContext, settings, opening, event, made)
  const batch = made.batch && { size: made.batch.size, firstSequenceNumber: formatSequence(made.batch.first) }
  const { location, retryAfter, requestLeft } = made
  // Release 0.1.0 did not record whether a request had left, and a timeout does not tell.
  const mayHaveActed = (isUnanswered(made) && requestLeft !== false) || undefined
  const attempt: Attempt = {
    number,
    durationMs,
    deliveryType,
    ...sent,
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
    text: sentences(text, attempt.inList && 'Its payload went as an item of a JSON array.'),
    ...attempt,
  }
}
