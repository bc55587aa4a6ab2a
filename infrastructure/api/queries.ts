// The inspector's questions as GET endpoints. Each answers in JSON Lines, so that no answer has to fit in memory.
import * as E from 'fp-ts/lib/Either.js'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { refuse, type Refusable, type Refusal, type RefusalCode } from '../../domain/refusal.js'
import type { Inspector } from '../inspection/inspector.js'
import { OperatorError } from '../operator-error.js'
import { isLoopback } from './loopback.js'

export const QUERY_PREFIX = '/api/'
export const QUERY_CONTENT = 'application/x-ndjson'

/** The body of a refusal, and the last line of an answer that could not be finished. */
export interface QueryError {
  readonly error: Refusal
}

type Rows = Iterable<object> | AsyncIterable<object>

type Query = (
  inspector: Inspector,
  parameters: Readonly<Record<string, string | undefined>>,
  signal: AbortSignal,
) => Refusable<Rows> | Promise<Refusable<Rows>>

const QUERIES = new Map<string, Query>([
  ['resources', async (inspector, { named }) => E.right(await inspector.resources(named))],
  [
    'log',
    (inspector, { stream, after = '0', follow = 'false' }, signal) => {
      if (!/^\d{1,18}$/.test(after)) return refuse('InvalidInput', 'after must be a position in the ledger')
      if (follow !== 'true' && follow !== 'false') return refuse('InvalidInput', 'follow must be true or false')
      return E.right(inspector.log({ stream, after: BigInt(after), follow: follow === 'true' }, signal))
    },
  ],
])

const STATUSES: Partial<Record<RefusalCode, number>> = { AccessDenied: 403, UnknownOperation: 404 }

const HEADERS = {
  'content-type': QUERY_CONTENT,
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
}

export const isQuery = ({ method, url = '' }: IncomingMessage): boolean =>
  method === 'GET' && url.startsWith(QUERY_PREFIX)

const ask = async (inspector: Inspector, { url = '', headers }: IncomingMessage, signal: AbortSignal) => {
  // A page that has pointed its own name at this machine sends no Origin with a GET, but Host gives it away.
  if (!isLoopback(URL.parse(`http://${headers.host}`)?.hostname ?? ''))
    return refuse('AccessDenied', 'The Host header must name a loopback address')
  const { pathname, searchParams } = new URL(url, 'http://localhost')
  const query = QUERIES.get(pathname.slice(QUERY_PREFIX.length))
  return query
    ? query(inspector, Object.fromEntries(searchParams), signal)
    : refuse('UnknownOperation', `Under ${QUERY_PREFIX} there are only: ${[...QUERIES.keys()].join(', ')}`)
}

const lineOf = (row: object): string => `${JSON.stringify(row)}\n`

async function* linesOf(rows: Rows): AsyncGenerator<string> {
  try {
    for await (const row of rows) yield lineOf(row)
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error
    yield lineOf({ error: { code: 'Internal', message: error.message } } satisfies QueryError)
  }
}

/** Reads the ledger no faster than the client reads the answer, and stops when the response is closed. */
export const answerQuery = async (
  inspector: Inspector,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> => {
  const closed = new AbortController()
  response.once('close', () => closed.abort())
  const rows = await ask(inspector, incoming, closed.signal)
  if (E.isLeft(rows)) {
    response.writeHead(STATUSES[rows.left.code] ?? 400, HEADERS).end(lineOf({ error: rows.left } satisfies QueryError))
    return
  }
  response.writeHead(200, HEADERS).flushHeaders()
  await pipeline(linesOf(rows.right), response).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
  })
}
