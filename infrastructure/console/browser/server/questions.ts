// The investigations' endpoints, under their own types: a change to an answer breaks the build, not the page.
import type { Refusal, RefusalCode } from '../../../../domain/event-sourcing/refusal.js'
import { QUERY_CONTENT, type QueryError, type QueryProgress } from '../../../api/query-lines.js'
import type { QueryName } from '../../../queries/registry.js'
import type { AnswerOf, RequestOf } from '../../../queries/inspector.js'
import { pathOf } from '../../../queries/paths.js'
import type { Watch } from '../../../queries/sources.js'
import { noteAnswerTime } from './answer-time.js'
import { fromServer } from './connection.js'
import { post } from './session.js'

/** The server understood, and said no. Asking again would not help. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly code?: RefusalCode,
  ) {
    super(message)
  }
}

const errorOf = ({ code, message }: Refusal): Error =>
  code === 'Internal' || code === 'Throttling' ? new Error(message) : new Refused(message, code)

async function* linesOf(body: ReadableStream<BufferSource>): AsyncGenerator<string> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader()
  const read = () => fromServer(reader.read())
  let rest = ''
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const [first, ...others] = chunk.value.split('\n')
    const lines = [rest + first, ...others]
    rest = lines.pop() ?? ''
    yield* lines
  }
}

export async function* rowsOf<Name extends QueryName>(
  name: Name,
  request: RequestOf<Name>,
  { signal, onProgress }: Watch = {},
): AsyncGenerator<AnswerOf<Name>> {
  const response = await post({
    path: pathOf(name),
    // Progress tells a long question from a server that hangs, so it is asked for even where it is not shown.
    query: { progress: 'true' },
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(request),
    signal,
  })
  noteAnswerTime(request, response)
  if (response.headers.get('content-type') !== QUERY_CONTENT || !response.body)
    throw new Error(`The server does not answer as ledgerbus does (HTTP status ${response.status}).`)
  for await (const line of linesOf(response.body)) {
    const row = JSON.parse(line) as Partial<QueryError & QueryProgress>
    if (row.error) throw errorOf(row.error)
    if (row.progress) onProgress?.(row.progress.done, row.progress.total)
    else yield row as AnswerOf<Name>
  }
}

export const askAll = async <Name extends QueryName>(name: Name, request: RequestOf<Name>, watch?: Watch) => {
  const rows: AnswerOf<Name>[] = []
  for await (const row of rowsOf(name, request, watch)) rows.push(row)
  return rows
}

export const ask = async <Name extends QueryName>(name: Name, request: RequestOf<Name>, watch?: Watch) => {
  const [answer] = await askAll(name, request, watch)
  if (answer === undefined) throw new Error('The server ended its answer early.')
  return answer
}
