// The list of all queries. Listing one here makes it a library call and a JSON endpoint.
import type { Query } from '../../projections/queries/context/query.js'
import { queryContextOf, type ServedQueryContext, type QueryPorts, type Watch } from './sources.js'

/** The context of the queries that examine stored records, and so need more than a `QueryContext`. */
export interface RawQueryContext {
  readonly sources: QueryPorts
  readonly watch: Watch
}

export interface RegisteredQuery<Form extends 'answer' | 'rows', Request, Answer> {
  readonly form: Form
  /** Imports the query on first use, so that neither the server nor a command starts slowly. */
  load(): Promise<Query<Request, Answer, RawQueryContext>>
}

const ofRecords = <Form extends 'answer' | 'rows', Request, Answer>(
  form: Form,
  load: () => Promise<Query<Request, Answer, RawQueryContext>>,
): RegisteredQuery<Form, Request, Answer> => ({ form, load })

const ofQueryContext =
  <Form extends 'answer' | 'rows'>(form: Form) =>
  <Request, Answer>(
    load: () => Promise<Query<Request, Answer, ServedQueryContext>>,
  ): RegisteredQuery<Form, Request, Answer> =>
    ofRecords(form, async () => {
      const query = await load()
      return {
        request: query.request,
        ask: async ({ sources, watch }, request) => query.ask(await queryContextOf(sources, watch), request),
      }
    })

const answer = ofQueryContext('answer')
const rows = ofQueryContext('rows')

export const QUERIES = {
  resources: rows(async () => (await import('../../projections/queries/overview/resources.js')).resources),
  explain: answer(async () => (await import('../../projections/queries/explain/explain.js')).explain),
  events: rows(async () => (await import('../../projections/queries/search/events.js')).events),
  history: rows(async () => (await import('../../projections/queries/history/history.js')).history),
  show: answer(async () => (await import('../../projections/queries/history/show.js')).show),
  diff: answer(async () => (await import('../../projections/queries/history/diff.js')).diff),
  whatIf: answer(async () => (await import('../../projections/queries/what-if/what-if.js')).whatIf),
  whatIfSetUp: answer(
    async () => (await import('../../projections/queries/what-if/set-ups/what-if-set-up.js')).whatIfSetUp,
  ),
  busesWithEvents: rows(
    async () => (await import('../../projections/queries/what-if/set-ups/what-if-set-up.js')).busesWithEvents,
  ),
  redrive: answer(async () => (await import('../../projections/queries/undelivered/redrive.js')).redrive),
  forecast: answer(async () => (await import('../../projections/queries/forecast/forecast.js')).forecast),
  outcome: answer(async () => (await import('../../projections/queries/forecast/outcome.js')).outcome),
  dismiss: answer(async () => (await import('../../projections/queries/undelivered/dismiss.js')).dismiss),
  update: answer(async () => (await import('../../projections/queries/update/update.js')).update),
  erase: answer(async () => (await import('../../projections/queries/erasure/erase.js')).erase),
  overview: answer(async () => (await import('../../projections/queries/overview/overview.js')).overview),
  names: rows(async () => (await import('../../projections/queries/overview/names.js')).names),
  arns: answer(async () => (await import('../../projections/queries/overview/arns.js')).arns),
  activity: answer(async () => (await import('../../projections/queries/overview/activity.js')).activity),
  failures: answer(async () => (await import('../../projections/queries/overview/failures.js')).failures),
  newestEvents: rows(async () => (await import('../../projections/queries/overview/newest-events.js')).newestEvents),
  newestRecords: answer(
    async () => (await import('../../projections/queries/overview/newest-records.js')).newestRecords,
  ),
  record: answer(async () => (await import('../../projections/queries/overview/record.js')).record),
  logs: rows(async () => (await import('../../projections/queries/logs/logs.js')).logs),
  log: ofRecords('rows', async () => (await import('./log.js')).log),
  verify: ofRecords('answer', async () => (await import('./verify.js')).verify),
}

export type QueryName = keyof typeof QUERIES

export const QUERY_NAMES = Object.keys(QUERIES) as QueryName[]
