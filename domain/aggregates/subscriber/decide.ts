// Every command that a subscriber takes. README.md lists its rules.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { mayRevoke, NOT_THE_BUS_OWNER } from '../../policy/revocation.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import { decideTags, type TagCommand } from '../../aws/tags.js'
import { create, type CreateSubscriber } from './create.js'
import type { SubscriberChange } from './events.js'
import { evolve, unrevoked, type Subscriber } from './state.js'
import { update, type UpdateSubscriber } from './update.js'

export type SubscriberCommand =
  | CreateSubscriber
  | UpdateSubscriber
  | TagCommand
  /** Private connectivity to an MSK cluster has become active. */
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

export const subscriberDecider: ResourceDecider<SubscriberCommand, Subscriber, SubscriberChange> = {
  initialState: undefined,
  decide,
  evolve,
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

const revoke = (callerAccount: string, subscriber: Subscriber): Decision<SubscriberChange> => {
  if (!mayRevoke(callerAccount, subscriber)) return NOT_THE_BUS_OWNER
  return E.right(subscriber.revoked ? [] : [{ type: 'SubscriberRevoked' }])
}
