// Every event carries its bus's id, because a name that is created again continues the stream under a new id.
import * as t from 'io-ts'
import { TokenUse } from '../../aws/client-token.js'
import { Permission } from '../../policy/requests.js'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { Tags } from '../../aws/tags.js'

const id = t.string

export const ClaimPurpose = t.keyof({ create: null, delete: null })
export type ClaimPurpose = t.TypeOf<typeof ClaimPurpose>

export const BusChange = t.union([
  domainEvent(
    'BusCreated',
    { id, arn: t.string, name: t.string, retentionDays: t.number, tags: Tags },
    { description: t.string, kmsKey: t.string, clientToken: TokenUse, keepsUndelivered: t.boolean },
  ),
  /** Ends CREATING or UPDATING. */
  domainEvent('BusActivated', { id }),

  /** Opens every accepted update. What changed, if anything, follows in the same append. */
  domainEvent('BusUpdateAccepted', { id, supplied: t.readonlyArray(t.string) }),
  domainEvent('BusDescriptionChanged', { id }, { description: t.string }),
  domainEvent('BusRetentionChanged', { id, retentionDays: t.number }, { keepsUndelivered: t.boolean }),
  domainEvent('BusEncryptionChanged', { id }, { kmsKey: t.string }),

  domainEvent('BusTagged', { id, tags: Tags }),
  domainEvent('BusUntagged', { id, keys: t.readonlyArray(t.string) }),

  // These two change the `default` policy.
  domainEvent('BusPolicyPut', { id, document: t.string, revisionId: t.string }),
  domainEvent('BusPolicyDeleted', { id }),
  // Each of these two makes a revision of the `AWS_RAM` policy.
  domainEvent('BusShared', { id, account: t.string, permission: Permission, revisionId: t.string }),
  domainEvent('BusUnshared', { id, account: t.string, revisionId: t.string }),

  domainEvent('BusClaimed', { id, subscriberId: t.string, purpose: ClaimPurpose }),
  domainEvent('BusClaimSettled', {
    id,
    subscriberId: t.string,
    outcome: t.keyof({ completed: null, abandoned: null, lapsed: null }),
  }),

  domainEvent('BusDeletionStarted', { id }),
  domainEvent('BusDeletionFailed', { id, reason: t.string }),
  domainEvent('BusDeleted', { id }),
])
export type BusChange = t.TypeOf<typeof BusChange>
