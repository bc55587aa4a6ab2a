// The page's calls to the server. Queries keep their server-side types, so a changed answer breaks the build and not
// the page.
import { cbor } from '@smithy/core/cbor'
import type { UpdateSubscriberRequest } from '../../../../domain/aggregates/subscriber/requests.js'
import type { Refusal, RefusalCode } from '../../../../domain/event-sourcing/refusal.js'
import type { Shown } from '../../../../projections/queries/history/show.js'
import { ASKED_AT, QUERY_CONTENT, type QueryError, type QueryProgress } from '../../../api/query-lines.js'
import type { AnswerOf, RequestOf } from '../../../queries/inspector.js'
import { pathOf } from '../../../queries/paths.js'
import type { QueryName } from '../../../queries/registry.js'
import type { Watch } from '../../../queries/sources.js'
import { fromServer } from './connection.js'
import { post, type Post } from './session.js'

let lastMs = 0

/**
 * Records the server's time for a query that takes a time. An age such as `1h` is counted on the server's clock, which
 * may differ from the browser's.
 */
const noteAnswerTime = (request: object, { headers }: Response): void => {
  if (['since', 'until', 'at'].some((member) => member in request))
    lastMs = Date.parse(headers.get(ASKED_AT) ?? '') || lastMs
}

/** Returns the server's time at the last such query. */
export const answerTimeMs = (): number => lastMs

/** The server refused the request, so repeating it would not help. */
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
    // Progress distinguishes a slow query from a server that hangs, so it is requested even where it is not shown.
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

interface Call extends Omit<Post, 'region' | 'account'> {
  /** The resource to change, which gives the call its region and its account. */
  readonly arn: string
}

/** How to read a refusal's message, by the content type of each API's responses. */
const MESSAGE_READERS: Readonly<Partial<Record<string, (response: Response) => Promise<string>>>> = {
  'application/cbor': async (response) =>
    (cbor.deserialize(new Uint8Array(await response.arrayBuffer())) as { Message: string }).Message,
  'application/x-amz-json-1.1': async (response) => ((await response.json()) as { message: string }).message,
  'application/json': async (response) => ((await response.json()) as { message: string }).message,
}

/** Calls an AWS operation as an SDK does, so it is authorized and recorded alike. Resolves with the request id. */
const call = async ({ arn, ...request }: Call): Promise<string> => {
  const [, , service, region, account] = arn.split(':')
  const response = await post({ ...request, service, region, account })
  const readMessage = MESSAGE_READERS[response.headers.get('content-type') ?? '']
  if (!readMessage) throw new Error(`The server does not answer as ledgerbus does (HTTP status ${response.status}).`)
  if (response.ok) return response.headers.get('x-amzn-requestid') ?? ''
  throw new Refused(await fromServer(readMessage(response)))
}

export const updateSubscriber = (request: UpdateSubscriberRequest): Promise<string> =>
  call({
    arn: request.SubscriberArn,
    path: '/service/AWSEventsV2/operation/UpdateSubscriber',
    headers: { 'content-type': 'application/cbor', 'smithy-protocol': 'rpc-v2-cbor' },
    body: new Uint8Array(cbor.serialize(request)),
  })

export const switchRule = (operation: 'EnableRule' | 'DisableRule', { arn, resource }: Shown): Promise<string> =>
  call({
    arn,
    path: '/',
    headers: { 'content-type': 'application/x-amz-json-1.1', 'x-amz-target': `AWSEvents.${operation}` },
    body: JSON.stringify({ Name: resource.Name, EventBusName: resource.EventBusName }),
  })

export const switchPipe = (action: 'start' | 'stop', { arn, name }: Shown): Promise<string> =>
  call({ arn, path: `/v1/pipes/${name}/${action}`, headers: {}, body: '' })
