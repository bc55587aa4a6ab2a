// The `what-if` query tries an UpdateSubscriber request on retained events. It writes nothing and sends nothing. It
// uses the decider (in proposal.ts), the matcher and the renderer (in comparison.ts) that the bus itself runs.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { anyStructure, structure, wrapping } from '../../../domain/aws/shape.js'
import { refuse, type Refusal } from '../../../domain/event-sourcing/refusal.js'
import { UpdateSubscriberRequest } from '../../../domain/aggregates/subscriber/requests.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { withHashChecks, damageMember, type MaybeDamaged } from '../readers/damage.js'
import type { QueryContext, Query } from '../context/query.js'
import { type FieldChange, changesBetween } from '../history/changes.js'
import { busIdOf, fullNameOf, resolveSubscriber } from '../context/resolve-name.js'
import { periodOf, type Period } from '../context/period.js'
import { count, moment, resourceName } from '../context/request-fields.js'
import { agedOutNotes, boundsOf, windowInWords, type Window } from '../search/window.js'
import { versionsUntil } from '../readers/versions.js'
import { isoIfAny } from '../context/time.js'
import { EXAMPLES_MAX, EXAMPLES_USUAL } from './examples.js'
import { propose, type ProposedUpdate } from './proposal.js'
import { newlyOutlastsAge, retriesEndedBy } from './retries.js'
import { endpointOf } from './rendering.js'
import { noFindings, rendersAlike, runComparison, type Counts, type Examples } from './comparison.js'
import { batchNotes, filterNotes, reformattingNotes, summaryOf, targetNotes, treatsAnyDifferently } from './wording.js'
import { filterQuotaOf } from '../history/delivery-status.js'
import { subscriberFields } from '../history/fields.js'
import { subscriberVersions } from '../readers/subscriptions.js'
import { subscriptionOf } from '../../../domain/aggregates/subscriber/subscriptions.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'

export const WhatIfRequest = structure(
  // Only the update's member names are checked here. If the API would refuse the update, the answer says so.
  { subscriber: resourceName, update: wrapping(UpdateSubscriberRequest, anyStructure.validate) },
  {
    /** Bounds on the time of ingestion. */
    since: moment,
    until: moment,
    /** How many examples of each kind to show. */
    examples: count(EXAMPLES_MAX),
  },
)
export type WhatIfRequest = t.TypeOf<typeof WhatIfRequest>

export interface WhatIf extends Counts, MaybeDamaged {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly imported?: true
  readonly deletedAt?: string
  readonly summary: string
  /** Nothing is refused, silently reset, damaged or not judged, and no event is treated differently or may be unseen. */
  readonly harmless: boolean
  /**
   * What the update changes and no event in the window could try. `rendering` is all that decides what is sent, and
   * `backlog` is what is sent for waiting events from before the window.
   */
  readonly notJudged: readonly ('filters' | 'rendering' | 'backlog')[]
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

/**
 * Narrows the period for a replay with an end, which never sees other events. For any other subscriber, all past events
 * are a sample of what may come.
 */
const replayPeriodOf = ({ replay }: Subscription, { sinceMs = 0, untilMs = Infinity }: Period): Period | undefined =>
  replay?.endMs === undefined
    ? undefined
    : { sinceMs: Math.max(sinceMs, replay.startMs ?? 0) || undefined, untilMs: Math.min(untilMs, replay.endMs) }

const resumesAtLatest = ({ events }: ProposedUpdate): boolean =>
  events.some((event) => event.type === 'SubscriberResumed' && event.position === 'LATEST')

const backlogOf = ({ projections }: QueryContext, { id, imported }: ResourceEntry): number | null =>
  imported ? null : (projections.deliveries.progressIfAny(id)?.open ?? 0)

const hasBacklogBefore = (context: QueryContext, resource: ResourceEntry, { sinceMs = 0 }: Period): boolean => {
  const [oldest] = backlogOf(context, resource) ? context.projections.deliveries.backlogOf(resource.id).oldest(1) : []
  return oldest !== undefined && oldest.ingestedMs < sinceMs
}

const PARTLY_UNSEEN = 'That covers only the events you can see: the new filters may match others on this bus.'

export const whatIf: Query<WhatIfRequest, WhatIf> = {
  request: WhatIfRequest,
  async ask(unchecked, request) {
    const { context, found: damageFound } = withHashChecks(unchecked)
    const { projections, nowMs } = context
    const asked = periodOf(request, nowMs)
    if (E.isLeft(asked)) return asked
    const found = resolveSubscriber(projections, request.subscriber)
    if (E.isLeft(found)) return found
    const resource = found.right
    const { arn, imported } = resource
    if ((request.update.SubscriberArn ?? arn) !== arn)
      return refuse(
        'InvalidInput',
        `The request is for another subscriber. Leave out its SubscriberArn, or give ${arn}.`,
      )
    const bus = projections.directory.byId(busIdOf(resource))
    if (!bus) return refuse('ResourceNotFound', `No events of ${resource.busArn} have been imported.`)

    const { state: subscriber, subscription: before } = (await versionsUntil(subscriberVersions(context, resource))).at(
      -1,
    )!
    const proposal = propose(context, resource, subscriber, request.update)
    const { refusal, events } = proposal
    const after = proposal.after && subscriptionOf(proposal.after)
    const period = replayPeriodOf(before, asked.right) ?? asked.right
    // The ledger does not record routes, and they do not apply to a subscriber on AWS.
    const route = imported
      ? undefined
      : context.deliverySettings?.routeKindOf({ subscriberArn: arn, targetArn: before.targetArn })
    const target = { route, endpoint: endpointOf(context, before) }
    const comparison = {
      bus,
      period,
      before,
      target,
      examplesMax: request.examples ?? EXAMPLES_USUAL,
      replaysBeforeMs: before.replay ? subscriber.createdMs : 0,
    }
    const bounds = await boundsOf(context, bus, period)
    const findings = after ? await runComparison(context, { ...comparison, after }) : E.right(noFindings())
    if (E.isLeft(findings)) return findings

    const { counts, examples } = findings.right
    const changes = changesBetween(subscriberFields(subscriber), subscriberFields(proposal.after ?? subscriber), events)
    const surprises = changes.some(({ silentReset }) => silentReset)
    const skipped = resumesAtLatest(proposal) ? backlogOf(context, resource) : 0
    const keepsBacklog = after !== undefined && !imported && !skipped
    const retriesEnded = keepsBacklog ? await retriesEndedBy(context, before, after) : 0
    const outlastsAge = keepsBacklog && newlyOutlastsAge(context, before, after)
    const damage = damageFound()
    const makesFilterVersion = after !== undefined && after.filterVersion > before.filterVersion
    // On another account's bus, the events that other filters would add were not seen.
    const isPartlyUnseen = makesFilterVersion && bounds.matchedOnly
    // A new filter version leaves waiting events with the transformer that they have.
    const rendersBacklogAnew = keepsBacklog && !makesFilterVersion && !rendersAlike(before, after)
    const notJudged = [
      ...(makesFilterVersion && findings.right.events === 0 ? (['filters'] as const) : []),
      ...(after && !rendersAlike(before, after) && counts.matchedAfter === 0 ? (['rendering'] as const) : []),
      ...(rendersBacklogAnew && hasBacklogBefore(context, resource, period) ? (['backlog'] as const) : []),
    ]
    const isJudged = notJudged.length === 0 && !isPartlyUnseen && damage.length === 0
    const facts = {
      subscriber: fullNameOf(resource),
      subscriberArn: arn,
      imported,
      deletedAt: isoIfAny(resource.deletedMs),
      harmless:
        !refusal && !surprises && isJudged && !treatsAnyDifferently({ ...counts, skipped, retriesEnded, outlastsAge }),
      notJudged,
      refusal,
      ...counts,
      skipped,
      retriesEnded,
      outlastsAge,
      ...damageMember(damage),
      ignored: [],
      changes,
      makesFilterVersion,
      ...(!imported && {
        filterVersion: (after ?? before).filterVersion,
        filterChanges: filterQuotaOf(context, subscriber),
      }),
      window: after && { ...bounds, events: findings.right.events },
      examples,
    }
    if (!facts.window) return E.right({ summary: summaryOf(facts), ...facts, notes: [] })

    const baseline = imported ? 'the configuration that was imported from AWS' : 'its current configuration'
    const isReworded = events.some(({ type }) => type === 'SubscriberFiltersReworded')
    return E.right({
      summary: summaryOf(facts) + (isPartlyUnseen ? ` ${PARTLY_UNSEEN}` : ''),
      ...facts,
      basis: `Compared with ${baseline}, over ${windowInWords(bus, facts.window)}.`,
      notes: [
        ...filterNotes(facts, isReworded),
        ...(resumesAtLatest(proposal) ? ['Resuming at LATEST skips whatever is waiting when it takes effect.'] : []),
        ...reformattingNotes(counts),
        ...(after ? batchNotes(before, after) : []),
        ...targetNotes(before, target, imported === true || context.deliverySettings !== undefined),
        ...agedOutNotes(bounds),
      ],
    })
  },
}
