// Says where the events were too few to judge a change.
import { parseResourceArn } from '../../../../domain/aws/arn.js'
import type { QueryContext } from '../../context/query.js'
import {
  captureNotes,
  capturingRules,
  isCapturedClassicBus,
  whyIncomplete,
  whyUncaptured,
  type CapturingRule,
} from '../../on-aws/capture.js'
import { MATCHED_ONLY } from '../../readers/bus-events.js'
import { rendersAlike, type Pair } from '../comparison.js'
import type { NotJudged } from './answer.js'
import { namedBy } from './configuration.js'
import { isCapturing, isOn, sameFilters, sidesOf, type Paired } from './pairing.js'
import type { BusTally, RuleTally } from './routing.js'

const changesMatching = ({ before, after }: Pair): boolean =>
  !before || !after
    ? before !== after
    : before.subscription.busArn !== after.subscription.busArn ||
      !sameFilters(before.subscription.filters, after.subscription.filters)

const changesSending = ({ before, after }: Pair): boolean =>
  after !== undefined && !rendersAlike(before?.subscription, after.subscription)

/** Lists the sides whose events would show the change, on that bus. */
const changedOn = (paired: Paired, { arn }: BusTally) =>
  sidesOf(paired)
    .filter((pair) => changesMatching(pair) || changesSending(pair))
    .flatMap(({ before, after }) => [before, after])
    .flatMap((side) =>
      side?.subscription.busArn === arn && !side.subscription.isScheduleOnly ? side.subscription : [],
    )

/** The evidence may show the capturing rule. Otherwise it is an old rule for a log group that matches all the events. */
const capturingOn = async (context: QueryContext, bus: BusTally, rules: readonly RuleTally[]) => {
  const [log] = bus.logs.filter((each) => isCapturedClassicBus(each.bus))
  if (!log) return undefined
  const seen = await capturingRules(context, log.bus)
  const declared = rules.flatMap(({ paired: { before }, findings }): CapturingRule[] =>
    before?.busArn === bus.arn && isCapturing(before) && findings.counts.matchedBefore >= log.events
      ? (before.filters ?? []).map(({ Pattern }) => ({ name: before.name, pattern: Pattern }))
      : [],
  )
  const capturing = seen.length > 0 ? seen : declared
  return { capturing, notes: await captureNotes(context, log.bus, capturing) }
}

export const coverageOf = async (context: QueryContext, bus: BusTally, rules: readonly RuleTally[]) => {
  const { name } = parseResourceArn(bus.arn)
  const changed = rules.flatMap(({ paired }) => {
    const subscriptions = changedOn(paired, bus)
    return subscriptions.length > 0 ? { paired, subscriptions } : []
  })
  const notJudged: NotJudged[] = []
  const doubt = (reason: NotJudged['reason'], message: string): void => {
    if (changed.length > 0) notJudged.push({ name, reason, message })
  }
  if (!bus.isTried) doubt('no-events', `What it does would change, and the window holds no event of ${bus.arn}.`)
  for (const { bus: log } of bus.logs) {
    for (const message of whyIncomplete(context, log, bus.evidence)) doubt('unseen-events', message)
    if (log.foreign) doubt('unseen-events', MATCHED_ONLY)
  }

  const capture = bus.evidence.size > 0 ? await capturingOn(context, bus, rules) : undefined
  for (const { paired, subscriptions } of changed) {
    const message = subscriptions
      .map(({ filters }) => whyUncaptured(filters, capture?.capturing ?? [], bus.evidence))
      .find(Boolean)
    if (message) notJudged.push({ ...namedBy((paired.after ?? paired.before)!), reason: 'unseen-events', message })
  }
  return { notJudged, notes: capture?.notes.map((note) => `${name}: ${note}`) ?? [] }
}

/** Lists the changes of one rule that no event tried, on a bus that does have events. */
export const untriedIn = ({ paired, byTarget }: RuleTally, buses: ReadonlyMap<string, BusTally>): NotJudged[] => {
  const { before, after } = paired
  const named = namedBy((after ?? before)!)
  const ofTargets = sidesOf(paired).flatMap((pair, at): NotJudged[] => {
    const { subscription } = pair.after ?? pair.before ?? {}
    const { matchedBefore, matchedAfter } = byTarget[at]!.counts
    const isUntried = pair.after
      ? changesSending(pair) && matchedAfter === 0
      : isOn(after) && subscription?.schedule !== undefined && matchedBefore === 0
    if (!subscription || !isUntried || !(subscription.isScheduleOnly || buses.get(subscription.busArn)!.isTried))
      return []
    const target = `${subscription.owner.targetId ?? subscription.targetArn}`
    const message = `Its target ${target} would ${!pair.after ? 'be removed' : pair.before ? 'change' : 'be added'}, and no event in the window goes there.`
    return [{ ...named, reason: 'no-events', message }]
  })
  const changesState = isOn(before) && isOn(after) && before.state !== after.state
  const message = `Its state would be ${after?.state}, which past events cannot try.`
  return [...ofTargets, ...(changesState ? [{ ...named, reason: 'not-tried' as const, message }] : [])]
}
