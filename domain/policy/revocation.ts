// A bus's owner may revoke any subscriber or event source on it, whoever owns that.
import { arnShape, parseArn } from '../aws/arn.js'
import { EVENT_SOURCE_KINDS } from '../aws/members.js'
import { structure } from '../aws/shape.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'

/** Also the answer for a resource that does not exist, so that a stranger cannot tell the two apart. */
export const NOT_THE_BUS_OWNER: Result<never> = refuse(
  'AccessDenied',
  'Arn must name an existing resource on an event bus that the caller owns',
)

export const RevokeResourceRequest = structure({ Arn: arnShape(`(subscriber|${EVENT_SOURCE_KINDS})`) })

export const mayRevoke = (callerAccount: string, { busArn }: { readonly busArn: string }): boolean =>
  parseArn(busArn).account === callerAccount
