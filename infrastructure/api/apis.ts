import { startOf } from '../../domain/support/excerpt.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'

/** The Custom Event Bus API, or the classic one, which manages connections and API destinations. */
export type Api = 'v2' | 'classic'

/** The operations that each API answers. The compiler checks that `allOperations` has a handler for each. */
// prettier-ignore
export const OPERATION_NAMES = {
  v2: [
    'CreateEventBus', 'DescribeEventBus', 'UpdateEventBus', 'DeleteEventBus', 'ListEventBuses',
    'PutResourcePolicy', 'DeleteResourcePolicy', 'GetResourcePolicy', 'ListResourcePolicies',
    'ShareEventBus', 'UnshareEventBus', 'RevokeResource',
    'CreateSubscriber', 'DescribeSubscriber', 'UpdateSubscriber', 'DeleteSubscriber', 'ListSubscribers',
    'CreateEventSource', 'DescribeEventSource', 'UpdateEventSource', 'DeleteEventSource', 'ListEventSources',
    'RotateWebhookCredentials', 'RevealWebhookCredential', 'OfferPartnerEventSource', 'FeedEventSources',
    'TagResource', 'UntagResource', 'ListTagsForResource',
    'PutEvents', 'PutRawEvents',
  ],
  classic: [
    'CreateConnection', 'DescribeConnection', 'UpdateConnection', 'DeauthorizeConnection', 'DeleteConnection',
    'ListConnections', 'CompareConnections',
    'CreateApiDestination', 'DescribeApiDestination', 'UpdateApiDestination', 'DeleteApiDestination',
    'ListApiDestinations',
    'TestEventPattern',
  ],
} as const

export type OperationName<Of extends Api> = (typeof OPERATION_NAMES)[Of][number]

/** The classic API's operations on rules, targets, archives and replays, which are refused with its explanation. */
// prettier-ignore
const UNSUPPORTED_CLASSIC = [
  'PutRule', 'DescribeRule', 'EnableRule', 'DisableRule', 'DeleteRule', 'ListRules', 'ListRuleNamesByTarget',
  'PutTargets', 'RemoveTargets', 'ListTargetsByRule',
  'CreateArchive', 'DescribeArchive', 'UpdateArchive', 'DeleteArchive', 'ListArchives',
  'StartReplay', 'DescribeReplay', 'CancelReplay', 'ListReplays',
]

const isIn = (names: readonly string[], name: string): boolean => names.includes(name)

/** The API to call when only an operation's name is given. Where both have the name, it is the Custom Event Bus API. */
export const apiOf = (name: string): Api =>
  !isIn(OPERATION_NAMES.v2, name) && (isIn(OPERATION_NAMES.classic, name) || isIn(UNSUPPORTED_CLASSIC, name))
    ? 'classic'
    : 'v2'

const SUPPORTED: Record<Api, string> = {
  v2: 'It has every operation of the Custom Event Bus API, so check the spelling.',
  classic:
    'Of the classic API it has only connections, API destinations and TestEventPattern: no classic buses, rules or ' +
    'pipes. For buses, subscribers and publishing, use the EventBridgeV2 client.',
}

export const unknownOperation = (api: Api, name: string): Result<never> =>
  refuse('UnknownOperation', `ledgerbus has no operation ${startOf(name, 128)}. ${SUPPORTED[api]}`)
