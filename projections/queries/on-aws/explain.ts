// Answers `explain`, and gives the verdicts of `events`, for a classic bus on AWS. This ledger recorded no delivery
// there, so the answers come from the evidence that was imported.
import * as E from 'fp-ts/lib/Either.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { shown } from '../context/payload.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf, fullNameOf, referenceTo, resolveBus, resolveSubscriber } from '../context/resolve-name.js'
import { iso } from '../context/time.js'
import { plural } from '../context/wording.js'
import type { Explanation, Step, SubscriberOutcome } from '../explain/answer.js'
import type { ExplainRequest } from '../explain/explain.js'
import { createFilterExplainer } from '../explain/misses.js'
import { VERDICTS, type Verdict } from '../explain/verdicts.js'
import { busEventAt, sequenceNumberOf } from '../readers/bus-events.js'
import { damageMember, withHashChecks } from '../readers/damage.js'
import { actorIn, ruleOnAws } from './calls.js'
import { envelopeOf, judge, receivedMsOf, type EventOnAws, type Judged } from './judge.js'
import { stepInWords, stepsOf, stepsWithoutEventOf } from './steps.js'
import { isDescription } from '../../../domain/aws-import/rule-history.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'
import { erasureNotes, shownErasure } from '../erasure/shown.js'

const eventOnAws = async (
  context: QueryContext,
  busId: string,
  id: string,
  busEvent?: BusEvent,
): Promise<EventOnAws> => ({
  captured:
    busEvent && !isErased(busEvent.payload) ? { busEvent, explainFilters: createFilterExplainer(busEvent) } : undefined,
  steps: await stepsOf(context, busId, id),
})

const byUrgency = (a: Verdict, b: Verdict): number => VERDICTS.indexOf(a) - VERDICTS.indexOf(b)

/** Returns a function that gives each event's verdicts for the targets of a rule, the most urgent first. */
export const verdictsOnAws = (context: QueryContext, rule: ResourceEntry) => {
  let history: Awaited<ReturnType<typeof ruleOnAws>> | undefined
  return async (busEvents: readonly BusEvent[]): Promise<Verdict[][]> => {
    history ??= await ruleOnAws(context, rule)
    const verdicts: Verdict[][] = []
    for (const busEvent of busEvents) {
      const event = await eventOnAws(context, busIdOf(rule), busEvent.entry.id, busEvent)
      verdicts.push(
        judge(rule.arn, history, event)
          .map(({ verdict }) => verdict)
          .sort(byUrgency),
      )
    }
    return verdicts
  }
}

const timelineOf = (arn: string, { steps, calls }: Judged, receivedMs: number): Step[] => {
  const lastMs = steps.reduce((last, { timeMs = 0 }) => Math.max(last, timeMs), receivedMs)
  return [
    ...calls.map(({ call }): Step => {
      const text = isDescription(call) ? 'A saved description was imported.' : `${call.operation} by ${actorIn(call)}.`
      return { time: iso(call.timeMs), type: 'changed', text, arn, changes: [] }
    }),
    { time: iso(receivedMs), type: 'published', text: 'Published on AWS.' } satisfies Step,
    ...steps.map((step): Step => {
      const { timeMs, evidence, name, invocationId, input, response } = step
      const text = stepInWords(step) + (timeMs === undefined ? ' Its time is not known.' : '')
      return { time: iso(timeMs ?? lastMs), type: 'observed', text, evidence, name, invocationId, input, response }
    }),
  ].sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
}

const OBSERVED: Readonly<Partial<Record<Verdict, string>>> = {
  'dead-lettered': 'was dead-lettered for',
  dropped: 'failed for',
  delivered: 'was delivered to',
  matched: 'matched',
  'filtered-out': 'did not match',
}

const COMPUTED: Readonly<Partial<Record<Verdict, string>>> = {
  matched: 'matches',
  'filtered-out': 'does not match',
  'not-subscribed': 'could not go through',
}

const NAMED_MAX = 3

const summaryOf = (id: string, bus: ResourceEntry, outcomes: readonly SubscriberOutcome[]): string => {
  const namesOf = (alike: readonly SubscriberOutcome[]): string => {
    const names = [...new Set(alike.map(({ name }) => name))]
    return names.length > NAMED_MAX ? plural(names.length, 'rule') : names.join(', ')
  }
  const clausesOf = (side: 'observed' | 'computed', words: typeof OBSERVED): string =>
    VERDICTS.flatMap((verdict) => {
      const alike = outcomes.filter((outcome) => outcome[side]?.verdict === verdict)
      return alike.length > 0 ? `${words[verdict]} ${namesOf(alike)}` : []
    }).join('; ')
  const [observed, computed] = [clausesOf('observed', OBSERVED), clausesOf('computed', COMPUTED)]
  const [unseen, disputed] = [outcomes.filter((each) => !each.observed), outcomes.filter((each) => each.disagrees)]
  return [
    `Event ${id} was sent to ${bus.name} on AWS${outcomes.length === 0 ? ', none of whose rules is known' : ''}.`,
    ...(observed ? [`Observed: it ${observed}.`] : []),
    ...(computed ? [`Computed: it ${computed}.`] : []),
    ...(unseen.length > 0 ? [`There is no evidence of what AWS did for ${namesOf(unseen)}.`] : []),
    ...(disputed.length > 0 ? [`What was observed and what was computed disagree for ${namesOf(disputed)}.`] : []),
  ].join(' ')
}

const notesOn = ({ captured, steps }: EventOnAws, otherBuses: readonly ResourceEntry[]): string[] => {
  const { evidence, isRebuilt } = captured?.busEvent.entry.seen ?? {}
  const replay = captured && envelopeOf(captured.busEvent)['replay-name']
  return [
    ...steps.filter(({ name }) => name === 'PutEvents' || name === 'EVENT_INGEST_FAILURE').map(stepInWords),
    ...(captured ? [] : ["No evidence gives the event's detail, so no pattern was tried on it."]),
    ...(evidence === 'logs-target'
      ? [
          'It was read from a log group, so the rule that has that group as a target delivered it. The lines do not name the group.',
        ]
      : []),
    ...(isRebuilt ? ["A log gave only its detail, so the envelope was made again and may differ from AWS's."] : []),
    ...(evidence === 'dead-letter' && steps.every((step) => step.evidence === 'dead-letter')
      ? ["It is dated by its envelope's time, which the publisher may have set."]
      : []),
    ...(typeof replay === 'string'
      ? [`It is from the replay ${replay}, which may have been for some rules only.`]
      : []),
    ...otherBuses.map(({ arn }) => `It was also seen on ${arn}. Give that as the bus to explain it there.`),
    'The bus may have rules that no evidence names.',
  ]
}

/** Returns `undefined` unless the event was seen on a classic bus on AWS. */
export const explainOnAws = async (
  unchecked: QueryContext,
  request: ExplainRequest,
): Promise<Result<Explanation> | undefined> => {
  const { context, found: damageFound } = withHashChecks(unchecked)
  const { projections } = context
  const { evidence, directory } = projections
  const given = request.event.trim()
  const id = [given, given.toLowerCase()].find(
    (each) => evidence.placesOf(each).length + evidence.stepsOf(each).length > 0,
  )
  const busIds = id === undefined ? [] : [...evidence.placesOf(id), ...evidence.stepsOf(id)].map(({ busId }) => busId)
  const buses = [...new Set(busIds)]
    .flatMap((each) => directory.byId(each) ?? [])
    .filter(({ kind }) => kind === 'classic-bus')
  if (id === undefined || buses.length === 0) return undefined

  const askedBus = request.bus === undefined ? E.right(undefined) : resolveBus(projections, request.bus)
  if (E.isLeft(askedBus)) return askedBus
  const { subscriber } = request
  const candidates = buses.filter((each) => each.id === (askedBus.right?.id ?? each.id))
  const ruleOn = ({ id: busId }: ResourceEntry) => resolveSubscriber(projections, subscriber!, busId)
  const bus = candidates.find((each) => subscriber === undefined || E.isRight(ruleOn(each)))
  if (!bus) {
    const other =
      subscriber === undefined || candidates.length === 0
        ? E.right(askedBus.right!)
        : resolveSubscriber(projections, subscriber)
    if (E.isLeft(other)) return other
    const where = buses.map(({ arn }) => arn).join(', ')
    return refuse(
      'ResourceNotFound',
      `There is no evidence of event ${id} for ${fullNameOf(other.right)}. It was seen on ${where}.`,
    )
  }

  const place = evidence.placesOf(id).find(({ busId }) => busId === bus.id)
  const busEvent = place && (await busEventAt(context, bus, place.sequence))
  const event = await eventOnAws(context, bus.id, id, busEvent)
  const receivedMs = receivedMsOf(event) ?? bus.createdMs
  const named = subscriber === undefined ? undefined : ruleOn(bus)
  const outcomes: SubscriberOutcome[] = []
  for (const rule of named && E.isRight(named) ? [named.right] : directory.rulesOf(bus.id)) {
    const hasNameless = (await stepsWithoutEventOf(context, rule, 1)).length > 0
    for (const judged of judge(rule.arn, await ruleOnAws(context, rule), event)) {
      const { steps, calls, ...outcome } = judged
      const mayBeIts = hasNameless && ['matched', 'no-evidence'].includes(outcome.verdict)
      outcomes.push({
        name: rule.name,
        kind: 'rule',
        ...outcome,
        reason: outcome.reason + (mayBeIts ? ' The rule has dead letters that name no event, which "show" lists.' : ''),
        arn: rule.arn,
        reference: referenceTo(projections, rule),
        imported: true,
        timeline: timelineOf(rule.arn, judged, receivedMs),
      })
    }
  }
  outcomes.sort((a, b) => byUrgency(a.verdict, b.verdict))
  const counts: Explanation['counts'] = {}
  for (const { verdict } of outcomes) counts[verdict] = (counts[verdict] ?? 0) + 1
  const erased = shownErasure(projections.erasures.ofId(bus.id, id))
  const { source, detailType } = event.steps.find((step) => step.source !== undefined) ?? {}
  return E.right({
    summary: summaryOf(id, bus, outcomes),
    ...damageMember(damageFound()),
    notes: [
      ...erasureNotes(erased),
      ...notesOn(
        event,
        buses.filter((each) => each !== bus),
      ),
    ],
    unverifiedCallers: [],
    event: {
      id,
      sequenceNumber: busEvent ? sequenceNumberOf(busEvent) : '',
      bus: bus.name,
      busKind: bus.kind,
      busArn: bus.arn,
      time: iso(receivedMs),
      imported: true,
      ...(busEvent
        ? { data: shown(busEvent.payload) }
        : { data: { text: JSON.stringify({ id, source, 'detail-type': detailType }) }, lacksDetail: true }),
      erased,
      systemMetadata: {},
      duplicates: [],
      moreDuplicates: false,
    },
    counts,
    subscribers: outcomes,
    bodies: [],
  })
}
