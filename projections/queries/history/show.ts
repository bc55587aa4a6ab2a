import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import type { Shares } from '../../../domain/aggregates/bus/sharing.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import type { Tags } from '../../../domain/aws/tags.js'
import type { Kind } from '../../resources/kinds.js'
import { unverifiedAmong } from '../context/callers.js'
import { checking, marked, type MaybeDamaged } from '../readers/damage.js'
import type { Query } from '../context/query.js'
import { isDeletedBy, referenceTo } from '../context/resolve-name.js'
import { moment, ResourceKind, resourceName } from '../context/request-fields.js'
import type { Status } from '../overview/status.js'
import { iso, pastTimeOf } from '../context/time.js'
import type { Undelivered } from '../undelivered/summary.js'
import { subjectOf } from './entries.js'
import { findOwn, titleOf, unseen } from './named.js'
import type { Obstacle } from './blockers.js'
import { viewOf } from './describe.js'
import type { DeliveryStatus } from './delivery-status.js'
import { actorOf } from '../readers/versions.js'

export const ShowRequest = structure({ resource: resourceName }, { kind: ResourceKind, at: moment })
export type ShowRequest = t.TypeOf<typeof ShowRequest>

/** Only a subscriber of ours that exists has the members of `Status`, and only when the question is about now. */
export interface Shown
  extends MaybeDamaged, Partial<DeliveryStatus>, Partial<Pick<Status, 'health' | 'troubles' | 'notices'>> {
  readonly summary: string
  readonly kind: Kind
  readonly name: string
  readonly arn: string
  readonly reference: string
  readonly imported?: true
  readonly at: string
  /** If it was gone by then. `resource` is then as it last was. */
  readonly deletedAt?: string
  /** As Describe returns it. */
  readonly resource: Readonly<Record<string, unknown>>
  readonly tags?: Tags
  /** Of a bus: its `default` policy, and the permission of each account that it is shared with. */
  readonly policy?: string
  readonly shares?: Shares
  readonly lastChange: { readonly time: string; readonly operation: string; readonly by: string }
  /** Of a destination or a subscriber that exists: whatever keeps it from delivering. */
  readonly obstacles?: readonly Obstacle[]
  /** Of a destination now, if more deliveries are due than its rate allows in a second: their subscribers' backlog. */
  readonly waitingForRate?: number
  /** Of a destination whose requests are signed: how many secrets it has. */
  readonly signing?: { readonly secrets: number }
  /** Of a subscriber now. */
  readonly undelivered?: Undelivered
  /** Of a bus now: how long its undelivered events outlive its period, and the room that they take. */
  readonly keptUndelivered?: { readonly days: number; readonly bytes: number; readonly bytesMax: number }
  /** Those of the names in `lastChange` and `filterVersions` that no access key vouched for. */
  readonly unverifiedCallers: readonly string[]
  /** What the ledger cannot say, and what else a reader could be misled by. */
  readonly notes: readonly string[]
}

const troubleInWords = (obstacles: readonly Obstacle[], isNow: boolean): string => {
  if (obstacles.length === 0) return ''
  return obstacles.every(({ attemptsContinue }) => attemptsContinue)
    ? `, and ${isNow ? 'keeps' : 'kept'} trying a deauthorized connection`
    : `, and ${isNow ? 'cannot' : 'could not'} deliver new events`
}

/** A resource as it is, or as it was at some time. */
export const show: Query<ShowRequest, Shown> = {
  request: ShowRequest,
  async ask(unchecked, { at, ...naming }) {
    const { context, found: damageFound } = checking(unchecked)
    const atMs = pastTimeOf(at, context.nowMs)
    const named = findOwn(context.projections, naming, atMs)
    if (E.isLeft(named)) return named
    const { holders } = named.right
    const resource = holders.findLast(({ createdMs }) => createdMs <= atMs) ?? holders[0] ?? named.right.resource
    const title = titleOf(resource)
    const resourceDescription = await viewOf(resource).describe(context, resource, atMs)
    if (!resourceDescription)
      return resource.imported
        ? unseen(resource, atMs)
        : refuse(
            'ResourceNotFound',
            `The ${title} did not exist at ${iso(atMs)}. It was created at ${iso(resource.createdMs)}.`,
          )

    const { last, described, condition, obstacles, notes = [], ...details } = resourceDescription
    const lastChange = { time: iso(last.timeMs), operation: last.cause, by: actorOf(last) }
    const isGone = isDeletedBy(resource, atMs)
    const isNow = atMs === context.nowMs
    const trouble = resource.imported ? '' : troubleInWords(obstacles ?? [], isNow)
    const summary = isGone
      ? `The ${title} was deleted at ${lastChange.time}. This is how it last stood.`
      : `${isNow ? `The ${title} is` : `At ${iso(atMs)} the ${title} was`} ${condition}${trouble}.`
    return E.right({
      summary,
      ...marked(damageFound()),
      ...subjectOf(resource),
      reference: referenceTo(context.projections, resource),
      at: iso(atMs),
      ...(isGone ? { deletedAt: lastChange.time } : { obstacles }),
      resource: JSON.parse(JSON.stringify(described)) as Shown['resource'],
      ...details,
      lastChange,
      unverifiedCallers: unverifiedAmong([last, ...(details.filterVersions ?? [])].map(({ caller }) => caller)),
      notes,
    })
  },
}
