import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../../domain/api/shape.js'
import { refuse } from '../../../domain/refusal.js'
import type { Question } from '../evidence.js'
import { logEntryOf, type LogEntry } from '../log-entry.js'
import { readOne } from '../reading.js'
import { count } from '../request-members.js'

const RecordRequest = structure({
  stream: text({ min: 1, max: 1024 }),
  revision: count(Number.MAX_SAFE_INTEGER),
})
type RecordRequest = t.TypeOf<typeof RecordRequest>

/** One domain event in full, as `log` gives it. */
export const record: Question<RecordRequest, LogEntry> = {
  request: RecordRequest,
  async ask(evidence, { stream, revision }) {
    const recorded = await readOne(evidence, stream, revision)
    if (recorded?.revision === revision && recorded.stream === stream) return E.right(logEntryOf(recorded))
    const hasAgedOut = revision < evidence.projections.streams.cutOf(stream).beforeRevision
    return refuse(
      'ResourceNotFound',
      `Revision ${revision} of ${stream} ${hasAgedOut ? 'has aged out' : 'does not exist, or is not yours to see'}.`,
    )
  },
}
