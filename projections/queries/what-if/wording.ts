// The sentences of a what-if, which the command, the library and the console all show.
import { FILTER_CHANGES_MAX } from '../../../domain/aggregates/subscriber/filter-quota.js'
import { firstCalledArn, type Subscription } from '../../../domain/delivery/subscription.js'
import { getsList } from '../../../domain/targets/invocation.js'
import { capabilitiesOf } from '../../../domain/targets/target-types.js'
import { eventsInWords, withFullStop } from '../context/wording.js'
import type { Target } from './rendering.js'
import type { Counts } from './comparison.js'
import type { WhatIf } from './what-if.js'
import { termsOf } from '../context/terms.js'
import { untriedSettingsIn } from './pipe-proposal.js'

type Facts = Omit<WhatIf, 'summary' | 'harmless' | 'basis' | 'notes'>

export const inList = (parts: readonly string[]): string => new Intl.ListFormat('en-GB').format(parts)

type Effects = Counts & Pick<WhatIf, 'skipped' | 'retriesEnded' | 'outlastsAge' | 'kind' | 'operation' | 'creates'>

const itemOf = ({ kind }: Pick<WhatIf, 'kind'>): string => termsOf({ owner: { kind } }).item

const effectsOf = (counts: Effects): string[] => {
  const effects = [
    [counts.skipped, 'be skipped'],
    [counts.retriesEnded, 'run out of retries with no further attempt'],
    [counts.noLongerMatched, 'no longer match'],
    [
      counts.newlyMatched,
      counts.operation === 'PutTargets' ? 'go to a new target' : counts.creates ? 'match' : 'newly match',
    ],
    [counts.transformFailures - counts.alreadyFailing, 'fail before being sent'],
    [counts.payloadChanged, 'be sent differently'],
    [counts.noLongerFailing, 'no longer fail'],
  ] as const
  return effects
    .filter(([count]) => count !== 0)
    .map(
      ([count, effect]) =>
        `${count === null ? 'any backlog on AWS' : eventsInWords(count, itemOf(counts))} would ${effect}`,
    )
    .concat(
      counts.outlastsAge ? ['some events that wait for the rate limit would pass the age limit and end unsent'] : [],
    )
}

export const treatsAnyDifferently = (counts: Effects): boolean => effectsOf(counts).length > 0

const outcomeOf = (facts: Facts): string => {
  const effects = effectsOf(facts)
  if (effects.length > 0) return inList(effects)
  const item = itemOf(facts)
  if (facts.window?.events === 0) return `nothing can be said about ${item}s, as the window holds none`
  if (facts.creates) return 'no event in the window would match'
  if (
    facts.notJudged.some((each) => each === 'enriched' || each === 'settings') &&
    !facts.notJudged.includes('rendering')
  )
    return 'no difference was found in what could be tried'
  return facts.notJudged.includes('rendering')
    ? `nothing can be said about what is sent, as no ${item} in the window matches`
    : `no ${item} ${facts.notJudged.includes('backlog') ? 'in the window ' : ''}would be treated differently`
}

export const summaryOf = (facts: Facts): string => {
  const { subscriber, refusal, window, changes, alreadyFailing, deletedAt, creates } = facts
  const update = facts.kind === 'subscriber' ? 'update' : facts.operation
  if (deletedAt) return `This ${update} of ${subscriber} would be refused: it was deleted at ${deletedAt}.`
  if (refusal) {
    const later = window ? ` Once it is allowed, ${outcomeOf(facts)}.` : ''
    return `This ${update} of ${subscriber} would be refused: ${withFullStop(refusal.message)}${later}`
  }
  const resets = changes.filter(({ silentReset }) => silentReset).map(({ path }) => path)
  return [
    changes.length === 0 && !facts.notJudged.includes('baseline')
      ? `This ${update} would change nothing about ${subscriber}.`
      : `With this ${update} of ${creates ? 'the new rule ' : ''}${subscriber}, ${outcomeOf(facts)}.`,
    ...(facts.notJudged.includes('backlog')
      ? ['It also applies to waiting events from before the window, which were not tried.']
      : []),
    ...(facts.notJudged.includes('schedule') ? ['It changes when the rule fires, which past events cannot show.'] : []),
    ...(facts.notJudged.includes('baseline')
      ? ['The evidence does not give all that it would replace, so it may change more, or less.']
      : []),
    ...(facts.notJudged.includes('enriched')
      ? ['What the target would get was not judged, because no enrichment is called.']
      : []),
    ...(facts.notJudged.includes('settings')
      ? [`Past records cannot show the effect of ${inList(untriedSettingsIn(changes))}.`]
      : []),
    ...(facts.notJudged.includes('capture')
      ? ['It may also apply to events that the imported evidence does not give, which were not tried.']
      : []),
    ...(alreadyFailing > 0
      ? [`${eventsInWords(alreadyFailing, itemOf(facts))} would still fail before being sent.`]
      : []),
    ...(resets.length > 0 ? [`It would silently reset ${inList(resets)}.`] : []),
  ].join(' ')
}

export const filterNotes = (
  { makesFilterVersion, filterVersion, filterChanges }: Partial<Facts>,
  isReworded: boolean,
): string[] => {
  if (isReworded) return ['The filters are the same, written differently, so they make no version and spend no quota.']
  if (!makesFilterVersion) return ['It makes no filter version and spends no quota.']
  const spends = `spends one of the ${FILTER_CHANGES_MAX} filter changes allowed in 24 hours`
  return filterChanges
    ? [`It makes filter version ${filterVersion} and ${spends}. Used so far: ${filterChanges.used}.`]
    : [`It makes a filter version and ${spends}. How many are left on AWS was not seen.`]
}

export const reformattingNotes = ({ reformatted, kind }: Pick<WhatIf, 'reformatted' | 'kind'>): string[] =>
  reformatted > 0
    ? [
        `${eventsInWords(reformatted, itemOf({ kind }))} would be sent as the same JSON in other bytes, such as another key order.`,
      ]
    : []

export const batchNotes = (before: Subscription, after: Subscription): string[] => {
  if (getsList(before) === getsList(after)) return []
  const [list, bare] = ['a JSON array of payloads', 'one bare payload']
  return [
    `The target would receive ${getsList(after) ? `${list} in place of ${bare}` : `${bare} in place of ${list}`}.`,
  ]
}

export const targetNotes = (
  subscription: Subscription,
  { route, endpoint }: Target,
  knowsRoutes: boolean,
): string[] => [
  ...(!knowsRoutes ? ['Only a running server knows its routes, so the target was taken to have none.'] : []),
  ...(capabilitiesOf(firstCalledArn(subscription)).type === 'api-destination' && !route && !endpoint
    ? ['The API destination or its connection does not exist here, so only payloads and parameters were compared.']
    : []),
]
