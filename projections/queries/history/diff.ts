import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { describeApiDestination } from '../../resources/api-destinations.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { ResourceKind } from '../../resources/kinds.js'
import { unverifiedAmong } from '../context/callers.js'
import { withHashChecks, damageMember, type MaybeDamaged } from '../readers/damage.js'
import type { QueryContext, Query } from '../context/query.js'
import { isDeletedBy, referenceTo } from '../context/resolve-name.js'
import { validatePeriod } from '../context/period.js'
import { moment, resourceKind, resourceName } from '../context/request-fields.js'
import { iso, pastTimeOf } from '../context/time.js'
import { plural } from '../context/wording.js'
import { changesBetween, type FieldChange } from './changes.js'
import { versionEntry, subjectOf, type HistoryEntry } from './entries.js'
import { fieldsOf, type Fields } from './fields.js'
import { findOwn, titleOf, notInImport } from './named.js'
import { connectionVersions, destinationVersions, referredTo, versionsUntil } from '../readers/versions.js'
import { viewOf } from './describe.js'

export const DiffRequest = structure({ resource: resourceName, from: moment }, { to: moment, kind: resourceKind })
export type DiffRequest = t.TypeOf<typeof DiffRequest>

type Call = Pick<HistoryEntry, 'time' | 'operation' | 'by' | 'caller'>

export interface Difference extends FieldChange {
  /** The last call between the two times that changed this field. `silentReset` refers to that call. */
  readonly lastChange?: Call
}

interface Side {
  readonly at: string
  /** The ARN of the resource that had the name then. It is absent if none did. */
  readonly arn?: string
}

export interface Diff extends MaybeDamaged {
  readonly summary: string
  readonly kind: ResourceKind
  readonly name: string
  readonly reference: string
  readonly imported?: true
  readonly from: Side
  readonly to: Side
  readonly changes: readonly Difference[]
  /** The names in this answer that no access key vouched for. */
  readonly unverifiedCallers: readonly string[]
}

/** A destination's state follows from its connection, so the destination's own versions do not give it. */
const destinationFields = async (
  context: QueryContext,
  { arn }: ResourceEntry,
  atMs: number,
): Promise<Fields | undefined> => {
  const { state } = await referredTo(context, arn, destinationVersions, atMs)
  if (!state) return undefined
  const connection = await referredTo(context, state.connectionArn, connectionVersions, atMs)
  return fieldsOf(describeApiDestination(state, connection.state))
}

const stateAt = async (context: QueryContext, namesakes: readonly ResourceEntry[], atMs: number) => {
  const resource = namesakes.find((each) => (each.imported || each.createdMs <= atMs) && !isDeletedBy(each, atMs))
  if (!resource) return undefined
  const fields =
    resource.kind === 'api-destination'
      ? await destinationFields(context, resource, atMs)
      : (await versionsUntil(viewOf(resource).fieldVersions(context, resource), atMs)).at(-1)?.state
  return fields && { resource, fields }
}

/** Maps each field's path to the call in the period that last changed it, and says whether that was a silent reset. */
const blame = async (context: QueryContext, resource: ResourceEntry, fromMs: number, toMs: number) => {
  const blamed = new Map<string, Pick<Difference, 'lastChange' | 'silentReset'>>()
  let before: Fields | undefined
  for (const version of await versionsUntil(viewOf(resource).fieldVersions(context, resource), toMs)) {
    if (version.sinceMs > fromMs) {
      const { time, operation, by, caller, changes } = versionEntry(resource, before, version)
      for (const { path, silentReset } of changes)
        blamed.set(path, { silentReset, lastChange: { time, operation, by, caller } })
    }
    before = version.state
  }
  return blamed
}

const verdictOf = (before: ResourceEntry | undefined, after: ResourceEntry | undefined, count: number): string => {
  const differences = count === 0 ? 'no fields' : plural(count, 'field')
  if (before && after && before.id !== after.id)
    return `was ${after.ownerId ? 'replaced' : 'deleted and created again'}, and differs in ${differences}`
  if (before && after) return `differs in ${differences}`
  if ((after ?? before)?.ownerId) return after ? 'was added' : 'was removed'
  return after ? 'was created' : 'was deleted'
}

/** The `diff` query compares a resource at two times. A field that was changed and changed back does not differ. */
export const diff: Query<DiffRequest, Diff> = {
  request: DiffRequest,
  async ask(unchecked, { from, to, ...naming }) {
    const { context, found: damageFound } = withHashChecks(unchecked)
    const [fromMs, toMs] = [pastTimeOf(from, context.nowMs), pastTimeOf(to, context.nowMs)]
    const period = validatePeriod({ sinceMs: fromMs, untilMs: toMs }, ['from', 'to'])
    if (E.isLeft(period)) return period
    const named = findOwn(context.projections, naming, toMs)
    if (E.isLeft(named)) return named
    const { resource, namesakes } = named.right
    const [before, after] = [await stateAt(context, namesakes, fromMs), await stateAt(context, namesakes, toMs)]
    if (resource.imported && !before) return notInImport(resource, fromMs)
    if (!before && !after)
      return refuse(
        'ResourceNotFound',
        `The ${titleOf(resource)} existed neither at ${iso(fromMs)} nor at ${iso(toMs)}. Its history says when it did.`,
      )

    // Two Describes of a subscriber do not show which call changed what.
    const blamed =
      after && (!resource.imported || resource.kind === 'rule')
        ? await blame(context, after.resource, fromMs, toMs)
        : undefined
    const changes = changesBetween(before?.fields ?? new Map(), after?.fields ?? new Map()).map((change) => ({
      ...change,
      ...blamed?.get(change.path),
    }))
    const { arn, ...subject } = subjectOf(resource)
    const verdict = verdictOf(before?.resource, after?.resource, changes.length)
    return E.right({
      summary: `Between ${iso(fromMs)} and ${iso(toMs)} the ${titleOf(resource)} ${verdict}.`,
      ...damageMember(damageFound()),
      ...subject,
      reference: referenceTo(context.projections, resource),
      from: { at: iso(fromMs), arn: before?.resource.arn },
      to: { at: iso(toMs), arn: after?.resource.arn },
      changes,
      unverifiedCallers: unverifiedAmong(changes.map(({ lastChange }) => lastChange?.caller)),
    })
  },
}
