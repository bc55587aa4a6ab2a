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
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { busArnOfRule } from '../../../domain/aggregates/rule/state.js'

/** Both APIs have operations such as CreateEventBus, but a classic call is recorded with a classic ARN. */
const KINDS_BY_ARN: Readonly<Partial<Record<string, ResourceKind>>> = {
  'event-bus': 'classic-bus',
  rule: 'rule',
  archive: 'archive',
  replay: 'replay',
  pipe: 'pipe',
}

const classicKindOf = (given = '') =>
  given.startsWith('arn:') ? KINDS_BY_ARN[parseResourceArn(given).kind] : undefined

const kindIn = ({ cause, event }: RecordedEvent<CallRefused>): ResourceKind | undefined =>
  classicKindOf(event.resource) ?? KINDS.find((kind) => RESOURCE_KINDS[kind].operations.test(cause))

/** The name and the bus that a refused call gave, which a classic ARN holds both of. */
const namingIn = ({ event: { resource = '', busArn } }: RecordedEvent<CallRefused>) => {
  const kind = classicKindOf(resource)
  if (!kind) return { name: resource, busArn }
  return { name: nameIn(resource), busArn: kind === 'rule' ? busArnOfRule(resource) : undefined }
}

const subjectIn = ({ projections }: QueryContext, recorded: RecordedEvent<CallRefused>): Subject => {
  const { resource: given } = recorded.event
  if (!given?.startsWith('arn:')) return { kind: kindIn(recorded), name: given }
  const resource = resourceByArn(projections, given)
  if (resource) return subjectOf(resource)
  return { kind: kindIn(recorded), name: classicKindOf(given) && fullNameOf(namingIn(recorded)), arn: given }
}

/** Selects refusals: among those that gave one of `resources` as a name or an ARN, the ones that `includes` accepts. */
export interface RefusalFilter {
  readonly resources: readonly string[]
  includes(recorded: RecordedEvent<CallRefused>): boolean
}

/** Selects those resources' refusals. A name also covers times when nothing had it, as for a failed create. */
export const refusalFilterOf = (namesakes: readonly ResourceEntry[], isByName: boolean): RefusalFilter => ({
  resources: namesakes.flatMap(({ name, arn }) => [name, arn, nameIn(arn)]),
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
        // A classic ARN is like a name, in that it may have been another resource's.
        (resource.arn === event.resource && (isByName || !classicKindOf(resource.arn) || existsAt(resource, timeMs))) ||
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
      const naming = namingIn(recorded)
      return (
        [recorded.event.resource, naming.name, fullNameOf(naming)].includes(resource) &&
        (!kind || kind === kindIn(recorded))
      )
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
