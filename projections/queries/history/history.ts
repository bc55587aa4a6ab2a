import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { hasCapability } from '../../resources/kinds.js'
import { withHashChecks, damageMember, type HashChecks } from '../readers/damage.js'
import type { QueryContext, Search } from '../context/query.js'
import { busIdOf, referenceTo, ownerOf, subscriptionsOf, permanentNameOf } from '../context/resolve-name.js'
import { isInPeriod, periodOf, type Period } from '../context/period.js'
import { readOne } from '../../ledger/read-stream.js'
import { moment, resourceKind, resourceName } from '../context/request-fields.js'
import { revocationEntry, versionEntry, type HistoryEntry, undeliveredEntry } from './entries.js'
import type { Fields } from './fields.js'
import { findNamed } from './named.js'
import { refusalFilterOf, refusalFilterOfUncreated, refusalsIn, type RefusalFilter } from './refusals.js'
import { viewOf } from './describe.js'
import type { ResourceVersion } from '../readers/versions.js'
import { callsOnAws, callsOnUndescribed } from '../on-aws/calls.js'

export const HistoryRequest = structure(
  {},
  {
    resource: resourceName,
    kind: resourceKind,
    since: moment,
    until: moment,
    /** An access key, an account, a request id, `server` or `import`. */
    by: text({ min: 1, max: 128 }),
  },
)
export type HistoryRequest = t.TypeOf<typeof HistoryRequest>

/** Of its rule's calls, a target has those that changed it or the rule. One that replaced it is its successor's. */
const concernsTarget = (
  { fromRevision, throughRevision, targetId }: ResourceEntry,
  { last, state }: ResourceVersion<Fields>,
  { changes }: HistoryEntry,
): boolean =>
  changes.length > 0 &&
  last.revision >= fromRevision &&
  !(last.revision === throughRevision && state.has(`Targets[${targetId}].Arn`))

const changesTo = async (
  { context, foundIn }: HashChecks,
  resource: ResourceEntry,
  period: Required<Period>,
): Promise<HistoryEntry[]> => {
  const { sinceMs, untilMs } = period
  const entries: HistoryEntry[] = []
  if (resource.createdMs > untilMs || context.projections.streams.headOf(resource.stream).timeMs < sinceMs)
    return entries
  let before: Fields | undefined
  const owner = ownerOf(context.projections, resource)
  let from = owner.fromRevision
  for await (const version of viewOf(resource).fieldVersions(context, resource)) {
    if (version.last.timeMs > untilMs) break
    const below = version.last.revision + 1
    const entry = version.last.timeMs >= sinceMs && versionEntry(resource, before, version, owner)
    if (entry && (owner === resource || concernsTarget(resource, version, entry)))
      entries.push({ ...entry, ...damageMember(foundIn(resource.stream, { from, below })) })
    before = version.state
    from = below
  }
  return entries
}

/** A large redrive or dismissal is several records, which their request id joins into one call. */
const redrivesAndDismissals = async (
  context: QueryContext,
  resource: ResourceEntry,
  period: Required<Period>,
): Promise<HistoryEntry[]> => {
  const calls = new Map<unknown, HistoryEntry>()
  if (!hasCapability(resource, 'deliveries')) return []
  const { recordIndex } = context.projections
  for (const revision of [...recordIndex.redrivesOf(resource.id), ...recordIndex.dismissalsOf(resource.id)]) {
    const recorded = await readOne(context, streams.deliveries(busIdOf(resource)), revision)
    if (recorded?.revision !== revision || !isInPeriod(period, recorded.timeMs)) continue
    const { event } = recorded
    const call = recorded.caller?.requestId ?? revision
    const { redriven = 0, dismissed = 0 } = calls.get(call) ?? {}
    if (event.type !== 'DeliveriesRedriven' && event.type !== 'DeliveriesDismissed') continue
    const { length } = 'matches' in event ? sequencesIn(event) : event.sequences
    calls.set(call, undeliveredEntry(resource, recorded, redriven + dismissed + length))
  }
  return [...calls.values()]
}

const byPosition = (a: HistoryEntry, b: HistoryEntry): number => Number(BigInt(a.position) - BigInt(b.position))

/** Merges accepted and refused calls by position. Refusals can outnumber everything else, so they are streamed. */
async function* inOrder(accepted: HistoryEntry[], refused: AsyncIterable<HistoryEntry>): AsyncGenerator<HistoryEntry> {
  const latestFirst = accepted.sort((a, b) => byPosition(b, a))
  for await (const refusal of refused) {
    const later = latestFirst.findLastIndex((entry) => byPosition(entry, refusal) > 0)
    yield* latestFirst.splice(later + 1).reverse()
    yield refusal
  }
  yield* latestFirst.reverse()
}

interface Scope {
  readonly namesakes: readonly ResourceEntry[]
  readonly filter?: RefusalFilter
}

const NOTHING_LOCAL: Scope = { namesakes: [], filter: { resources: [], includes: () => false } }

const scopeOf = async (context: QueryContext, { resource, kind }: HistoryRequest): Promise<Result<Scope>> => {
  const { projections } = context
  // A rule's history includes its targets'.
  if (resource === undefined)
    return E.right({
      namesakes: projections.directory.all().filter((each) => (kind ? each.kind === kind : !each.ownerId)),
    })
  const named = findNamed(projections, { resource, kind })
  if (E.isRight(named)) {
    const namesakes = [...named.right.namesakes, ...(named.right.companions ?? [])]
    return E.right({
      namesakes,
      filter: refusalFilterOf(namesakes, resource !== permanentNameOf(named.right.resource)),
    })
  }
  const filter = named.left.code === 'ResourceNotFound' && (await refusalFilterOfUncreated(context, { resource, kind }))
  return filter ? E.right({ namesakes: [], filter }) : named
}

/** The `history` query lists who changed what, oldest first. A name covers every resource that has had it. */
export const history: Search<HistoryRequest, HistoryEntry> = {
  request: HistoryRequest,
  async ask(unchecked, { resource, kind, since, until, by }) {
    const checks = withHashChecks(unchecked)
    const { context, damageOf } = checks
    const asked = periodOf({ since, until }, context.nowMs)
    if (E.isLeft(asked)) return asked
    const period = { sinceMs: asked.right.sinceMs ?? 0, untilMs: asked.right.untilMs ?? Infinity }
    const scope = await scopeOf(context, { resource, kind })
    const undescribed = await callsOnUndescribed(context, resource)
    if (E.isLeft(scope) && (scope.left.code !== 'ResourceNotFound' || undescribed.length === 0)) return scope
    const { namesakes, filter } = E.isRight(scope) ? scope.right : NOTHING_LOCAL

    const accepted: HistoryEntry[][] = [undescribed]
    for (const [index, resource] of namesakes.entries()) {
      const add = (subject: ResourceEntry, entries: HistoryEntry[]) => {
        const reference = entries.length > 0 ? referenceTo(context.projections, subject) : undefined
        accepted.push(entries.map((entry) => ({ ...entry, reference })))
      }
      if (resource.imported) add(resource, await callsOnAws(context, resource))
      // The versions of a rule on AWS are those calls.
      if (!resource.imported || resource.kind !== 'rule') add(resource, await changesTo(checks, resource, period))
      for (const each of subscriptionsOf(context.projections, resource))
        add(each, await redrivesAndDismissals(context, each, period))
      const revocations = (await context.revocationsOn?.(resource.id)) ?? []
      accepted.push(revocations.filter(({ recorded }) => isInPeriod(period, recorded.timeMs)).map(revocationEntry))
      context.progress(index + 1, namesakes.length)
    }
    const refused = refusalsIn(context, period, filter)

    const isWanted = (entry: HistoryEntry): boolean =>
      (!kind || entry.kind === kind || (kind === 'rule' && entry.kind === 'rule-target')) &&
      (!by || [entry.by, entry.caller?.account, (entry.caller ?? entry.onAws)?.requestId].includes(by))
    /** Adds the damage of an entry's last record. A version's entry already has the damage of all its records. */
    const checked = (entry: HistoryEntry): HistoryEntry => {
      const damage = damageOf({ position: BigInt(entry.position) })
      return damage ? { damage: [damage], ...entry } : entry
    }
    async function* wanted() {
      // Calls on AWS were imported in no order, and were made before their import.
      const all = accepted.flat()
      const onAws = all.filter((entry) => entry.onAws && isInPeriod(period, Date.parse(entry.time)))
      yield* onAws
        .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
        .filter(isWanted)
        .map(checked)
      const here = all.filter((entry) => !entry.onAws)
      for await (const entry of inOrder(here, refused)) if (isWanted(entry)) yield checked(entry)
    }
    return E.right(wanted())
  },
}
