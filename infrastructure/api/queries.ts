// Serves the queries over HTTP. Each answers in JSON Lines, so that no answer has to fit in memory.
import * as E from 'fp-ts/lib/Either.js'
import type { ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'
import { OutOfScope } from '../../projections/queries/account-scope/visibility.js'
import { iso } from '../../projections/queries/context/time.js'
import { readJsonBody, TooComplex } from '../support/json-limits.js'
import { repeatIn } from '../support/input/json.js'
import { sourcesWithin } from '../queries/caller-sources.js'
import { QUERY_NAMES } from '../queries/registry.js'
import { runQuery, type Rows } from '../queries/inspector.js'
import { pathOf } from '../queries/paths.js'
import type { QueryPorts, Watch } from '../queries/sources.js'
import { OperatorError } from '../support/operator-error.js'
import { statusOf } from './aws/protocols.js'
import type { Endpoint, RequestWithBody } from './endpoint.js'
import { ASKED_AT, QUERY_CONTENT, type QueryError, type QueryProgress } from './query-lines.js'

const HEADERS = {
  'content-type': QUERY_CONTENT,
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
}

const PROGRESS_INTERVAL_MS = 100

const lineOf = (row: object): string => `${JSON.stringify(row)}\n`

const failureOf = (error: unknown): Result<never> => {
  if (error instanceof OutOfScope) return refuse('AccessDenied', error.message)
  if (error instanceof OperatorError) return refuse('Internal', error.message)
  throw error
}

/** The request is a GET's query or a POST's JSON. */
const ask = async (
  sources: QueryPorts,
  { path, body, onValues }: RequestWithBody,
  watch: Watch,
): Promise<Result<Rows>> => {
  const { pathname, searchParams } = new URL(path, 'http://localhost')
  const name = QUERY_NAMES.find((each) => pathOf(each) === pathname)
  if (!name) return refuse('UnknownOperation', `The endpoints are ${QUERY_NAMES.map(pathOf).join(', ')}`)
  const { progress, ...query } = Object.fromEntries(searchParams)
  if (body.length > 0 && Object.keys(query).length > 0)
    return refuse('InvalidInput', 'Give the request in the query or in the body, not in both')
  const repeated = [...searchParams.keys()].find((key) => searchParams.getAll(key).length > 1)
  if (repeated !== undefined) return refuse('InvalidInput', `${repeated} is given twice. Separate a list with commas.`)
  const input = body.length === 0 ? E.right(query) : E.tryCatch(() => readJsonBody(body, onValues), E.toError)
  if (E.isLeft(input))
    return refuse(
      'InvalidInput',
      input.left instanceof TooComplex ? input.left.message : 'The request body is not valid JSON',
    )
  const twice = body.length > 0 && repeatIn(body.toString())
  if (twice) return refuse('InvalidInput', `In the request body, ${twice.problem}.`)
  const records = { sources, watch: progress === 'true' ? watch : { signal: watch.signal } }
  return runQuery(records, name, input.right).catch(failureOf)
}

async function* linesOf(rows: Result<Rows>): AsyncGenerator<string> {
  try {
    if (E.isLeft(rows)) yield lineOf({ error: rows.left } satisfies QueryError)
    else for await (const row of rows.right) yield lineOf(row)
  } catch (error) {
    yield* linesOf(failureOf(error))
  }
}

/** Reads the ledger no faster than the client reads the answer, and stops when the response is closed. */
export const answerQuery = async (
  sources: QueryPorts,
  request: RequestWithBody,
  response: ServerResponse,
): Promise<void> => {
  const closed = new AbortController()
  response.once('close', () => closed.abort())
  const headers = { ...HEADERS, [ASKED_AT]: iso(sources.nowMs()) }
  const begin = (status: number) => response.headersSent || response.writeHead(status, headers).flushHeaders()
  let reportedMs = performance.now()
  const onProgress = (done: number, total: number): void => {
    if (performance.now() - reportedMs < PROGRESS_INTERVAL_MS) return
    reportedMs = performance.now()
    begin(200)
    response.write(lineOf({ progress: { done, total } } satisfies QueryProgress))
  }
  try {
    const rows = await ask(sources, request, { signal: closed.signal, onProgress })
    begin(E.isLeft(rows) ? statusOf(rows.left.code) : 200)
    await pipeline(linesOf(rows), response)
  } catch (error) {
    if (!closed.signal.aborted && (error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
  }
}

export const queryEndpoint = ({ sourcesFor }: { sourcesFor: (caller: Caller) => QueryPorts }): Endpoint => ({
  takes: ({ path, headers }) =>
    path.startsWith('/api/') && !('smithy-protocol' in headers || 'x-amz-target' in headers),
  needsCaller: true,
  refusal: (error) => ({ status: statusOf(error.code), headers: HEADERS, body: Buffer.from(lineOf({ error })) }),
  answer(request, caller) {
    const whole = sourcesFor(caller)
    // Only a POST may write, since a link or an image can make a GET.
    const sources = sourcesWithin(
      request.method === 'POST' ? whole : { ...whole, record: undefined, call: undefined },
      caller,
    )
    return (response) => answerQuery(sources, request, response)
  },
})
