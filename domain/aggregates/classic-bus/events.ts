// A classic ARN holds no id, so a name that is created again has the same ARN and the same stream. It gets a new `id`,
// and with it new streams of bus events and deliveries.
import * as t from 'io-ts'
import { Tags } from '../../aws/tags.js'
import { domainEvent } from '../../event-sourcing/recorded.js'

const arn = t.string
const id = t.string

/** The members of a bus that are stored and described, and have no effect. They keep AWS's names. */
export const ClassicBusSettings = t.readonly(
  t.partial({
    Description: t.string,
    KmsKeyIdentifier: t.string,
    DeadLetterConfig: t.readonly(t.partial({ Arn: t.string })),
    LogConfig: t.readonly(t.partial({ IncludeDetail: t.string, Level: t.string })),
  }),
)
export type ClassicBusSettings = t.TypeOf<typeof ClassicBusSettings>

export const ClassicBusChange = t.union([
  domainEvent('ClassicBusCreated', { arn, id, settings: ClassicBusSettings, tags: Tags, retentionDays: t.number }),
  /** Holds the members that were supplied. The others are kept. */
  domainEvent('ClassicBusUpdated', { arn, settings: ClassicBusSettings }),
  /** AWS has no such setting. The server records its own, so that every reader of the ledger works with the same one. */
  domainEvent('ClassicBusRetentionChanged', { arn, id, retentionDays: t.number }),

  domainEvent('ClassicBusTagged', { arn, tags: Tags }),
  domainEvent('ClassicBusUntagged', { arn, keys: t.readonlyArray(t.string) }),

  /** Holds the whole policy, also when one statement was added or removed. */
  domainEvent('ClassicBusPolicyPut', { arn, document: t.string }),
  domainEvent('ClassicBusPolicyDeleted', { arn }),

  domainEvent('ClassicBusDeleted', { arn, id }),
])
export type ClassicBusChange = t.TypeOf<typeof ClassicBusChange>
