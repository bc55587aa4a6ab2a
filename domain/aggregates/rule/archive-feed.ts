// An archive is fed by the one target of a rule that it manages.
import { classicArn, parseArn } from '../../aws/arn.js'
import type { Subscription } from '../../delivery/subscription.js'
import type { Rule } from './state.js'

/** The `ManagedBy` of an archive's rule, as AWS has it. */
export const ARCHIVE_SERVICE = 'prod.vhs.events.aws.internal'

const PREFIX = 'Events-Archive-'

export const managedRuleName = (archiveName: string): string => PREFIX + archiveName

/** Returns the name of the archive that the rule feeds, if it is such a rule. */
export const archiveNameOf = ({ name, managedBy }: Rule): string | undefined =>
  managedBy === ARCHIVE_SERVICE ? name.slice(PREFIX.length) : undefined

/** Returns what makes the subscription of an archive's rule differ from others: it takes batches and never gives up. */
export const archiveFeedOf = (rule: Rule): Partial<Subscription> | undefined => {
  const name = archiveNameOf(rule)
  if (name === undefined) return undefined
  return {
    feedsArchive: true,
    targetArn: classicArn(parseArn(rule.arn), 'archive', name),
    batching: { MaxBatchSize: 500, MaxBatchWindowInSeconds: 0 },
    retryPolicy: { MaxRetryAttempts: 2 ** 31, MaxEventAgeInSeconds: 2 ** 31 },
  }
}
