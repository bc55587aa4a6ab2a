// A bus event that a subscription sends to another bus becomes a new event there.
import * as E from 'fp-ts/lib/Either.js'
import { failed } from './http/failures.js'
import { parseArn } from '../aws/arn.js'
import type { ErrorCode, Failure } from './attempt-result.js'
import { authorize, type PolicyResource } from '../policy/authorize.js'
import { entryKeys } from '../policy/entry-keys.js'
import type { BusEvent } from '../publishing/bus-event.js'
import { ENVELOPE_CONTENT, JSON_CONTENT, type Entry } from '../publishing/events.js'
import type { EntryResult } from '../publishing/publish.js'
import { PutRawEventsEntry } from '../publishing/requests.js'
import { reject, submitRawEvents, type Submitted } from '../publishing/submission.js'
import type { Result, RefusalCode } from '../event-sourcing/refusal.js'
import type { CallConfig, FullAnswer, RenderedEvent } from './invocation.js'
import { targetTypeOf } from './target-types.js'

/** Returns a failure if a rule has already sent the bus event from one classic bus to this one. */
export const secondHopFailure = (ruleArn: string, { entry: { forwarded } }: BusEvent): Failure | undefined => {
  if (!forwarded || !isRuleArn(forwarded.subscriberArn)) return undefined
  const changedRegion = parseArn(forwarded.subscriberArn).region !== parseArn(ruleArn).region
  const code = changedRegion ? 'THIRD_REGION_HOP_DETECTED' : 'THIRD_ACCOUNT_HOP_DETECTED'
  return failed(code, 'The event came from another event bus, and rules send an event from bus to bus only once.')
}

export const isRuleArn = (arn: string): boolean => parseArn(arn).resource.startsWith('rule/')

/** Returns a failure if the bus event has already passed through the target bus. */
export const loopFailure = (targetArn: string, { entry }: BusEvent): Failure | undefined =>
  entry.forwarded?.busArns.includes(targetArn)
    ? failed('LOOP_DETECTED', `The event has already passed through ${targetArn}.`)
    : undefined

/** Returns what the new event records of where it came from. */
export const forwardedBy = (
  { arn, busArn }: CallConfig,
  { busEvent: { entry }, entryId }: Pick<RenderedEvent, 'busEvent' | 'entryId'>,
): Entry['forwarded'] => ({
  eventId: entry.id,
  subscriberArn: arn,
  busArns: [...(entry.forwarded?.busArns ?? []), busArn],
  ...(entry.sourceRecord && entryId !== undefined && entryId !== entry.sourceRecord.id && { isOfBatch: true }),
})

/**
 * Builds the entry that is published to the target bus, and validates it as a PutRawEvents entry. It keeps the content
 * type, and also the source and detail type if it is untransformed. Its metadata, group and deduplication come from the
 * target parameters alone.
 */
export const submitForward = (config: CallConfig, isRaw: boolean, rendered: RenderedEvent): Submitted => {
  const { contentType, source, detailType } = rendered.busEvent.entry
  const { Metadata, SystemMetadata, DeduplicationConfiguration } = rendered.parameters.EventBusV2Parameters ?? {}
  const ContentType = contentType === ENVELOPE_CONTENT ? JSON_CONTENT : contentType
  const entry = PutRawEventsEntry.decode({
    Data: rendered.payload,
    Metadata,
    SystemMetadata: { ...SystemMetadata, ContentType },
  })
  if (E.isLeft(entry)) {
    const { context, message } = entry.left[0]!
    return reject(`${context.flatMap(({ key }) => key || []).join('.')} must ${message}`)
  }
  const request = { EventBusArn: config.targetArn, Entries: [entry.right], DeduplicationConfiguration }
  const submitted = submitRawEvents(request, parseArn(config.arn))
  if (E.isLeft(submitted)) return reject(submitted.left.message)
  const submission = submitted.right[0]!
  if (E.isLeft(submission)) return submission
  const inherited = {
    contentType,
    ...(isRaw && { source, detailType }),
    forwarded: forwardedBy(config, rendered),
  }
  return E.right({ ...submission.right, entry: { ...submission.right.entry, ...inherited } })
}

/**
 * Checks the target bus's policy for the subscription's role. The action is PutEvents for a classic bus, for a
 * rule, and for an untransformed event from an AWS service or a partner. Otherwise it is PutRawEvents.
 */
export const authorizeForward = <Bus extends PolicyResource>(
  bus: Bus,
  { arn, roleArn }: CallConfig,
  submitted: Submitted,
): Result<Bus> => {
  if (E.isLeft(submitted)) return E.right(bus)
  const { entry } = submitted.right
  const { account } = parseArn(arn)
  const ofRule = isRuleArn(arn) && { 'aws:SourceArn': arn, 'aws:SourceAccount': account }
  const isPutEvents = ofRule || entry.source?.startsWith('aws.') || targetTypeOf(bus.arn) === 'classic-bus'
  const action = isPutEvents ? 'PutEvents' : 'PutRawEvents'
  return authorize(bus, { account, roleArn }, action, { ...entryKeys(action, entry, true), ...ofRule })
}

const CODES: Partial<Record<RefusalCode, ErrorCode>> = {
  AccessDenied: 'ACCESS_DENIED',
  ResourceNotFound: 'RESOURCE_NOT_FOUND',
  Throttling: 'THROTTLING',
}

/** Converts the target bus's publish results to the form in which every target answers. */
export const answerOfBus = (eventIds: readonly string[], results: Result<readonly EntryResult[]>): FullAnswer => {
  if (E.isLeft(results))
    return { error: { code: CODES[results.left.code] ?? 'RESOURCE_CONFLICT', message: results.left.message } }
  const paired = results.right.map((result, index) => ({ eventId: eventIds[index]!, result }))
  return {
    failed: paired.flatMap(({ eventId, result }) =>
      'ErrorCode' in result ? [{ eventId, reason: `${result.ErrorCode}: ${result.ErrorMessage}` }] : [],
    ),
    forwards: new Map(
      paired.flatMap(({ eventId, result }) => {
        if ('ErrorCode' in result) return []
        const duplicate = result.SuccessCode === 'DEDUPLICATED' && { isDuplicate: true as const }
        return [[eventId, { eventId: result.EventId, ...duplicate }] as const]
      }),
    ),
  }
}
