// The default names and ARNs, for the members that a test does not care about.
import { resourceArn } from '../../../domain/aws/arn.js'
import type { CreatedWithToken } from '../../../domain/aws/client-token.js'
import { HOME } from './scenario.js'

export const BUS_ID = 'b'.repeat(25)
export const BUS_ARN = resourceArn(HOME, 'event-busv2', 'orders', BUS_ID)
export const SUBSCRIBER_ID = 's'.repeat(25)
export const SUBSCRIBER_ARN = resourceArn(HOME, 'subscriber', 'shipping', SUBSCRIBER_ID)
export const RULE_ID = 'r'.repeat(25)
export const CLASSIC_ID = '00000000-0000-4000-8000-000000000000'
export const ROLE_ARN = `arn:aws:iam::${HOME.account}:role/deliver`

export const arnOf = (service: string, resource: string): string =>
  `arn:aws:${service}:${HOME.region}:${HOME.account}:${resource}`

export const QUEUE_ARN = arnOf('sqs', 'depot')
export const DEFAULT_BUS_ARN = arnOf('events', 'event-bus/default')

/** Returns the resource if the request's client token created it, and otherwise `undefined`. */
export const createdWith = <Resource extends CreatedWithToken>(
  { ClientToken }: { readonly ClientToken?: string },
  resource: Resource | undefined,
): Resource | undefined => (ClientToken && resource?.clientToken?.token === ClientToken ? resource : undefined)
