// Every command that an event source takes. It puts events on one bus for a sender that cannot call the API: a service,
// a partner or a webhook. Read events.ts and state.ts first, then create.ts and update.ts. feed.ts and
// webhook/request.ts handle an arriving event.
import * as E from 'fp-ts/lib/Either.js'
import { mayRevoke, NOT_THE_BUS_OWNER } from '../../policy/revocation.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision } from '../../event-sourcing/refusal.js'
import { decideTags, type TagCommand } from '../../aws/tags.js'
import { create, type CreateEventSource } from './create.js'
import type { EventSourceChange } from './events.js'
import { evolve, inGrace, NOT_A_WEBHOOK, unrevoked, type EventSource } from './state.js'
import { update, type UpdateEventSource } from './update.js'
import { rotate, type RotateCredential } from './webhook/rotate.js'

export type EventSourceCommand =
  | CreateEventSource
  | UpdateEventSource
  | RotateCredential
  | TagCommand
  | { readonly type: 'EndGrace'; readonly nowMs: number }
  | { readonly type: 'Reveal' }
  | { readonly type: 'Revoke'; readonly callerAccount: string }
  | { readonly type: 'Delete' }

/** For a create, `source` is the event source that already has the name, if there is one. */
export const decide = (command: EventSourceCommand, source: EventSource | undefined): Decision<EventSourceChange> => {
  if (command.type === 'Create') return create(command, source)
  if (source === undefined)
    return command.type === 'Revoke' ? NOT_THE_BUS_OWNER : refuse('ResourceNotFound', 'Resource does not exist')
  const { id, webhook } = source
  switch (command.type) {
    case 'Update':
      return E.flatMap(unrevoked(source), () => update(command, source))
    case 'Rotate':
      return E.flatMap(unrevoked(source), () => (webhook ? rotate(command, id, webhook) : NOT_A_WEBHOOK))
    case 'Tag':
    case 'Untag':
      return E.flatMap(unrevoked(source), () =>
        decideTags<EventSourceChange>(command, source.tags, {
          tagged: (tags) => ({ type: 'EventSourceTagged', id, tags }),
          untagged: (keys) => ({ type: 'EventSourceUntagged', id, keys }),
        }),
      )
    case 'EndGrace':
      return E.right(webhook?.previous && !inGrace(webhook, command.nowMs) ? [{ type: 'WebhookGraceEnded', id }] : [])
    case 'Reveal':
      return webhook ? E.right([{ type: 'WebhookCredentialRevealed', id }]) : NOT_A_WEBHOOK
    case 'Revoke':
      if (!mayRevoke(command.callerAccount, source)) return NOT_THE_BUS_OWNER
      return E.right(source.revoked ? [] : [{ type: 'EventSourceRevoked', id }])
    case 'Delete':
      return E.right([{ type: 'EventSourceDeleted', id }])
  }
}

export const eventSourceDecider: ResourceDecider<EventSourceCommand, EventSource, EventSourceChange> = {
  initialState: undefined,
  decide,
  evolve,
}
