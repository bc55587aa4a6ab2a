import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/aws/shape.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { withHashChecks } from '../readers/damage.js'
import type { Query } from '../context/query.js'
import { logEntryOf, type LogEntry } from '../context/log-entry.js'
import { readBackwards, readOne, readStream, retainedIn } from '../../ledger/read-stream.js'
import { count } from '../context/request-fields.js'

const RecordRequest = structure({
  stream: text({ min: 1, max: 1024 }),
  revision: count(Number.MAX_SAFE_INTEGER),
})
type RecordRequest = t.TypeOf<typeof RecordRequest>

export type ShownRecord = LogEntry & {
  /** The revisions of its neighbours in its stream, where it has any that are retained and can be seen. */
  readonly previous?: number
  readonly next?: number
}

const firstSeenIn = async (
  stream: string,
  records: AsyncIterable<RecordedEvent<unknown>>,
): Promise<number | undefined> => {
  for await (const recorded of records) if (recorded.stream === stream) return recorded.revision
  return undefined
}

/** The `record` query gives one domain event in full, as `log` shows it. */
export const record: Query<RecordRequest, ShownRecord> = {
  request: RecordRequest,
  async ask(unchecked, { stream, revision }) {
    const { context, damageOf } = withHashChecks(unchecked, { givesUnreadable: true })
    const { from, below } = retainedIn(context, stream)
    const recorded = await readOne(context, stream, revision)
    if (recorded?.revision === revision && recorded.stream === stream)
      return E.right({
        ...logEntryOf(recorded),
        previous: await firstSeenIn(stream, readBackwards(context, stream, { from, below: revision })),
        next: await firstSeenIn(stream, readStream(context, stream, { from: revision + 1, below })),
      })
    const damage = recorded?.revision === revision ? damageOf(recorded) : undefined
    if (damage) return refuse('AccessDenied', `${damage.summary} Its raw text needs an operator's access key.`)
    return refuse(
      'ResourceNotFound',
      `Revision ${revision} of ${stream} ${revision < from ? 'has aged out' : 'does not exist, or is not yours to see'}.`,
    )
  },
}
