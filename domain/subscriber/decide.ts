// A subscriber takes the bus events of one bus that pass its filters, and sends them to one target.
//
// To learn its rules, read events.ts and state.ts, then this file, create.ts, update.ts and configuration.ts.
// Each of the other files checks one part of a request. A function named `...Problem` answers with the message of an
// InvalidInput refusal, or with undefined when all is well.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseArn } from '../api/arn.js'
import { refuse, type Decision, type Refusable } from '../refusal.js'
import { decideTags, type TagCommand } from '../tags.js'
import { create, type CreateSubscriber } from './create.js'
import type { SubscriberChange } from './events.js'
import { unrevoked, type Subscriber } from './state.js'
import { update, type UpdateSubscriber } from './update.js'

export type SubscriberCommand =
  | CreateSubscriber
  | UpdateSubscriber
  | TagCommand
  | { readonly type: 'FinishProvisioning' }
  | { readonly type: 'Revoke'; readonly callerAccount: string }
  | { readonly type: 'Delete' }

/** A create that repeats an earlier one, with the same client token, is accepted and records nothing. */
export const decide = (command: SubscriberCommand, subscriber: Subscriber | undefined): Decision<SubscriberChange> => {
  if (command.type === 'Create') return create(command)
  if (subscriber === undefined || subscriber.deleted)
    return command.type === 'Revoke' ? NOT_THE_BUS_OWNER : refuse('ResourceNotFound', 'Resource does not exist')
  switch (command.type) {
    case 'Update':
      return update(command, subscriber)
    case 'Tag':
    case 'Untag':
      return changeTags(command, subscriber)
    case 'FinishProvisioning':
      return E.right(subscriber.provisioning ? [{ type: 'SubscriberProvisioned' }] : [])
    case 'Revoke':
      return revoke(command.callerAccount, subscriber)
    case 'Delete':
      return E.right([{ type: 'SubscriberDeleted' }])
  }
}

const changeTags = (command: TagCommand, subscriber: Subscriber): Decision<SubscriberChange> =>
  pipe(
    unrevoked(subscriber, 'tagged or untagged'),
    E.flatMap(() =>
      decideTags<SubscriberChange>(command, subscriber.tags, {
        tagged: (tags) => ({ type: 'SubscriberTagged', tags }),
        untagged: (keys) => ({ type: 'SubscriberUntagged', keys }),
      }),
    ),
  )

/** Also the answer for a resource that does not exist, so that a stranger cannot tell the two apart. */
export const NOT_THE_BUS_OWNER: Refusable<never> = refuse(
  'AccessDenied',
  'Arn must name an existing resource on an event bus that the caller owns',
)

const revoke = (callerAccount: string, subscriber: Subscriber): Decision<SubscriberChange> => {
  if (callerAccount !== parseArn(subscriber.busArn).account) return NOT_THE_BUS_OWNER
  return E.right(subscriber.revoked ? [] : [{ type: 'SubscriberRevoked' }])
}
