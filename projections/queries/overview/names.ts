// The `names` query lists resources briefly. Unlike `resources`, it includes those that were deleted or imported.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { KINDS, kindsWith } from '../../resources/kinds.js'
import type { Projections } from '../../projections.js'
import type { Search } from '../context/query.js'
import { subjectOf } from '../history/entries.js'
import { referenceTo, resolveBus, isLive, permanentNameOf } from '../context/resolve-name.js'
import { count, resourceKind, resourceName, several, yesOrNo } from '../context/request-fields.js'
import { isoIfAny } from '../context/time.js'

const NamesRequest = structure(
  {},
  {
    kinds: several(resourceKind, KINDS.length),
    /** Lists only the subscribers of this bus, or its rules and their targets. */
    bus: resourceName,
    /** Leaves out what `overview` has. */
    besidesOverview: yesOrNo,
    limit: count(10_000),
  },
)
type NamesRequest = t.TypeOf<typeof NamesRequest>

export type Name = ReturnType<typeof subjectOf> & {
  readonly reference: string
  /** What a link that must last calls it. */
  readonly permanentName: string
  readonly deletedAt?: string
}

export const nameOf = (projections: Projections, resource: ResourceEntry): Name => ({
  ...subjectOf(resource),
  reference: referenceTo(projections, resource),
  permanentName: permanentNameOf(resource),
  deletedAt: isoIfAny(resource.deletedMs),
})

const IN_OVERVIEW = [...kindsWith('events', 'deliveries', 'targets'), 'replay']

const isInOverview = (resource: ResourceEntry): boolean => IN_OVERVIEW.includes(resource.kind) && isLive(resource)

/** Lists existing resources before deleted ones, and otherwise the oldest first. */
export const names: Search<NamesRequest, Name> = {
  request: NamesRequest,
  ask({ projections }, { kinds = KINDS, bus, besidesOverview, limit = 1000 }) {
    const { directory } = projections
    const candidates =
      bus === undefined
        ? E.right(directory.all())
        : E.map(({ id }: ResourceEntry) => [...directory.rulesOf(id), ...directory.subscribersOf(id)])(
            resolveBus(projections, bus),
          )
    const shown = (all: ResourceEntry[]): Name[] =>
      all
        .filter((resource) => kinds.includes(resource.kind) && !(besidesOverview && isInOverview(resource)))
        .sort((a, b) => Number(a.deletedMs !== undefined) - Number(b.deletedMs !== undefined))
        .slice(0, limit)
        .map((resource) => nameOf(projections, resource))
    return Promise.resolve(E.map(shown)(candidates))
  },
}
