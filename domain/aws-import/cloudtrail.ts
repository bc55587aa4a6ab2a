// Reads CloudTrail's records of calls to EventBridge. A record mirrors the API, with each member's first letter lowered.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusArn, DEFAULT_BUS } from '../aggregates/classic-bus/state.js'
import { ruleArn } from '../aggregates/rule/state.js'
import { SubscriberArn } from '../aws/arn.js'
import { Name } from '../aws/classic-api.js'
import { anyStructure, isMap, structure, text } from '../aws/shape.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import type { CallObserved } from './events.js'
import { skipped, type ImportDocument, type Read } from './import-document.js'
import { ClassicBusArn, instant, keyOf, readAs, RuleArn } from './shapes.js'

const HIDDEN = 'HIDDEN_DUE_TO_SECURITY_REASONS'

export const RULE_OPERATIONS = ['PutRule', 'EnableRule', 'DisableRule', 'PutTargets', 'RemoveTargets', 'DeleteRule']
const SUBSCRIBER_OPERATIONS = ['CreateSubscriber', 'UpdateSubscriber', 'DeleteSubscriber']

/** Access key ids and IP addresses are not read, so they never reach the ledger. */
const TrailRecord = structure(
  { eventID: text(), eventTime: instant, eventName: text(), eventSource: text(), awsRegion: text() },
  {
    recipientAccountId: text(),
    userIdentity: structure({}, { arn: text(), accountId: text(), invokedBy: text() }),
    userAgent: text(),
    requestID: text(),
    errorCode: text(),
    errorMessage: text(),
  },
)

type Members = Readonly<Record<string, unknown>>

export const isTrailRecord = (value: unknown): value is Members =>
  isMap(value) && 'eventSource' in value && 'eventName' in value && 'eventTime' in value

/** The keys of these maps are the user's own, and CloudTrail leaves them as they were sent. */
const USER_MAPS = [
  'InputPathsMap',
  'HeaderParameters',
  'QueryStringParameters',
  'Tags',
  'Metadata',
  'MessageAttributes',
]

/** No member of the API is nearly so deep. */
const DEPTH_MAX = 16

const memberName = (name: string): string =>
  name === 'awsvpcConfiguration' ? name : name.charAt(0).toUpperCase() + name.slice(1)

/** Spells a request as the API does. It leaves out what CloudTrail hid, and adds the paths of those members to `hidden`. */
const asRequest = (value: unknown, hidden: string[], path: readonly string[] = []): unknown => {
  if (value === HIDDEN || path.length > DEPTH_MAX) return void hidden.push(path.join('.'))
  if (Array.isArray(value)) {
    const items = value.map((item, index) => asRequest(item, hidden, [...path, String(index)]))
    return items.includes(undefined) ? void hidden.push(path.join('.')) : items
  }
  if (!isMap(value)) return value
  const nameOf = USER_MAPS.includes(path.at(-1) ?? '') ? String : memberName
  // AWS's console sends an empty string for a member that is not set.
  const members = Object.entries(value)
    .filter(([, each]) => each !== '' && each !== null)
    .map(([name, each]) => [nameOf(name), asRequest(each, hidden, [...path, nameOf(name)])])
  return Object.fromEntries(members.filter(([, each]) => each !== undefined))
}

const mapsIn = (list: unknown): Members[] => (Array.isArray(list) ? list.map((each) => (isMap(each) ? each : {})) : [])

const busArnOf = (home: AccountRegion, nameOrArn: unknown = DEFAULT_BUS): string | undefined => {
  const arn = String(nameOrArn).startsWith('arn:') ? nameOrArn : classicBusArn(home, String(nameOrArn))
  return ClassicBusArn.is(arn) ? arn : undefined
}

const ruleArnOf = (home: AccountRegion, request: Members, response: Members): string | undefined => {
  const name = request.Name ?? request.Rule
  const busArn = busArnOf(home, request.EventBusName)
  if (busArn && Name.is(name)) return ruleArn(busArn, name)
  // CloudTrail leaves out a request that is too large.
  return RuleArn.is(response.RuleArn) ? response.RuleArn : undefined
}

/** A trail that selects data events says who published each event, and hides its detail. */
const publishesIn = (call: CallObserved, home: AccountRegion, response: Members): ImportDocument[] =>
  mapsIn(call.request?.Entries).flatMap((entry, index): ImportDocument[] => {
    const eventId = mapsIn(response.Entries)[index]?.EventId
    const busArn = busArnOf(home, entry.EventBusName)
    if (typeof eventId !== 'string' || !busArn) return []
    const { timeMs, actor } = call
    const step = {
      key: keyOf(call.key, index),
      evidence: 'cloudtrail',
      name: 'PutEvents',
      timeMs,
      eventId,
      actor,
    } as const
    const [source, detailType] = [entry.Source, entry.DetailType].map((each) => (text().is(each) ? each : undefined))
    return [{ kind: 'step', busArn, step, contents: { source, detailType } }]
  })

export const readTrailRecord = (value: Members): Read => {
  const { eventSource, eventName } = value
  const isClassic = eventSource === 'events.amazonaws.com'
  const operations = isClassic ? [...RULE_OPERATIONS, 'PutEvents'] : SUBSCRIBER_OPERATIONS
  if (!(isClassic || eventSource === 'eventsv2.amazonaws.com') || !operations.includes(String(eventName)))
    return skipped
  const read = readAs(TrailRecord, value, String)
  if (E.isLeft(read)) return read

  const { userIdentity: identity, ...record } = read.right
  const hidden: string[] = []
  const request = asRequest(value.requestParameters, hidden)
  const given = asRequest(value.responseElements, [])
  const response = anyStructure.is(given) ? given : {}
  const failedTargetIds = mapsIn(response.FailedEntries).map(({ TargetId }) => String(TargetId))
  const call: CallObserved = {
    type: 'CallObserved',
    key: keyOf(record.eventID),
    operation: record.eventName,
    timeMs: record.eventTime,
    actor: identity?.arn,
    invokedBy: identity?.invokedBy,
    userAgent: record.userAgent,
    requestId: record.requestID,
    request: isMap(request) ? request : undefined,
    hidden,
    failedTargetIds,
    errorCode: record.errorCode,
    errorMessage: record.errorMessage,
  }
  const home = { account: record.recipientAccountId ?? identity?.accountId ?? '', region: record.awsRegion }
  if (call.operation === 'PutEvents') return E.right(publishesIn(call, home, response))
  const arn = isClassic
    ? ruleArnOf(home, call.request ?? {}, response)
    : [call.request?.SubscriberArn, response.SubscriberArn].find(SubscriberArn.is)
  return arn === undefined ? skipped : E.right([{ kind: 'call', arn, call }])
}
