// The `what-if-set-up` query tries a whole set-up on retained or imported events. It writes nothing and sends nothing.
import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn, stableArn } from '../../../../domain/aws/arn.js'
import { structure } from '../../../../domain/aws/shape.js'
import { placeInWords, type Notice } from '../../../../domain/templates/set-up.js'
import { retainedIn } from '../../../ledger/read-stream.js'
import type { ResourceEntry } from '../../../resources/directory.js'
import { periodOf } from '../../context/period.js'
import type { Query, QueryContext, Search } from '../../context/query.js'
import { eventsInWords, plural, sentences } from '../../context/wording.js'
import { busEventsStreamOf } from '../../readers/bus-events.js'
import { damageMember, withHashChecks } from '../../readers/damage.js'
import { agedOutNotes, boundsOf, windowInWords } from '../../search/window.js'
import { EXAMPLES_USUAL } from '../examples.js'
import { inList, reformattingNotes } from '../wording.js'
import type { ComparedRule, Loss, NotJudged, WhatIfSetUp } from './answer.js'
import {
  changedScheduleOf,
  changeOf,
  changesIn,
  otherChangesBetween,
  otherChangesInLedger,
  untried,
} from './changes.js'
import { configurationOf, leavingStacks, ledgerConfiguration, namedBy } from './configuration.js'
import { coverageOf, untriedIn } from './coverage.js'
import { pairConfigurations, type Paired } from './pairing.js'
import { WhatIfSetUpRequest } from './request.js'
import { compareRouting, type BusTally, type RuleTally } from './routing.js'

const isBus = ({ kind, deletedMs }: ResourceEntry): boolean =>
  (kind === 'bus' || kind === 'classic-bus') && deletedMs === undefined

/**
 * Lists the buses that hold events, or all buses if none does. A template does not say which account and region it is
 * for, and these do.
 */
export const busesWithEvents: Search<object, { readonly arn: string; readonly isOwn: boolean }> = {
  request: structure({}),
  ask(context) {
    const holdsEvents = (bus: ResourceEntry): boolean => {
      const { from, below } = retainedIn(context, busEventsStreamOf(bus))
      return below > from
    }
    const all = context.projections.directory.all().filter((bus) => isBus(bus) && !bus.foreign)
    const buses = all.some(holdsEvents) ? all.filter(holdsEvents) : all
    return Promise.resolve(
      E.right(buses.map(({ arn }) => ({ arn, isOwn: parseResourceArn(arn).account === context.account }))),
    )
  },
}

const logsOf = ({ projections }: QueryContext, arn: string): ResourceEntry[] =>
  projections.directory.named(parseResourceArn(arn).name).filter((bus) => isBus(bus) && stableArn(bus.arn) === arn)

/** Keeps what the set-ups define or remove, whatever else is on those buses, and on the buses that those send to. */
const withinReach = (paired: readonly Paired[]): { paired: Paired[]; busArns: Set<string> } => {
  const busesOf = ({ before, after }: Paired) => [before, after].flatMap((side) => side?.busArn ?? [])
  const known = new Set(paired.flatMap(busesOf))
  const busArns = new Set(paired.filter(({ before, after }) => before !== after).flatMap(busesOf))
  // The loop also visits the buses that it adds.
  for (const arn of busArns)
    for (const { targets } of paired.filter((each) => busesOf(each).includes(arn)))
      for (const side of targets.flatMap(({ before, after }) => [before, after]))
        if (side && known.has(stableArn(side.targetArn))) busArns.add(stableArn(side.targetArn))
  return { paired: paired.filter((each) => busesOf(each).some((arn) => busArns.has(arn))), busArns }
}

const skippedAs = ({ message, remedy, ...place }: Notice): NotJudged => ({
  name: place.logicalId ?? placeInWords(place),
  ...place,
  reason: 'skipped',
  message: `${message} ${remedy}`,
})

const ruleOf = ({ paired, findings, byTarget }: RuleTally): ComparedRule => {
  const [owner, changes] = [(paired.after ?? paired.before)!, changesIn(paired)]
  const targets = paired.targets.map(({ before, after = before }, at) => {
    return { targetId: after!.owner.targetId, targetArn: after!.targetArn, ...byTarget[at]!.counts }
  })
  return {
    kind: owner.kind,
    ...namedBy(owner),
    change: changeOf(paired, changes),
    changes,
    ...findings.counts,
    targets,
  }
}

const lossOf = ({ paired: { before, after = before }, losses }: RuleTally): Loss[] => {
  const events = losses.counts.noLongerMatched
  return events > 0
    ? [{ ...namedBy(after!), events, examples: losses.examples.noLongerMatched as unknown as Loss['examples'] }]
    : []
}

type Facts = Omit<WhatIfSetUp, 'summary' | 'harmless' | 'basis' | 'notes'>

const effectsOf = (facts: Facts): string[] => {
  const effects = [
    [facts.noLongerMatched - facts.noLongerDelivered, 'miss a target, and still reach another'],
    [facts.newlyMatched, 'go to a new target, or to one more often'],
    [facts.transformFailures - facts.alreadyFailing, 'fail before being sent'],
    [facts.payloadChanged, 'be sent differently'],
    [facts.noLongerFailing, 'no longer fail'],
  ] as const
  return [
    ...effects.flatMap(([count, effect]) => (count > 0 ? `${eventsInWords(count)} would ${effect}` : [])),
    ...(facts.schedules.length > 0 ? [`${plural(facts.schedules.length, 'schedule')} would change`] : []),
  ]
}

const summaryOf = (facts: Facts, { since, until }: WhatIfSetUpRequest): string => {
  const { noLongerDelivered: lost, events, notJudged } = facts
  const effects = effectsOf(facts)
  const whole = since === '7d' && !until ? "last week's events" : eventsInWords(events)
  const [first] = notJudged
  return sentences(
    lost > 0 && `${lost.toLocaleString('en-US')} of ${whole} would no longer reach any target.`,
    effects.length > 0 && `${inList(effects)}.`,
    lost + effects.length === 0 &&
      !first &&
      (events > 0
        ? `None of ${whole} would be treated differently.`
        : 'Nothing that decides where an event goes would change.'),
    first &&
      `${lost + effects.length === 0 ? 'No difference was found, but not' : 'Not'} everything was judged: ${first.name}${notJudged.length > 1 ? `, and ${notJudged.length - 1} more` : ''}.`,
  )
}

export const whatIfSetUp: Query<WhatIfSetUpRequest, WhatIfSetUp> = {
  request: WhatIfSetUpRequest,
  async ask(unchecked, request) {
    const { context, found: damageFound } = withHashChecks(unchecked)
    const { setUp, against, examples: examplesMax = EXAMPLES_USUAL } = request
    const { nowMs } = context
    const period = periodOf(request, nowMs)
    if (E.isLeft(period)) return period
    const proposed = configurationOf(setUp, nowMs)
    if (E.isLeft(proposed)) return proposed
    const stacks = against ? undefined : leavingStacks(context, setUp)
    const current = stacks
      ? E.right(await ledgerConfiguration(context, setUp, stacks))
      : configurationOf(against!, nowMs)
    if (E.isLeft(current)) return current

    const unread = [...current.right.unread, ...proposed.right.unread]
    const [before, after] = [current, proposed].map(({ right }) =>
      right.configured.filter(({ arn }) => !unread.includes(arn)),
    )
    const isImported = (busArn: string): boolean => !against && logsOf(context, busArn).some(({ imported }) => imported)
    const everyPair = pairConfigurations(before!, after!, isImported)
    const { paired, busArns } = withinReach(everyPair)
    const buses = new Map(
      [...busArns].map((arn): [string, BusTally] => {
        const logs = logsOf(context, arn).map((bus) => ({ bus, events: 0 }))
        return [arn, { arn, logs, isTried: false, evidence: new Set() }]
      }),
    )
    const routed = await compareRouting(context, { paired, buses, period: period.right, examplesMax })
    if (E.isLeft(routed)) return routed
    const { all, rules, targets, events, noLongerDelivered } = routed.right

    const windows = []
    const coverage = []
    for (const tally of buses.values()) {
      coverage.push(await coverageOf(context, tally, rules))
      for (const { bus, events } of tally.logs)
        windows.push({ bus, window: { ...(await boundsOf(context, bus, period.right)), events } })
    }
    const others = stacks
      ? otherChangesInLedger(context, setUp, stacks, [...busArns].some(isImported))
      : otherChangesBetween(against!, setUp)
    const unreadParts = [setUp, against].flatMap((each) => (each ? [...each.skipped, ...each.warnings] : []))
    const notJudged = [
      ...[current, proposed].flatMap(({ right }) => right.notJudged),
      ...everyPair.flatMap((each) => each.notJudged),
      ...others.flatMap(untried),
      ...coverage.flatMap((each) => each.notJudged),
      ...rules.flatMap((rule) => untriedIn(rule, buses)),
      ...unreadParts.map(skippedAs),
    ]
    const damage = damageFound()
    const facts: Facts = {
      noLongerDelivered,
      // Both set-ups may give the same reason.
      notJudged: [
        ...new Map(notJudged.toReversed().map((each) => [`${each.name} ${each.message}`, each])).values(),
      ].reverse(),
      ...all.counts,
      losses: rules.flatMap(lossOf).sort((a, b) => b.events - a.events),
      rules: rules.filter(({ paired: { before, after } }) => before !== after).map(ruleOf),
      resources: others.flatMap(({ members, ...resource }) => (members ? resource : [])),
      targets: [...targets].map(([targetArn, { counts }]) => ({ targetArn, ...counts })),
      schedules: paired.flatMap((each) => changedScheduleOf(each, nowMs)),
      examples: all.examples,
      events,
      windows: windows.map(({ bus, window }) => ({ bus: bus.name, busArn: bus.arn, ...window })),
      ...damageMember(damage),
    }
    const baseline = against
      ? inList([...new Set(against.stacks.map(({ file }) => file))])
      : "the ledger's configuration"
    const tried = windows.map(({ bus, window }) => windowInWords(bus, window))
    const hasConnections = setUp.resources.some(({ kind }) => kind === 'connections')
    return E.right({
      summary: summaryOf(facts, request),
      harmless: noLongerDelivered + effectsOf(facts).length + notJudged.length + damage.length === 0,
      ...facts,
      basis: `Compared with ${baseline || 'an empty set-up'}, over ${tried.length > 0 ? inList(tried) : 'no events'}.`,
      notes: [
        ...reformattingNotes({ ...facts, kind: 'rule' }),
        ...new Set(windows.flatMap(({ window }) => agedOutNotes(window))),
        ...coverage.flatMap(({ notes }) => notes),
        ...(hasConnections && !against ? ["A connection's secrets are not sent, so they were not compared."] : []),
      ],
    })
  },
}
