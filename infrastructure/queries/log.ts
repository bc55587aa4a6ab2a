import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure, text } from '../../domain/aws/shape.js'
import { CATALOGUE } from '../../domain/catalogue.js'
import { categoryOf } from '../../domain/event-sourcing/streams.js'
import type { Damage } from '../../projections/queries/readers/damage.js'
import type { Search } from '../../projections/queries/context/query.js'
import { logEntryOf, type LogEntry } from '../../projections/queries/context/log-entry.js'
import { yesOrNo } from '../../projections/queries/context/request-fields.js'
import { createChecker } from '../storage/event-store/checking.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { truncationsIn, pagesAfter } from '../storage/event-store/reading.js'
import { OperatorError } from '../support/operator-error.js'
import type { RawQueryContext } from './registry.js'
import { createPause } from './sources.js'

const LogRequest = structure(
  {},
  {
    /** The name of one stream, or a category such as `deliveries`. */
    stream: text({ max: 1024 }),
    /** The position to start after. */
    after: text({ pattern: '[0-9]{1,18}' }),
    /** Waits at the end for more. */
    follow: yesOrNo,
  },
)
export type LogRequest = t.TypeOf<typeof LogRequest>

const PAGE_RECORDS = 500

async function* pagesOf(ledger: EventStore, stream: string): AsyncGenerator<StoredRecord[]> {
  const read = (from: number) => ledger.read(stream, from, PAGE_RECORDS)
  for (let page = await read(0); page.length > 0; page = await read(page.at(-1)!.revision + 1)) yield page
}

async function* entriesOf(
  { sources: { ledger }, watch }: RawQueryContext,
  request: LogRequest,
): AsyncGenerator<LogEntry> {
  const { stream, after = '0', follow = false } = request
  const { signal = new AbortController().signal } = watch
  const isOneStream = stream !== undefined && !Object.hasOwn(CATALOGUE, stream)
  const pages = follow
    ? ledger.follow(BigInt(after), signal)
    : isOneStream && after === '0'
      ? pagesOf(ledger, stream)
      : pagesAfter(ledger, BigInt(after))
  const check = createChecker(ledger, () => truncationsIn(ledger))
  const pause = createPause(watch)
  let unreadable: Damage | undefined
  for await (const page of pages) {
    for (const record of page) {
      if (stream !== undefined && stream !== record.stream && stream !== categoryOf(record.stream)) continue
      const checked = await check(record)
      if (checked.damage?.problem === 'unreadable') unreadable ??= checked.damage
      yield logEntryOf(checked)
    }
    await pause()
  }
  // The error at the end keeps a program that reads the log from taking it for complete.
  if (unreadable) throw new OperatorError(unreadable.summary)
}

/** The query that lists raw domain events. It works even on a ledger that cannot be projected. */
export const log: Search<LogRequest, LogEntry, RawQueryContext> = {
  request: LogRequest,
  ask: (records, request) => Promise.resolve(E.right(entriesOf(records, request))),
}
