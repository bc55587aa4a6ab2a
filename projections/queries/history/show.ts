import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import type { Shares } from '../../../domain/aggregates/bus/sharing.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import type { Tags } from '../../../domain/aws/tags.js'
import type { ResourceKind } from '../../resources/kinds.js'
import { unverifiedAmong } from '../context/callers.js'
import { withHashChecks, damageMember, type MaybeDamaged } from '../readers/damage.js'
import type { Query, QueryContext } from '../context/query.js'
import { isDeletedBy, permanentNameOf, referenceTo } from '../context/resolve-name.js'
import { moment, resourceKind, resourceName } from '../context/request-fields.js'
import { nameOf, type Name } from '../overview/names.js'
import type { Status } from '../overview/status.js'
import { iso, pastTimeOf } from '../context/time.js'
import type { Undelivered } from '../undelivered/summary.js'
import { subjectOf } from './entries.js'
import { findOwn, titleOf, notInImport } from './named.js'
import type { Obstacle } from './obstacles.js'
import { viewOf } from './describe.js'
import type { DeliveryStatus } from './delivery-status.js'
import { actorOf } from '../readers/versions.js'
import type { ShardCheckpoint } from '../../../domain/pipes/checkpoints.js'

export const ShowRequest = structure({ resource: resourceName }, { kind: resourceKind, at: moment })
export type ShowRequest = t.TypeOf<typeof ShowRequest>

/** What `show` answers. Only an existing local subscriber or target has the members of `Status`, and only for the present. */
export interface Shown
  extends MaybeDamaged, Partial<DeliveryStatus>, Partial<Pick<Status, 'health' | 'troubles' | 'notices'>> {
  readonly summary: string
  readonly kind: ResourceKind
  readonly name: string
  readonly arn: string
  readonly reference: string
  /** What a link that must last calls it: its ARN, or its id if the ARN can pass to another. */
  readonly permanentName: string
  /** The bus that it is on, and the rule that it is a target of. */
  readonly bus?: Name
  readonly rule?: Name
  readonly imported?: true
  readonly at: string
  /** It is set if the resource had been deleted by then. `resource` is then its last state. */
  readonly deletedAt?: string
  /** The resource as Describe returns it. */
  readonly resource: Readonly<Record<string, unknown>>
  readonly tags?: Tags
  /** A bus's `default` policy, and the permission of each account that it is shared with. */
  readonly policy?: string
  readonly shares?: Shares
  readonly lastChange: { readonly time: string; readonly operation: string; readonly by: string }
  /** Whatever keeps an existing destination or subscriber from delivering. */
  readonly obstacles?: readonly Obstacle[]
  /** The deliveries of each target that a rule then had, or had removed and was still sending to. */
  readonly targets?: readonly ShownTarget[]
  /** How far a pipe has acknowledged each shard of its stream, for the present only. */
  readonly checkpoints?: readonly ShardCheckpoint[]
  /** The backlog of a destination's subscribers now, if more deliveries are due than its rate allows in a second. */
  readonly waitingForRate?: number
  /** How many secrets a destination has, if its requests are signed. */
  readonly signing?: { readonly secrets: number }
  /** A subscriber's undelivered events, for the present only. */
  readonly undelivered?: Undelivered
  /** How long a bus keeps undelivered events past its retention and the room that they take, for the present only. */
  readonly keptUndelivered?: { readonly days: number; readonly bytes: number; readonly bytesMax: number }
  /** Those of the names in `lastChange` and `filterVersions` that no access key vouched for. */
  readonly unverifiedCallers: readonly string[]
  /** What the ledger cannot say, and what else a reader could be misled by. */
  readonly notes: readonly string[]
}

export interface ShownTarget extends Pick<
  Shown,
  'reference' | 'backlog' | 'counts' | 'undelivered' | 'health' | 'troubles' | 'obstacles' | 'notes'
> {
  readonly targetId: string
  readonly targetArn: string
  readonly removedAt?: string
}

const troubleInWords = (kind: ResourceKind, obstacles: readonly Obstacle[], isNow: boolean): string => {
  if (obstacles.length === 0) return ''
  if (obstacles.some(({ attemptsContinue }) => !attemptsContinue))
    return `, and ${isNow ? 'cannot' : 'could not'} deliver new ${kind === 'pipe' ? 'records' : 'events'}`
  const isOfConnection = obstacles.some(({ connectionArn }) => connectionArn)
  return `, and ${isNow ? 'keeps' : 'kept'} ${isOfConnection ? 'trying a deauthorized connection' : 'failing'}`
}

const nameById = ({ projections }: QueryContext, id: string | undefined): Name | undefined => {
  const resource = id === undefined ? undefined : projections.directory.byId(id)
  return resource && nameOf(projections, resource)
}

/** The `show` query describes a resource as it is, or as it was at some time. */
export const show: Query<ShowRequest, Shown> = {
  request: ShowRequest,
  async ask(unchecked, { at, ...naming }) {
    const { context, found: damageFound } = withHashChecks(unchecked)
    const atMs = pastTimeOf(at, context.nowMs)
    const named = findOwn(context.projections, naming, atMs)
    if (E.isLeft(named)) return named
    const { namesakes } = named.right
    const resource = namesakes.findLast(({ createdMs }) => createdMs <= atMs) ?? namesakes[0] ?? named.right.resource
    const title = titleOf(resource)
    const description = await viewOf(resource).describe(context, resource, atMs)
    if (!description)
      return resource.imported
        ? notInImport(resource, atMs)
        : refuse(
            'ResourceNotFound',
            `The ${title} did not exist at ${iso(atMs)}. It was created at ${iso(resource.createdMs)}.`,
          )

    const { last, described, condition, obstacles, notes = [], ...details } = description
    const lastChange = { time: iso(last.timeMs), operation: last.cause, by: actorOf(last) }
    const isGone = isDeletedBy(resource, atMs)
    const isNow = atMs === context.nowMs
    const trouble = resource.imported ? '' : troubleInWords(resource.kind, obstacles ?? [], isNow)
    const summary = isGone
      ? `The ${title} was ${resource.ownerId ? 'removed' : 'deleted'} at ${lastChange.time}. This is how it last stood.`
      : `${isNow ? `The ${title} is` : `At ${iso(atMs)} the ${title} was`} ${condition}${trouble}.`
    return E.right({
      summary,
      ...damageMember(damageFound()),
      ...subjectOf(resource),
      reference: referenceTo(context.projections, resource),
      permanentName: permanentNameOf(resource),
      bus: resource.busId === resource.id ? undefined : nameById(context, resource.busId),
      rule: nameById(context, resource.ownerId),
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
