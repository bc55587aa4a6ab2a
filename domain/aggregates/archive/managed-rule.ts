// An archive and its managed rule are two streams, and no transaction spans streams. So the archive is recorded first,
// and the rule is then brought into line with it, one command at a time. After a crash, the same steps carry on.
import { parseArn } from '../../aws/arn.js'
import { writtenMembersOf } from '../../support/json/members.js'
import { ARCHIVE_SERVICE as managedBy, managedRuleName } from '../rule/archive-feed.js'
import type { RuleCommand } from '../rule/decide.js'
import type { Rule } from '../rule/state.js'
import type { Archive } from './state.js'

/** Adds a condition that keeps replayed events from being archived again. */
const managedPattern = ({ pattern = '{}' }: Archive): string => {
  const own = writtenMembersOf(pattern).filter(({ key }) => key !== 'replay-name')
  return `{${[...own.map(({ text }) => text.trim()), '"replay-name":[{"exists":false}]'].join(',')}}`
}

const putRule = (archive: Archive): RuleCommand => ({
  type: 'PutRule',
  request: { Name: managedRuleName(archive.name), EventPattern: managedPattern(archive) },
  id: archive.ruleId,
  bus: { id: archive.busId, arn: archive.busArn },
  // The quota was checked when the archive was created.
  quotas: {},
  rulesOnBus: () => [],
  managedBy,
})

const putTarget = ({ arn, name, subscriptionId }: Archive): RuleCommand => {
  const { partition, region } = parseArn(arn)
  const target = { Id: managedRuleName(name), Arn: `arn:${partition}:events:${region}:::` }
  return { type: 'PutTargets', targets: [target], newId: () => subscriptionId, managedBy }
}

/**
 * Returns the next command for the rule that has the managed rule's name, or `undefined` if it is as it should be.
 * `hasExisted` tells a rule or target that is yet to be made from one that a caller removed by force, which stays away.
 */
export const nextRuleCommand = (
  archive: Archive | undefined,
  rule: Rule | undefined,
  hasExisted: (id: string) => boolean,
): RuleCommand | undefined => {
  if (!rule) return archive && !hasExisted(archive.ruleId) ? putRule(archive) : undefined
  if (rule.managedBy !== managedBy) return undefined
  if (rule.id !== archive?.ruleId) {
    const ids = rule.targets.map(({ target }) => target.Id)
    return ids.length > 0 ? { type: 'RemoveTargets', ids, force: true } : { type: 'Delete', force: true }
  }
  if (rule.pattern !== managedPattern(archive)) return putRule(archive)
  return hasExisted(archive.subscriptionId) ? undefined : putTarget(archive)
}
