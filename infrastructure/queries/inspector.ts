import * as E from 'fp-ts/lib/Either.js'
import { refuseUnknownMembers } from '../../domain/aws/unknown-members.js'
import { decodeQuery } from '../../domain/aws/violations.js'
import type { Result, RefusalCode } from '../../domain/event-sourcing/refusal.js'
import type { Query } from '../../projections/queries/context/query.js'
import { OperatorError } from '../support/operator-error.js'
import { QUERIES, QUERY_NAMES, type RegisteredQuery, type QueryName, type RawQueryContext } from './registry.js'
import type { QueryPorts, Watch } from './sources.js'

/** The error for a query that is refused, for example because it names nothing that exists. */
export class Unanswerable extends OperatorError {
  constructor(
    readonly code: RefusalCode,
    message: string,
  ) {
    super(message)
  }
}

type RowOf<Answer> = Answer extends AsyncIterable<infer Row> ? Row : never

type Method<Asked> =
  Asked extends RegisteredQuery<infer Form, infer Request, infer Answer>
    ? (request: Request, watch?: Watch) => Form extends 'answer' ? Promise<Answer> : AsyncIterable<RowOf<Answer>>
    : never

/** The investigations, whether the ledger is opened directly or reached through its server. */
export type Inspector = { readonly [Name in QueryName]: Method<(typeof QUERIES)[Name]> }

export type RequestOf<Name extends QueryName> = Parameters<Inspector[Name]>[0]

/** The answer to a query, or one row of it. */
export type AnswerOf<Name extends QueryName, Given = ReturnType<Inspector[Name]>> =
  Given extends Promise<infer Answer> ? Answer : RowOf<Given>

export type Rows = Iterable<object> | AsyncIterable<object>

/** Validates and runs one query. A single answer comes as one row. */
export const runQuery = async (records: RawQueryContext, name: QueryName, input: unknown): Promise<Result<Rows>> => {
  const registered = QUERIES[name]
  const query = (await registered.load()) as unknown as Query<unknown, object, RawQueryContext>
  // Ignoring a misspelt member would run a different query, or turn a dry run into a real one.
  const request = E.flatMap(refuseUnknownMembers(query.request, input, 'InvalidInput'), () =>
    decodeQuery(query.request, input),
  )
  const answer = E.isLeft(request) ? request : await query.ask(records, request.right)
  return E.isLeft(answer) ? answer : E.right(registered.form === 'rows' ? (answer.right as Rows) : [answer.right])
}

/** Builds an `Inspector`, with one method for each query, from a function that runs any of them. */
export const inspectorOver = (
  rowsOf: (name: QueryName, request: object, watch: Watch) => AsyncIterable<object>,
): Inspector => {
  const methods = QUERY_NAMES.map((name) => {
    const rows = (request = {}, watch: Watch = {}) => rowsOf(name, request, watch)
    const answer = async (request?: object, watch?: Watch) => {
      for await (const row of rows(request, watch)) return row
      throw new Error(`${name} was not answered`)
    }
    return [name, QUERIES[name].form === 'rows' ? rows : answer]
  })
  return Object.fromEntries(methods) as Inspector
}

export const rowsFrom = (sources: QueryPorts) =>
  async function* (name: QueryName, request: object, watch: Watch): AsyncGenerator<object> {
    const rows = await runQuery({ sources, watch }, name, request)
    if (E.isLeft(rows)) throw new Unanswerable(rows.left.code, rows.left.message)
    yield* rows.right
  }

export const createInspector = (sources: QueryPorts): Inspector => inspectorOver(rowsFrom(sources))

export const collect = async <Row>(rows: AsyncIterable<Row>): Promise<Row[]> => {
  const all: Row[] = []
  for await (const row of rows) all.push(row)
  return all
}
