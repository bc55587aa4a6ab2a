import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../domain/api/shape.js'
import { CATALOGUE } from '../../domain/catalogue.js'
import { categoryOf } from '../../domain/streams.js'
import type { Search } from '../../projections/investigations/evidence.js'
import { logEntryOf, type LogEntry } from '../../projections/investigations/log-entry.js'
import { readStream } from '../../projections/investigations/reading.js'
import { yesOrNo } from '../../projections/investigations/request-members.js'
import { pagesAfter, readerOf } from '../ledger/reading.js'
import { fromRecord } from '../ledger/record-format.js'
import type { Records } from './inquiries.js'
import { createPause } from './sources.js'

export type { LogEntry }

const LogRequest = structure(
  {},
  {
    /** The name of one stream, or a category such as `deliveries`. */
    stream: text({ max: 1024 }),
    /** A position. */
    after: text({ pattern: '[0-9]{1,18}' }),
    /** Waits at the end for more. */
    follow: yesOrNo,
  },
)
export type LogRequest = t.TypeOf<typeof LogRequest>

async function* entriesOf({ sources: { ledger }, watch }: Records, request: LogRequest): AsyncGenerator<LogEntry> {
  const { stream, after = '0', follow = false } = request
  const { signal = new AbortController().signal } = watch
  const isOneStream = stream !== undefined && !Object.hasOwn(CATALOGUE, stream)
  if (isOneStream && !follow && after === '0') {
    for await (const recorded of readStream(readerOf(ledger), stream)) yield logEntryOf(recorded)
    return
  }
  const pause = createPause(watch)
  for await (const page of follow ? ledger.follow(BigInt(after), signal) : pagesAfter(ledger, BigInt(after))) {
    for (const record of page)
      if (stream === undefined || stream === record.stream || stream === categoryOf(record.stream))
        yield logEntryOf(fromRecord(record))
    await pause()
  }
}

/** The raw domain events. It needs no projections, so it works on a ledger that cannot be projected. */
export const log: Search<LogRequest, LogEntry, Records> = {
  request: LogRequest,
  ask: (records, request) => Promise.resolve(E.right(entriesOf(records, request))),
}
