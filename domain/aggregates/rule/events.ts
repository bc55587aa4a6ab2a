// A rule and its targets are one aggregate, so one stream guards the limit of five targets. A name that is created again
// continues the stream under a new `id`.
import * as t from 'io-ts'
import { Tags } from '../../aws/tags.js'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { RuleState } from './requests.js'
import { RuleTarget } from './target-requests.js'

const arn = t.string

/** A target, with the id of its subscription. One that is put again with the same `Id` and ARN keeps its subscription. */
const PutTarget = t.readonly(
  t.intersection([
    t.type({ subscriptionId: t.string, isNew: t.boolean, target: RuleTarget }),
    /** The subscription that had the target's `Id` until now, with another ARN. */
    t.partial({ replaces: t.string }),
  ]),
)
export type PutTarget = t.TypeOf<typeof PutTarget>

export const RuleChange = t.union([
  domainEvent(
    'RuleCreated',
    { arn, id: t.string, busId: t.string, busArn: t.string, state: RuleState, tags: Tags },
    { pattern: t.string, schedule: t.string, description: t.string, roleArn: t.string, managedBy: t.string },
  ),

  /** Opens every PutRule of a rule that exists. What changed follows in the same append, omitted members included. */
  domainEvent('RuleUpdateAccepted', { arn, supplied: t.readonlyArray(t.string) }),
  domainEvent('RulePatternChanged', { arn }, { pattern: t.string }),
  domainEvent('RuleScheduleChanged', { arn }, { schedule: t.string }),
  domainEvent('RuleDescriptionChanged', { arn }, { description: t.string }),
  domainEvent('RuleRoleChanged', { arn }, { roleArn: t.string }),
  domainEvent('RuleStateChanged', { arn, state: RuleState }),

  /** Each target is added, or wholly replaces the one with its `Id`. */
  domainEvent('RuleTargetsPut', { arn, targets: t.readonlyArray(PutTarget) }),
  domainEvent('RuleTargetsRemoved', { arn, subscriptionIds: t.readonlyArray(t.string) }),

  domainEvent('RuleTagged', { arn, tags: Tags }),
  domainEvent('RuleUntagged', { arn, keys: t.readonlyArray(t.string) }),

  domainEvent('RuleDeleted', { arn, id: t.string }),
])
export type RuleChange = t.TypeOf<typeof RuleChange>
