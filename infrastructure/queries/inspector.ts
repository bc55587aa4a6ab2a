import * as E from 'fp-ts/lib/Either.js'
import { refuseUnknownMembers } from '../../domain/aws/unknown-members.js'
import { decodeQuestion } from '../../domain/aws/violations.js'
import type { Result, RefusalCode } from '../../domain/event-sourcing/refusal.js'
import type { Query } from '../../projections/queries/context/query.js'
import { OperatorError } from '../support/operator-error.js'
import { QUERIES, QUERY_NAMES, type RegisteredQuery, type QueryName, type Records } from './registry.js'
import type { QueryPorts, Watch } from './sources.js'

/** The question has no answer: it names nothing that exists, say. */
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

/** The answer to a question, or one row of it. */
export type AnswerOf<Name extends QueryName, Given = ReturnType<Inspector[Name]>> =
  Given extends Promise<infer Answer> ? Answer : RowOf<Given>

export type Rows = Iterable<object> | AsyncIterable<object>

/** Puts one question. A single answer comes as one row. */
export const runQuery = async (records: Records, name: QueryName, input: unknown): Promise<Result<Rows>> => {
  const registered = QUERIES[name]
  const question = (await registered.load()) as unknown as Query<unknown, object, Records>
  // Dropping a misspelt member would answer another question, or turn a dry run into a real one.
  const request = E.flatMap(refuseUnknownMembers(question.request, input, 'InvalidInput'), () =>
    decodeQuestion(question.request, input),
  )
  const answer = E.isLeft(request) ? request : await question.ask(records, request.right)
  return E.isLeft(answer) ? answer : E.right(registered.form === 'rows' ? (answer.right as Rows) : [answer.right])
}

/** Gives each question its own method. */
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
