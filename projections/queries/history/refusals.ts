// Reads refused calls. Each is recorded with what its request named: an ARN, or a name whose kind the operation gives.
import { isIn } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { CallRefused } from '../../../domain/server/events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { KINDS, RESOURCE_KINDS, type ResourceKind } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { existsAt, fullNameOf, resourceByArn, nameIn } from '../context/resolve-name.js'
import type { Period } from '../context/period.js'
import { readStream, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { refusalEntry, subjectOf, type HistoryEntry, type Subject } from './entries.js'
import { isInAccountRegion, type Naming } from './named.js'

const kindIn = ({ cause }: RecordedEvent<unknown>): ResourceKind | undefined =>
  KINDS.find((kind) => RESOURCE_KINDS[kind].operations.test(cause))

const subjectIn = ({ projections }: QueryContext, recorded: RecordedEvent<CallRefused>): Subject => {
  const { resource: given } = recorded.event
  if (!given?.startsWith('arn:')) return { kind: kindIn(recorded), name: given }
  const resource = resourceByArn(projections, given)
  return resource ? subjectOf(resource) : { kind: kindIn(recorded), arn: given }
}

/** Selects refusals: among those that gave one of `resources` as a name or an ARN, the ones that `includes` accepts. */
export interface RefusalFilter {
  readonly resources: readonly string[]
  includes(recorded: RecordedEvent<CallRefused>): boolean
}

/** Selects those resources' refusals. A name also covers times when nothing had it, as for a failed create. */
export const refusalFilterOf = (namesakes: readonly ResourceEntry[], isByName: boolean): RefusalFilter => ({
  resources: namesakes.flatMap(({ name, arn }) => [name, arn]),
  includes(recorded) {
    const { event, caller, timeMs } = recorded
    const isNamed = (resource: ResourceEntry) =>
      resource.name === event.resource &&
      resource.busArn === (event.busArn ?? resource.busArn) &&
      resource.kind === kindIn(recorded) &&
      caller &&
      isInAccountRegion(resource, caller)
    return namesakes.some(
      (resource) =>
        resource.arn === event.resource ||
        (!resource.imported && isNamed(resource) && (isByName || existsAt(resource, timeMs))),
    )
  },
})

/** Selects the refusals of a name that no resource has ever had. Returns `undefined` if there are none. */
export const refusalFilterOfUncreated = async (
  context: QueryContext,
  { resource, kind }: Naming,
): Promise<RefusalFilter | undefined> => {
  const filter: RefusalFilter = {
    resources: [resource, nameIn(resource)],
    includes(recorded) {
      const { resource: name = '', busArn } = recorded.event
      return [name, fullNameOf({ name, busArn })].includes(resource) && (!kind || kind === kindIn(recorded))
    },
  }
  const { done } = await refusalsIn(context, { sinceMs: 0, untilMs: Infinity }, filter).next()
  return done ? undefined : filter
}

async function* refusalsNaming(context: QueryContext, { resources }: RefusalFilter, fromRevision: number) {
  const revisions = [...new Set(resources)].flatMap((resource) =>
    context.projections.recordIndex.refusalsOf(resource, fromRevision),
  )
  for (const revision of revisions.sort((a, b) => a - b))
    yield* readStream(context, streams.refusals, { from: revision, below: revision + 1 })
}

/** Yields the refused calls of a period, oldest first. Without a `filter` it yields them all. */
export async function* refusalsIn(
  context: QueryContext,
  { sinceMs, untilMs }: Required<Period>,
  filter?: RefusalFilter,
): AsyncGenerator<HistoryEntry> {
  const retained = retainedIn(context, streams.refusals)
  const from = await revisionAtTime(context, streams.refusals, retained, sinceMs)
  const candidates = filter
    ? refusalsNaming(context, filter, from)
    : readStream(context, streams.refusals, { ...retained, from })
  for await (const recorded of candidates) {
    if (recorded.timeMs > untilMs) return
    context.progress(recorded.revision - from, retained.below - from)
    if (isIn('refusals', recorded) && (!filter || filter.includes(recorded)))
      yield refusalEntry(recorded, subjectIn(context, recorded))
  }
}
