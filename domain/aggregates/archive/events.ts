import * as t from 'io-ts'
import { domainEvent } from '../../event-sourcing/recorded.js'

/** A name that is created again has the same ARN, and another id. */
const archive = { id: t.string, arn: t.string }

export const ArchiveChange = t.union([
  /** `ruleId` and `subscriptionId` are the ids that its managed rule and that rule's target will have. */
  domainEvent(
    'ArchiveCreated',
    { ...archive, busId: t.string, busArn: t.string, ruleId: t.string, subscriptionId: t.string },
    { description: t.string, pattern: t.string, retentionDays: t.number, kmsKey: t.string },
  ),
  /** Opens every update, with the members that the caller supplied. What changed follows. */
  domainEvent('ArchiveUpdateAccepted', { ...archive, supplied: t.readonlyArray(t.string) }),
  domainEvent('ArchiveDescriptionChanged', { ...archive, description: t.string }),
  /** Without a pattern, the archive takes every event from now on. */
  domainEvent('ArchivePatternChanged', archive, { pattern: t.string }),
  domainEvent('ArchiveRetentionChanged', { ...archive, retentionDays: t.number }),
  domainEvent('ArchiveKmsKeyChanged', archive, { kmsKey: t.string }),
  domainEvent('ArchiveDeleted', archive),
])
export type ArchiveChange = t.TypeOf<typeof ArchiveChange>
