// Sends each bus event through both configurations, and compares where it ends up. It goes by target ARN, so it makes
// no difference which rule takes an event there. It keeps only counts and a few examples.
import * as E from 'fp-ts/lib/Either.js'
import { stableArn } from '../../../../domain/aws/arn.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import type { Result } from '../../../../domain/event-sourcing/refusal.js'
import type { BusEvent } from '../../../../domain/publishing/bus-event.js'
import type { Entry } from '../../../../domain/publishing/events.js'
import { forwardedBy, secondHopFailure } from '../../../../domain/targets/forwarding.js'
import { targetTypeOf } from '../../../../domain/targets/target-types.js'
import type { ResourceEntry } from '../../../resources/directory.js'
import type { Period } from '../../context/period.js'
import type { QueryContext } from '../../context/query.js'
import { createFilterExplainer, findingsOf } from '../../explain/misses.js'
import type { Evidence } from '../../on-aws/capture.js'
import { readBusEvents, revisionsIn } from '../../readers/bus-events.js'
import { Findings, matcherOf, RenderingQueue, rendersAlike, type Pair } from '../comparison.js'
import { previewerOf, type Previewer } from '../rendering.js'
import { isOn, sidesOf, type Paired } from './pairing.js'

export interface RuleTally {
  readonly paired: Paired
  readonly findings: Findings
  /** Its `noLongerMatched` are the events that would reach no target because of this rule. */
  readonly losses: Findings
  /** These are in the order of `paired.targets`. */
  readonly byTarget: readonly Findings[]
}

export interface BusTally {
  readonly arn: string
  /** The ledger may have a bus of its own and an imported one with the same ARN, or neither. */
  readonly logs: { readonly bus: ResourceEntry; events: number }[]
  /** Whether any event was tried on it, which may have come from another bus. */
  isTried: boolean
  /** Where its imported events were found. */
  readonly evidence: Set<Evidence>
}

export interface Routed {
  readonly events: number
  readonly noLongerDelivered: number
  readonly all: Findings
  readonly rules: readonly RuleTally[]
  readonly targets: ReadonlyMap<string, Findings>
}

/** One side of one target of a rule or a subscriber. */
interface Link {
  readonly isAfter: boolean
  readonly subscription: Subscription
  readonly previewer?: Previewer
  readonly rule: RuleTally
  readonly ofPair: Findings
  /** All the links to one ARN share this. */
  readonly ofArn: Findings
  readonly bus: BusTally
  /** The bus that gets the event as it is, if that bus's rules are being compared too. */
  readonly nextBus?: BusTally
  twin?: Link
  /** Its twin takes an event to the same target in the same form. */
  isUnchanged?: boolean
}

/** A link that takes a bus event, as the event is on that link's bus. */
interface Hit {
  readonly link: Link
  readonly busEvent: BusEvent
}

/** Whether the target is a bus that gets the event unchanged. Any other bus is treated as a final target. */
const passesOn = ({ owner, targetArn, transformer, parameters }: Subscription): boolean => {
  const type = targetTypeOf(targetArn)
  const isBus = type === 'custom-bus' || (type === 'classic-bus' && owner.kind === 'rule')
  return isBus && ['RAW', 'MATCHED_EVENT'].includes(transformer.Type) && !parameters.EventBusV2Parameters
}

const forwarded = ({ subscription }: Link, busEvent: BusEvent): BusEvent | undefined => {
  const { arn, owner, targetArn } = subscription
  const isClassicHop = owner.kind === 'rule' && targetTypeOf(targetArn) === 'classic-bus'
  if (isClassicHop && secondHopFailure(arn, busEvent)) return undefined
  const { id, contentType, source, detailType } = busEvent.entry
  return {
    ...busEvent,
    entry: { id, contentType, source, detailType, forwarded: forwardedBy(subscription, { busEvent }) },
  }
}

/** Says why a link's twin would not take the event to the same target. */
const whyNot = ({ link: { rule, twin, subscription }, busEvent }: Hit, isTaken: boolean): string[] => {
  const { after } = rule.paired
  const { kind, targetId } = subscription.owner
  if (!after) return [`The ${kind} would be removed.`]
  if (!isOn(after)) return [`The ${kind} would be disabled.`]
  if (after.busArn !== subscription.busArn) return [`The ${kind} would move to ${after.busArn}.`]
  if (!twin) return [`Its target${targetId ? ` ${targetId}` : ''} would be removed.`]
  if (isTaken) return [`It would go to ${twin.subscription.targetArn}, where no rule takes it to a target.`]
  const hasScopes = kind !== 'rule'
  const findings = findingsOf(createFilterExplainer(busEvent)(twin.subscription.filters, 'LIVE', hasScopes), hasScopes)
  return findings.length > 0
    ? findings
    : [`The ${kind} would no longer have ${busEvent.entry.scheduled ? 'its schedule' : 'a pattern'}.`]
}

const NO_DETAILS = () => ({})

export interface Routing {
  readonly paired: readonly Paired[]
  readonly buses: ReadonlyMap<string, BusTally>
  readonly period: Period
  readonly examplesMax: number
}

const linksOf = (context: QueryContext, { paired, buses, examplesMax }: Routing) => {
  const targets = new Map<string, Findings>()
  const pairs: Pair[] = []
  // The sides of pair `n` are at `2n` and `2n + 1`, as the matcher numbers them.
  const links: (Link | undefined)[] = []
  const rules = paired.map((each): RuleTally => {
    const byTarget = each.targets.map(() => new Findings(0))
    const rule = { paired: each, findings: new Findings(0), losses: new Findings(examplesMax), byTarget }
    for (const [at, pair] of sidesOf(each).entries()) {
      const [before, after] = [pair.before, pair.after].map((side, index): Link | undefined => {
        if (!side) return undefined
        const { subscription, target } = side
        const arn = stableArn(subscription.targetArn)
        if (!targets.has(arn)) targets.set(arn, new Findings(0))
        return {
          isAfter: index === 1,
          subscription,
          previewer: target && previewerOf(context, subscription, target),
          rule,
          ofPair: byTarget[at]!,
          ofArn: targets.get(arn)!,
          bus: buses.get(subscription.busArn)!,
          nextBus: passesOn(subscription) ? buses.get(arn) : undefined,
        }
      })
      if (before && after) {
        const isUnchanged = before.bus === after.bus && rendersAlike(before.subscription, after.subscription)
        Object.assign(before, { twin: after, isUnchanged })
        Object.assign(after, { twin: before, isUnchanged })
      }
      pairs.push(pair)
      links.push(before, after)
    }
    return rule
  })
  return { pairs, links, rules, targets }
}

export const compareRouting = async (context: QueryContext, routing: Routing): Promise<Result<Routed>> => {
  const { buses, period, examplesMax } = routing
  const { pairs, links, rules, targets } = linksOf(context, routing)
  const matcher = matcherOf(pairs)
  if (E.isLeft(matcher)) return matcher
  const all = new Findings(examplesMax)
  const queue = new RenderingQueue(context)
  const result = { events: 0, noLongerDelivered: 0, all, rules, targets }

  const linksTaking = (bus: BusTally, busEvent: BusEvent): Link[] => {
    const found: Link[] = []
    for (const side of matcher.right(busEvent, 'LIVE')) if (links[side]!.bus === bus) found.push(links[side]!)
    return found
  }

  /** Follows the event from bus to bus on one side. It comes to each bus once. */
  const follow = (bus: BusTally, busEvent: BusEvent, first: readonly Link[], isAfter: boolean) => {
    const reached = [bus]
    const hits: Hit[] = []
    const add = (taking: readonly Link[], busEvent: BusEvent): void => {
      for (const link of taking) if (link.isAfter === isAfter) hits.push({ link, busEvent })
    }
    add(first, busEvent)
    // The loop also visits the hits that it adds.
    for (const hit of hits) {
      const { nextBus } = hit.link
      const passed = nextBus && !reached.includes(nextBus) && forwarded(hit.link, hit.busEvent)
      if (!passed) continue
      reached.push(nextBus)
      nextBus.isTried = true
      add(linksTaking(nextBus, passed), passed)
    }
    return { hits, reached }
  }

  const noteMatch = ({ isAfter, rule, ofPair, ofArn }: Link, busEvent: BusEvent): void => {
    const outcome = isAfter ? 'matchedAfter' : 'matchedBefore'
    ofPair.note(outcome, busEvent)
    rule.findings.note(outcome, busEvent)
    ofArn.note(outcome, busEvent)
    all.note(outcome, busEvent)
  }

  const noteRules = (own: readonly Hit[], others: readonly Hit[], original: BusEvent): void => {
    for (const { link } of own) {
      const outcome = link.isAfter ? 'newlyMatched' : 'noLongerMatched'
      if (others.some((other) => other.link === link.twin)) continue
      link.ofPair.note(outcome, original)
      link.rule.findings.note(outcome, original)
    }
  }

  const noteTarget = (outcome: 'newlyMatched' | 'noLongerMatched', { link }: Hit, original: BusEvent): void => {
    link.ofArn.note(outcome, original)
    all.note(outcome, original, () => ({ targetArn: link.subscription.targetArn }))
  }

  const render = (before: Link | undefined, { link, busEvent }: Hit, original: BusEvent): void => {
    const { targetArn } = link.subscription
    const note: Findings['note'] = (outcome, _, details = NO_DETAILS) => {
      for (const findings of [link.ofPair, link.rule.findings, link.ofArn]) findings.note(outcome, original)
      all.note(outcome, original, outcome in all.examples ? () => ({ targetArn, ...details() }) : undefined)
    }
    const trial = { current: before?.previewer, proposed: link.previewer, note }
    if (trial.proposed) queue.add({ busEvent, deliveryType: 'LIVE', wasMatched: before !== undefined, trial })
  }

  /** Pairs the deliveries to each ARN, those that are alike first. What is left over is lost or new. */
  const noteTargets = (before: readonly Hit[], after: readonly Hit[], original: BusEvent): void => {
    const lost = [...before]
    const take = (fits: (link: Link) => boolean | undefined): Link | undefined => {
      const at = lost.findIndex(({ link }) => fits(link))
      return at < 0 ? undefined : lost.splice(at, 1)[0]!.link
    }
    const different = after
      .filter(({ link }) => !(link.isUnchanged && take((old) => old === link.twin)))
      .filter(({ link }) => !take((old) => old.ofArn === link.ofArn && old !== link.twin && sendsAlike(old, link)))
    for (const hit of different) {
      const { twin, ofArn } = hit.link
      const old = take((each) => each === twin && each.ofArn === ofArn) ?? take((each) => each.ofArn === ofArn)
      if (!old) noteTarget('newlyMatched', hit, original)
      render(old, hit, original)
    }
    for (const hit of lost) noteTarget('noLongerMatched', hit, original)
  }

  const alike = new Map<Link, Map<Link, boolean>>()
  const sendsAlike = (before: Link, after: Link): boolean => {
    const known = alike.get(before) ?? alike.set(before, new Map()).get(before)!
    return known.get(after) ?? known.set(after, rendersAlike(before.subscription, after.subscription)).get(after)!
  }

  /** A log group that an imported event goes to on both sides is how it was captured, and not where it is going. */
  const isDelivered = (own: readonly Hit[], others: readonly Hit[], { entry }: BusEvent): boolean =>
    own.some(({ link: { nextBus, ofArn, subscription } }) => {
      const captures = () => entry.seen && targetTypeOf(subscription.targetArn) === 'logs'
      return !nextBus && !(others.some(({ link }) => link.ofArn === ofArn) && captures())
    })

  const tryEvent = (bus: BusTally, busEvent: BusEvent): void => {
    const taking = linksTaking(bus, busEvent)
    // Most events are treated as they were, which needs only counting.
    if (taking.every((link, at) => link.isUnchanged && !link.nextBus && link.twin === taking[at ^ 1])) {
      for (const link of taking) noteMatch(link, busEvent)
      return
    }
    const before = follow(bus, busEvent, taking, false).hits
    const { hits: after, reached } = follow(bus, busEvent, taking, true)
    for (const hits of [before, after]) for (const { link } of hits) noteMatch(link, busEvent)
    noteRules(before, after, busEvent)
    noteRules(after, before, busEvent)
    noteTargets(before, after, busEvent)
    if (isDelivered(after, before, busEvent) || !isDelivered(before, after, busEvent)) return
    result.noLongerDelivered++
    // The cause is the first link that breaks. The rules of a bus that the event no longer comes to are not to blame.
    for (const hit of before) {
      const { twin, ofArn, rule } = hit.link
      const isTaken = after.some(({ link }) => link === twin)
      if (reached.includes(hit.link.bus) && !(isTaken && twin!.ofArn === ofArn))
        rule.losses.note('noLongerMatched', busEvent, () => ({ findings: whyNot(hit, isTaken) }))
    }
  }

  /** Whether the event is the copy of one on another bus, and is tried when that one is followed. */
  const copyTestFor = (bus: BusTally, log: ResourceEntry): ((busEvent: BusEvent) => boolean) => {
    const senders = [
      ...new Set(links.flatMap((link) => (link && !link.isAfter && link.nextBus === bus ? link.bus : []))),
    ]
    if (senders.length === 0) return () => false
    const { evidence } = context.projections
    const cameFrom = (sender: BusTally, { id, forwarded }: Entry): boolean => {
      if (!log.imported) return forwarded !== undefined && stableArn(forwarded.busArns.at(-1) ?? '') === sender.arn
      // AWS keeps the id and does not say which is the copy. If two buses forward to each other, the first one counts.
      const busIds = evidence.placesOf(id).map(({ busId }) => busId)
      const at = busIds.findIndex((busId) => sender.logs.some((each) => each.bus.id === busId))
      const isMutual = links.some((link) => link && !link.isAfter && link.bus === bus && link.nextBus === sender)
      return at >= 0 && (!isMutual || at < busIds.indexOf(log.id))
    }
    return (busEvent) =>
      senders.some(
        (sender) =>
          cameFrom(sender, busEvent.entry) &&
          linksTaking(sender, busEvent).some(({ isAfter, nextBus }) => !isAfter && nextBus === bus),
      )
  }

  const reads = []
  for (const bus of buses.values())
    for (const log of bus.logs) reads.push({ bus, log, revisions: await revisionsIn(context, log.bus, period) })
  const total = reads.reduce((sum, { revisions }) => sum + revisions.below - revisions.from, 0)
  let done = 0
  for (const { bus, log, revisions } of reads) {
    const isCopy = copyTestFor(bus, log.bus)
    for await (const busEvents of readBusEvents(context, log.bus, revisions, period)) {
      for (const busEvent of busEvents) {
        const { missingBus, seen } = busEvent.entry
        if (missingBus !== undefined) continue
        log.events++
        bus.isTried = true
        if (seen) bus.evidence.add(seen.evidence)
        if (isCopy(busEvent)) continue
        result.events++
        tryEvent(bus, busEvent)
        if (queue.isFull) await queue.flush()
      }
      context.progress(++done, total)
    }
  }
  await queue.flush()
  return E.right(result)
}
