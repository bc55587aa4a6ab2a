import { startOf } from '../../domain/support/excerpt.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'

/** The Custom Event Bus API, the classic one, which has rules, connections and API destinations, or that of Pipes. */
export type Api = 'v2' | 'classic' | 'pipes'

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
    'ListApiDestinations', 'StartSigning', 'RotateSigningSecret',
    'CreateEventBus', 'DescribeEventBus', 'UpdateEventBus', 'DeleteEventBus', 'ListEventBuses',
    'PutPermission', 'RemovePermission',
    'PutRule', 'DescribeRule', 'EnableRule', 'DisableRule', 'DeleteRule', 'ListRules', 'ListRuleNamesByTarget',
    'PutTargets', 'RemoveTargets', 'ListTargetsByRule',
    'TagResource', 'UntagResource', 'ListTagsForResource',
    'CreateArchive', 'DescribeArchive', 'UpdateArchive', 'DeleteArchive', 'ListArchives',
    'StartReplay', 'DescribeReplay', 'CancelReplay', 'ListReplays',
    'PutEvents', 'TestEventPattern',
  ],
  pipes: [
    'CreatePipe', 'DescribePipe', 'UpdatePipe', 'StartPipe', 'StopPipe', 'DeletePipe', 'ListPipes',
    'TagResource', 'UntagResource', 'ListTagsForResource',
  ],
} as const

export type OperationName<Of extends Api> = (typeof OPERATION_NAMES)[Of][number]

const APIS = Object.keys(OPERATION_NAMES) as Api[]

/**
 * Says which API has an operation. A name that several have, such as `PutEvents`, is the Custom Event Bus API's unless it
 * is written as `classic:PutEvents`.
 */
export const apiOf = (operation: string): Api =>
  APIS.find(
    (api) => operation.startsWith(`${api}:`) || (OPERATION_NAMES[api] as readonly string[]).includes(operation),
  ) ?? 'v2'

/** Returns an operation's name without the API that may be written before it. */
export const withoutApi = (operation: string): string => operation.slice(operation.indexOf(':') + 1)

const SUPPORTED: Record<Api, string> = {
  v2: 'It has every operation of the Custom Event Bus API, so check the spelling.',
  classic: 'It has every operation of the classic API but those of global endpoints and partner event sources.',
  pipes: 'It has every operation of the Pipes API, so check the spelling.',
}

export const unknownOperation = (api: Api, name: string): Result<never> =>
  refuse('UnknownOperation', `ledgerbus has no operation ${startOf(name, 128)}. ${SUPPORTED[api]}`)
