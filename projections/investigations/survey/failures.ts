// Deliveries that went wrong, grouped by subscriber and cause.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/api/shape.js'
import type { ErrorCode } from '../../../domain/delivery/attempt.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import type { BadEnd } from '../../bad-ends.js'
import type { Known } from '../../directory.js'
import type { Evidence, Question } from '../evidence.js'
import { explain } from '../explain/explain.js'
import { busIdOf, fullNameOf, referenceTo, resolve } from '../naming.js'
import { isInPeriod, periodOf, type Period } from '../period.js'
import { moment, resourceName } from '../request-members.js'
import { iso } from '../time.js'
import { redrivableFromMs } from '../undelivered/choosing.js'

const PAGE = 2000
const GROUPS_MAX = 50

const FailuresRequest = structure(
  {},
  {
    subscriber: resourceName,
    /** Bounds on when a delivery ended, as for a redrive. */
    since: moment,
    until: moment,
  },
)
type FailuresRequest = t.TypeOf<typeof FailuresRequest>

export interface FailureGroup {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly reference: string
  readonly busArn?: string
  /** Those that are `retrying` have not ended, so they need no redrive. */
  readonly verdict: BadEnd['end'] | 'retrying'
  readonly code?: ErrorCode
  readonly count: number
  /** Only the retries that are due first were counted. */
  readonly isPartial?: true
  /** When the first and the last ended. For retries, when they were published. */
  readonly firstAt: string
  readonly lastAt: string
  /** The last of them, and what `explain` says of it. */
  readonly example?: { readonly eventId: string; readonly reason: string }
}

export interface Failures {
  /** The largest first. */
  readonly groups: readonly FailureGroup[]
  readonly moreGroups: number
}

interface Group extends Pick<FailureGroup, 'verdict' | 'code' | 'isPartial'> {
  readonly known: Known
  count: number
  firstMs: number
  lastMs: number
  lastSequence: number
}

const groupsOf = async (evidence: Evidence, known: Known, period: Required<Period>): Promise<Group[]> => {
  const { projections, nowMs } = evidence
  const groups = new Map<string, Group>()
  const add = (cause: Pick<Group, 'verdict' | 'code' | 'isPartial'>, lastSequence: number, timeMs: number): void => {
    const key = `${cause.verdict} ${cause.code}`
    const group = groups.get(key) ?? { ...cause, known, count: 0, firstMs: timeMs, lastMs: timeMs, lastSequence }
    if (group.count++ === 0) groups.set(key, group)
    group.firstMs = Math.min(group.firstMs, timeMs)
    if (timeMs >= group.lastMs) [group.lastMs, group.lastSequence] = [timeMs, lastSequence]
  }

  const { open = 0, ends = {} } = projections.deliveries.progressIfAny(known.id) ?? {}
  if (open > 0 && period.untilMs === nowMs) {
    const retries = projections.deliveries.backlogOf(known.id).retriesDue(Number.MAX_SAFE_INTEGER - 1, PAGE)
    const isPartial = retries.length === PAGE || undefined
    for (const { retry, sequence, ingestedMs } of retries)
      add({ verdict: 'retrying', code: retry?.lastCode, isPartial }, sequence, ingestedMs)
  }

  const fromMs = redrivableFromMs(evidence, busIdOf(known))
  const belowSequence = projections.deliveryView.publishedBeforeSequence(busIdOf(known))
  const hasAny = ends['dead-lettered'] ?? ends.dropped ?? ends.expired ?? ends.skipped
  for (let from = 0; hasAny && from < belowSequence;) {
    const page = projections.badEnds.from(known.id, from, PAGE)
    for (const badEnd of page) {
      const { end, code, sequence, ingestedMs, endedMs } = badEnd
      if (ingestedMs >= fromMs(badEnd) && isInPeriod(period, endedMs)) add({ verdict: end, code }, sequence, endedMs)
    }
    from = (page.at(-1)?.sequence ?? belowSequence) + 1
    evidence.progress(Math.min(from, belowSequence), belowSequence)
    await evidence.pause()
  }
  return [...groups.values()]
}

const shownGroup = async (evidence: Evidence, group: Group): Promise<FailureGroup> => {
  const { known, firstMs, lastMs, lastSequence, ...cause } = group
  const explained = await explain.ask(evidence, { event: formatSequence(lastSequence), subscriber: known.arn })
  const { event, subscribers: [fate] = [] } = E.isRight(explained) ? explained.right : {}
  return {
    subscriber: fullNameOf(known),
    subscriberArn: known.arn,
    reference: referenceTo(evidence.projections, known),
    busArn: known.busArn,
    ...cause,
    firstAt: iso(firstMs),
    lastAt: iso(lastMs),
    example: event && fate && { eventId: event.id, reason: fate.reason },
  }
}

/** What a redrive would choose from, and what is still being retried. */
export const failures: Question<FailuresRequest, Failures> = {
  request: FailuresRequest,
  async ask(evidence, request) {
    const { projections, nowMs } = evidence
    const asked = periodOf(request, nowMs)
    if (E.isLeft(asked)) return asked
    const period = { sinceMs: asked.right.sinceMs ?? 0, untilMs: Math.min(asked.right.untilMs ?? nowMs, nowMs) }
    const named = request.subscriber && resolve(projections, request.subscriber, { kinds: ['subscriber'] })
    if (named && E.isLeft(named)) return named
    const ids = named ? [named.right.id] : projections.subscribers.all().map(({ id }) => id)

    const all: Group[] = []
    for (const id of ids) {
      const known = projections.directory.byId(id)
      if (known && !known.imported) all.push(...(await groupsOf(evidence, known, period)))
      await evidence.pause()
    }
    const groups: FailureGroup[] = []
    for (const group of all.sort((a, b) => b.count - a.count).slice(0, GROUPS_MAX))
      groups.push(await shownGroup(evidence, group))
    return E.right({ groups, moreGroups: all.length - groups.length })
  },
}
