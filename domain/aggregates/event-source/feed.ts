// No AWS service or partner sends to ledgerbus, so an operator sends events on their behalf.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { compilePattern } from '../../pattern/pattern.js'
import { seesEveryAccount } from '../../policy/access-keys.js'
import type { Submission } from '../../publishing/submission.js'
import type { Caller } from '../../event-sourcing/recorded.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { forwardingOf } from './configuration.js'
import type { EventSource } from './state.js'

/**
 * Returns the account and region that fed events go to. Only an operator may feed any, because subscribers trust a
 * source that starts with `aws.` to prove its origin.
 */
export const recipientOf = (caller: Caller, account = caller.account): Result<AccountRegion> =>
  seesEveryAccount(caller)
    ? E.right({ account, region: caller.region })
    : refuse('AccessDenied', "Only an operator's access key may speak for an AWS service or a partner")

/**
 * Returns the caller that an event source publishes as: its own account, with a label by which `history` tells its
 * events apart.
 */
export const callerFor = ({ arn, name }: EventSource, requestId: string): Caller => {
  const { account, region } = parseArn(arn)
  return { account, region, keyLabel: `event-source/${name}`, verified: false, requestId }
}

/** Returns a test of whether the event source forwards an event. */
export const selectorOf = ({ arn, configuration }: EventSource): ((submission: Submission) => boolean) => {
  const text = forwardingOf(configuration)?.Pattern
  if (text === undefined) return () => true
  const pattern = compilePattern(text)
  if (E.isLeft(pattern)) throw new Error(`The pattern of ${arn} was accepted but does not compile`)
  return ({ payload }) => pattern.right.matches(new TextDecoder().decode(payload))
}
