// Lists the ledger's raw records, newest first and a page at a time.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { excerptOf } from '../../../domain/support/excerpt.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { categoryOf } from '../../../domain/event-sourcing/streams.js'
import { callerName } from '../context/callers.js'
import { withHashChecks, type Checked, type Damage } from '../readers/damage.js'
import type { QueryContext, Query } from '../context/query.js'
import { actorOf } from '../readers/versions.js'
import { didYouMean } from '../context/resolve-name.js'
import { readBackwards, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { count } from '../context/request-fields.js'
import { iso } from '../context/time.js'

const PREVIEW_LENGTH = 160

const NewestRecordsRequest = structure(
  {},
  {
    /** The name of one stream, or a category such as `deliveries`. */
    stream: text({ min: 1, max: 1024 }),
    /** The `older` of the page before. */
    before: text({ pattern: '[0-9]{1,15}-[0-9]{1,20}' }),
    limit: count(1000),
  },
)
type NewestRecordsRequest = t.TypeOf<typeof NewestRecordsRequest>

interface ListedRecord {
  /** The position is text, because it may be too large for a JSON number. */
  readonly position: string
  readonly time: string
  readonly stream: string
  readonly revision: number
  readonly type: Checked['event']['type']
  readonly by: string
  /** The start of its content, as JSON. */
  readonly preview: string
  readonly damage?: Damage
}

export interface NewestRecords {
  readonly records: readonly ListedRecord[]
  readonly older?: string
  /** This and `categories` cover every stream, whichever were asked for. */
  readonly retained: number
  readonly categories: readonly string[]
}

type Cursor = Pick<RecordedEvent<unknown>, 'timeMs' | 'position'>

/** Orders by time before position, because a store can find a time in a stream but cannot read positions backwards. */
const newestFirst = (a: Cursor, b: Cursor): number => b.timeMs - a.timeMs || Number(b.position - a.position)

const listed = (recorded: RecordedEvent<DomainEvent> & Pick<Checked, 'damage'>): ListedRecord => {
  const { position, timeMs, stream, revision, event, damage } = recorded
  const { type, payloads, ...data } = { payloads: undefined, ...event }
  const by = recorded.caller ? callerName(recorded.caller) : actorOf(recorded)
  const preview = excerptOf(JSON.stringify(data), PREVIEW_LENGTH)
  return { position: String(position), time: iso(timeMs), stream, revision, type, by, preview, damage }
}

const pageOf = async (context: QueryContext, names: readonly string[], before: Cursor | undefined, size: number) => {
  const lastMsOf = (name: string) => context.projections.streams.headOf(name).timeMs
  const page: (Cursor & { readonly record: ListedRecord })[] = []
  for (const name of names.toSorted((a, b) => lastMsOf(b) - lastMsOf(a))) {
    if (lastMsOf(name) < (page[size - 1]?.timeMs ?? 0)) break
    const retained = retainedIn(context, name)
    const reachesPast = before && lastMsOf(name) > before.timeMs
    const below = reachesPast ? await revisionAtTime(context, name, retained, before.timeMs + 1) : retained.below
    for await (const recorded of readBackwards(context, name, { ...retained, below })) {
      if (before && newestFirst(before, recorded) >= 0) continue
      const place = page.findLastIndex((other) => newestFirst(other, recorded) < 0) + 1
      if (place >= size) break
      // This is the placeholder for a record that the caller may not see.
      if (recorded.stream !== name) continue
      page.splice(place, 0, { timeMs: recorded.timeMs, position: recorded.position, record: listed(recorded) })
      page.splice(size)
    }
  }
  return page
}

export const newestRecords: Query<NewestRecordsRequest, NewestRecords> = {
  request: NewestRecordsRequest,
  async ask(context, { stream, before, limit = 50 }) {
    const all = context.projections.streams.all().map(([name]) => name)
    const categories = [...new Set(all.map(categoryOf))].sort()
    const names = all.filter((name) => stream === undefined || stream === name || stream === categoryOf(name))
    if (stream !== undefined && names.length === 0)
      return refuse('ResourceNotFound', `There is no stream or category '${stream}'.${didYouMean(stream, categories)}`)
    const [timeMs, position] = before?.split('-') ?? []
    const cursor = position === undefined ? undefined : { timeMs: Number(timeMs), position: BigInt(position) }
    // One extra record shows whether there is an older page.
    const page = await pageOf(withHashChecks(context, { givesUnreadable: true }).context, names, cursor, limit + 1)
    const last = page.length > limit ? page[limit - 1] : undefined
    return E.right({
      records: page.slice(0, limit).map(({ record }) => record),
      older: last && `${last.timeMs}-${last.position}`,
      retained: all.map((name) => retainedIn(context, name)).reduce((sum, { from, below }) => sum + below - from, 0),
      categories,
    })
  },
}
