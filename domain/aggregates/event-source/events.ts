// Every event carries its event source's id, because a name that is created again continues the stream under a new id.
import * as t from 'io-ts'
import { TokenUse } from '../../aws/client-token.js'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { Tags } from '../../aws/tags.js'
import { Configuration } from './requests.js'

const id = t.string

/**
 * The URL id and the secrets that a webhook is given when it is created. Each `Ref` names an entry of the secret store.
 */
export const WebhookRefs = t.readonly(
  t.intersection([
    /** The salt keys the digests of requests, which would otherwise let the ledger's reader test guesses at a secret. */
    t.type({ urlId: t.string, secretRef: t.string, saltRef: t.string }),
    t.partial({ usernameRef: t.string }),
  ]),
)
export type WebhookRefs = t.TypeOf<typeof WebhookRefs>

export const EventSourceChange = t.union([
  /** A recorded configuration has no credentials. */
  domainEvent(
    'EventSourceCreated',
    { id, arn: t.string, name: t.string, busArn: t.string, configuration: Configuration, tags: Tags },
    { description: t.string, webhook: WebhookRefs, clientToken: TokenUse },
  ),

  /** Opens every accepted update. What changed, if anything, follows in the same append. */
  domainEvent('EventSourceUpdateAccepted', { id, supplied: t.readonlyArray(t.string) }),
  domainEvent('EventSourceDescriptionChanged', { id }, { description: t.string }),
  domainEvent('EventSourceConfigurationReplaced', { id, configuration: Configuration }),

  domainEvent('EventSourceTagged', { id, tags: Tags }),
  domainEvent('EventSourceUntagged', { id, keys: t.readonlyArray(t.string) }),

  /**
   * `isReinstated` means that a late retry restored its credential. The one that it displaced then gets no grace
   * period.
   */
  domainEvent(
    'WebhookCredentialRotated',
    { id, secretRef: t.string, isReinstated: t.boolean },
    { clientToken: TokenUse },
  ),
  domainEvent('WebhookGraceEnded', { id }),
  domainEvent('WebhookCredentialRevealed', { id }),

  domainEvent('EventSourceRevoked', { id }),
  domainEvent('EventSourceDeleted', { id }),
])
export type EventSourceChange = t.TypeOf<typeof EventSourceChange>

/** An offer is active while an event source of that account has its name, and pending otherwise. */
export const PartnerSourceOffered = domainEvent('PartnerSourceOffered', {
  account: t.string,
  region: t.string,
  name: t.string,
})
export type PartnerSourceOffered = t.TypeOf<typeof PartnerSourceOffered>
