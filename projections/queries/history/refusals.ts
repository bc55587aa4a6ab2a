// A refused call is kept with whatever its request named: an ARN, or a bare name whose kind the operation gives.
import { isIn } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { CallRefused } from '../../../domain/server/events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { KINDS, RESOURCE_KINDS, type Kind } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { existsAt, fullNameOf, resourceByArn, nameIn } from '../context/resolve-name.js'
import type { Period } from '../context/period.js'
import { readStream, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { refusalEntry, subjectOf, type HistoryEntry, type Subject } from './entries.js'
import { isAtHome, type Naming } from './named.js'

const kindIn = ({ cause }: RecordedEvent<unknown>): Kind | undefined =>
  KINDS.find((kind) => RESOURCE_KINDS[kind].operations.test(cause))

const subjectIn = ({ projections }: QueryContext, recorded: RecordedEvent<CallRefused>): Subject => {
  const { resource: given } = recorded.event
  if (!given?.startsWith('arn:')) return { kind: kindIn(recorded), name: given }
  const resource = resourceByArn(projections, given)
  return resource ? subjectOf(resource) : { kind: kindIn(recorded), arn: given }
}

/** Whose refusals are wanted: those that `includes` accepts, among the ones that gave one of those names or ARNs. */
export interface Concern {
  readonly resources: readonly string[]
  includes(recorded: RecordedEvent<CallRefused>): boolean
}

/** A name's refusals include those from when nothing had it, such as a create that failed. */
export const concernOf = (holders: readonly ResourceEntry[], isByName: boolean): Concern => ({
  resources: holders.flatMap(({ name, arn }) => [name, arn]),
  includes(recorded) {
    const { event, caller, timeMs } = recorded
    const isNamed = (resource: ResourceEntry) =>
      resource.name === event.resource &&
      resource.busArn === (event.busArn ?? resource.busArn) &&
      resource.kind === kindIn(recorded) &&
      caller &&
      isAtHome(resource, caller)
    return holders.some(
      (resource) =>
        resource.arn === event.resource ||
        (!resource.imported && isNamed(resource) && (isByName || existsAt(resource, timeMs))),
    )
  },
})

/** For what has never existed. Absent if no refused call named it either. */
export const concernOfUnborn = async (
  context: QueryContext,
  { resource, kind }: Naming,
): Promise<Concern | undefined> => {
  const concern: Concern = {
    resources: [resource, nameIn(resource)],
    includes(recorded) {
      const { resource: name = '', busArn } = recorded.event
      return [name, fullNameOf({ name, busArn })].includes(resource) && (!kind || kind === kindIn(recorded))
    },
  }
  const { done } = await refusalsIn(context, { sinceMs: 0, untilMs: Infinity }, concern).next()
  return done ? undefined : concern
}

async function* refusalsNaming(context: QueryContext, { resources }: Concern, fromRevision: number) {
  const revisions = [...new Set(resources)].flatMap((resource) =>
    context.projections.recordIndex.refusalsOf(resource, fromRevision),
  )
  for (const revision of revisions.sort((a, b) => a - b))
    yield* readStream(context, streams.refusals, { from: revision, below: revision + 1 })
}

/** Oldest first. Everybody's, with no `concern`. */
export async function* refusalsIn(
  context: QueryContext,
  { sinceMs, untilMs }: Required<Period>,
  concern?: Concern,
): AsyncGenerator<HistoryEntry> {
  const retained = retainedIn(context, streams.refusals)
  const from = await revisionAtTime(context, streams.refusals, retained, sinceMs)
  const candidates = concern
    ? refusalsNaming(context, concern, from)
    : readStream(context, streams.refusals, { ...retained, from })
  for await (const recorded of candidates) {
    if (recorded.timeMs > untilMs) return
    context.progress(recorded.revision - from, retained.below - from)
    if (isIn('refusals', recorded) && (!concern || concern.includes(recorded)))
      yield refusalEntry(recorded, subjectIn(context, recorded))
  }
}
