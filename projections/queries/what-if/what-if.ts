// The `what-if` query tries an update of a subscriber, a rule or a pipe on retained events. It writes nothing and
// sends nothing. It uses the decider (in proposal.ts), the matcher and the renderer (in comparison.ts) that the bus
// runs.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { anyStructure, structure } from '../../../domain/aws/shape.js'
import type { Refusal, Result } from '../../../domain/event-sourcing/refusal.js'
import { withHashChecks, damageMember, type MaybeDamaged } from '../readers/damage.js'
import type { QueryContext, Query } from '../context/query.js'
import type { FieldChange } from '../history/changes.js'
import { resolveSubscriber, resolve } from '../context/resolve-name.js'
import { periodOf, type Period } from '../context/period.js'
import { count, moment, resourceName } from '../context/request-fields.js'
import { agedOutNotes, boundsOf, windowInWords, type Window } from '../search/window.js'
import { EXAMPLES_MAX, EXAMPLES_USUAL } from './examples.js'
import { proposeUpdate, type Proposal } from './proposal.js'
import {
  rendersAlike,
  runComparison,
  type Counts,
  type Examples,
  type ComparisonResult,
  type Pair,
} from './comparison.js'
import { reformattingNotes, summaryOf, targetNotes, treatsAnyDifferently } from './wording.js'
import type { SubscriptionIdentity } from '../readers/subscriptions.js'
import { proposeRule } from './rule-proposal.js'
import { sentences } from '../context/wording.js'
import { captureNotes, capturingRules, whyIncomplete, whyUncaptured } from '../on-aws/capture.js'
import { proposePipe } from './pipe-proposal.js'

export const WhatIfRequest = structure(
  // If the API would refuse the update, the answer says so.
  { subscriber: resourceName, update: anyStructure },
  {
    /** Bounds on the time of ingestion. */
    since: moment,
    until: moment,
    /** How many examples of each kind to show. */
    examples: count(EXAMPLES_MAX),
  },
)
export type WhatIfRequest = t.TypeOf<typeof WhatIfRequest>

/** For a rule, each count is of the events that have that outcome for any of its targets. */
export interface WhatIf extends Counts, MaybeDamaged {
  readonly kind: SubscriptionIdentity['kind']
  readonly operation: 'UpdateSubscriber' | 'PutRule' | 'PutTargets' | 'UpdatePipe'
  /** These two are the subscriber's, the rule's or the pipe's. */
  readonly subscriber: string
  readonly subscriberArn: string
  /** Given to `update` as `ifMatch`, it applies the request only if the resource is still as it was here. */
  readonly etag?: string
  /** The rule does not exist, and the request would create it. */
  readonly creates?: true
  /** The counts for each target of a rule. */
  readonly targets?: readonly (Counts & { readonly targetId: string })[]
  readonly imported?: true
  readonly deletedAt?: string
  readonly summary: string
  /**
   * Nothing is refused, silently reset, damaged or not judged, and no event is treated differently or may be unseen.
   */
  readonly harmless: boolean
  /**
   * What the update changes and no event in the window could try. `rendering` is all that decides what is sent, and
   * `backlog` is what is sent for waiting events from before the window. No event can try a `schedule`. `baseline`
   * means that no evidence gives all that the request would replace on AWS, and `capture` that the imported
   * events are known to be only some of those that the rule may match.
   * For a pipe, `enriched` is what the target gets after an enrichment, and `settings` are such as batching and retries.
   */
  readonly notJudged: readonly (
    'enriched' | 'settings' | 'filters' | 'rendering' | 'backlog' | 'schedule' | 'baseline' | 'capture'
  )[]
  readonly refusal?: Refusal
  /** The waiting events that a resume at LATEST would skip, whatever the window. Null if that backlog is on AWS. */
  readonly skipped: number | null
  /** The events being retried that the updated retry policy would end with no further attempt, whatever the window. */
  readonly retriesEnded: number
  /** At the destination's rate limit, some waiting events would pass the updated age limit and end unsent. */
  readonly outlastsAge: boolean
  /** @deprecated It is empty, since a request with an unknown member is refused. */
  readonly ignored: readonly string[]
  readonly changes: readonly FieldChange[]
  /** Whether the update makes a filter version, which spends one of the day's filter changes. */
  readonly makesFilterVersion: boolean
  /** The version afterwards, and the quota as it stands. Neither is known of an imported subscriber. */
  readonly filterVersion?: number
  readonly filterChanges?: { readonly used: number; readonly nextFreeAt: string | null }
  /** This and `basis` are absent if a refusal left nothing to try. */
  readonly window?: Window
  /** What was compared with what, in a sentence. */
  readonly basis?: string
  readonly examples: Examples
  readonly notes: readonly string[]
}

const PARTLY_UNSEEN = 'That covers only the events you can see: the new filters may match others on this bus.'

/** The request's members tell a rule from a subscriber of the same name, and mean a rule that does not exist yet. */
export const propose = async (context: QueryContext, { subscriber: given, update }: WhatIfRequest, period: Period) => {
  const has = (...members: string[]) => members.some((member) => member in update)
  const found = resolveSubscriber(context.projections, given)
  const subscriber = resolve(context.projections, given, { kinds: ['subscriber'] })
  // A pipe and a rule may share a name. Of the requests that have a RoleArn, only an UpdatePipe has none of these.
  const isUpdatePipe = has('RoleArn') && !has('EventPattern', 'ScheduleExpression')
  const pipe = E.isLeft(found) && isUpdatePipe ? resolve(context.projections, given, { kinds: ['pipe'] }) : found
  if (E.isRight(pipe) && pipe.right.kind === 'pipe' && !has('EventPattern', 'ScheduleExpression', 'Targets'))
    return proposePipe(context, pipe.right, update, period)
  const isOnlySubscriber = E.isRight(found) && found.right.kind === 'subscriber'
  if (has('EventPattern', 'ScheduleExpression', 'Targets') && (!isOnlySubscriber || has('Name', 'Rule')))
    return proposeRule(context, given, update, period)
  if (E.isRight(found) && !isOnlySubscriber) return proposeRule(context, given, update, period)
  return E.isRight(subscriber)
    ? proposeUpdate(context, subscriber.right, update, period)
    : E.isLeft(found)
      ? found
      : subscriber
}

export const asMeant = (changes: readonly FieldChange[]): FieldChange[] =>
  changes.map(({ silentReset, ...change }) => change)

const notJudgedIn = ({ pairs, changesMatching, facts }: Proposal, { events, byPair }: ComparisonResult) => {
  const isUntried = ({ before, after }: Pair, at: number) =>
    after?.target && !rendersAlike(before?.subscription, after.subscription) && byPair[at]!.counts.matchedAfter === 0
  return [
    ...(changesMatching && events === 0 ? (['filters'] as const) : []),
    ...(pairs.some(isUntried) ? (['rendering'] as const) : []),
    ...facts.notJudged,
  ]
}

const exceedsCapture = async (context: QueryContext, proposal: Proposal, { evidence }: ComparisonResult) => {
  const { bus, pairs, changesMatching } = proposal
  const sides = pairs
    .filter(
      ({ before, after }) => changesMatching || (after && !rendersAlike(before?.subscription, after.subscription)),
    )
    .flatMap(({ before, after }) => [before, after].flatMap((side) => side?.subscription ?? []))
  if (sides.length === 0) return false
  const capturing = await capturingRules(context, bus)
  const isUncaptured = sides.some(({ filters }) => whyUncaptured(filters, capturing, evidence))
  return isUncaptured || whyIncomplete(context, bus, evidence).length > 0
}

const targetsIn = ({ pairs }: Proposal, { byPair }: ComparisonResult): WhatIf['targets'] =>
  pairs.flatMap(({ before, after = before }, at) => {
    const targetId = after?.subscription.owner.targetId
    return targetId ? { targetId, ...byPair[at]!.counts } : []
  })

/** With `resetsAreMeant`, the request was made from single fields, so whatever it removes was asked for. */
export const answerWhatIf = async (
  unchecked: QueryContext,
  request: WhatIfRequest,
  resetsAreMeant = false,
): Promise<Result<WhatIf>> => {
  const { context, found: damageFound } = withHashChecks(unchecked)
  const asked = periodOf(request, context.nowMs)
  const proposed = E.isLeft(asked) ? asked : await propose(context, request, asked.right)
  if (E.isLeft(proposed)) return proposed
  const proposal = proposed.right
  const { bus, period, pairs, changesMatching, caveat } = proposal
  const bounds = await boundsOf(context, bus, period)
  const compared = await runComparison(context, { ...proposal, examplesMax: request.examples ?? EXAMPLES_USUAL })
  if (E.isLeft(compared)) return compared

  const { counts, examples } = compared.right.all
  const damage = damageFound()
  const notJudged = notJudgedIn(proposal, compared.right)
  if (await exceedsCapture(context, proposal, compared.right)) notJudged.push('capture')
  // On another account's bus, the events that other filters would add were not seen.
  const isPartlyUnseen = changesMatching && bounds.matchedOnly
  const facts = {
    skipped: 0,
    retriesEnded: 0,
    outlastsAge: false,
    makesFilterVersion: false,
    ignored: [],
    ...proposal.facts,
    changes: resetsAreMeant ? asMeant(proposal.facts.changes) : proposal.facts.changes,
    notJudged,
    ...counts,
    targets: proposal.facts.kind === 'rule' ? targetsIn(proposal, compared.right) : undefined,
    ...damageMember(damage),
    window: pairs.length > 0 ? { ...bounds, events: compared.right.events } : undefined,
    examples,
  }
  const surprises = facts.refusal !== undefined || facts.changes.some(({ silentReset }) => silentReset)
  const isJudged = notJudged.length === 0 && !isPartlyUnseen && damage.length === 0
  const harmless = !surprises && isJudged && !treatsAnyDifferently(facts)
  if (!facts.window) return E.right({ summary: summaryOf(facts), harmless, ...facts, notes: [] })

  const baseline = facts.imported ? 'the configuration that was imported from AWS' : 'its current configuration'
  const knowsRoutes = facts.imported === true || context.deliverySettings !== undefined
  return E.right({
    summary: sentences(summaryOf(facts), caveat, isPartlyUnseen && PARTLY_UNSEEN),
    harmless,
    ...facts,
    basis: `${facts.creates ? 'Tried' : `Compared with ${baseline},`} over ${windowInWords(bus, facts.window)}.`,
    notes: [
      ...proposal.notes,
      ...reformattingNotes(facts),
      ...new Set(
        pairs.flatMap(({ after }) => (after?.target ? targetNotes(after.subscription, after.target, knowsRoutes) : [])),
      ),
      ...agedOutNotes(bounds),
      ...(await captureNotes(context, bus)),
    ],
  })
}

export const whatIf: Query<WhatIfRequest, WhatIf> = { request: WhatIfRequest, ask: answerWhatIf }
