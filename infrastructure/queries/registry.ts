// Every question that a ledger answers. Each is a library call and a JSON endpoint by being listed here.
import type { Question } from '../../projections/queries/context/query.js'
import { evidenceOf, type ServedEvidence, type Sources, type Watch } from './sources.js'

/** For the questions that are about the stored form of the ledger, and so need more than its evidence. */
export interface Records {
  readonly sources: Sources
  readonly watch: Watch
}

export interface Inquiry<Form extends 'answer' | 'rows', Request, Answer> {
  readonly form: Form
  /** Loaded when first asked, so that neither the server nor a command starts slowly. */
  load(): Promise<Question<Request, Answer, Records>>
}

const ofRecords = <Form extends 'answer' | 'rows', Request, Answer>(
  form: Form,
  load: () => Promise<Question<Request, Answer, Records>>,
): Inquiry<Form, Request, Answer> => ({ form, load })

const ofEvidence = <Form extends 'answer' | 'rows', Request, Answer>(
  form: Form,
  load: () => Promise<Question<Request, Answer, ServedEvidence>>,
): Inquiry<Form, Request, Answer> =>
  ofRecords(form, async () => {
    const question = await load()
    return {
      request: question.request,
      ask: async ({ sources, watch }, request) => question.ask(await evidenceOf(sources, watch), request),
    }
  })

export const INQUIRIES = {
  resources: ofEvidence(
    'rows',
    async () => (await import('../../projections/queries/overview/resources.js')).resources,
  ),
  explain: ofEvidence('answer', async () => (await import('../../projections/queries/explain/explain.js')).explain),
  events: ofEvidence('rows', async () => (await import('../../projections/queries/search/events.js')).events),
  history: ofEvidence('rows', async () => (await import('../../projections/queries/history/history.js')).history),
  show: ofEvidence('answer', async () => (await import('../../projections/queries/history/show.js')).show),
  diff: ofEvidence('answer', async () => (await import('../../projections/queries/history/diff.js')).diff),
  whatIf: ofEvidence('answer', async () => (await import('../../projections/queries/what-if/what-if.js')).whatIf),
  redrive: ofEvidence('answer', async () => (await import('../../projections/queries/undelivered/redrive.js')).redrive),
  forecast: ofEvidence('answer', async () => (await import('../../projections/queries/forecast/forecast.js')).forecast),
  outcome: ofEvidence('answer', async () => (await import('../../projections/queries/forecast/outcome.js')).outcome),
  dismiss: ofEvidence('answer', async () => (await import('../../projections/queries/undelivered/dismiss.js')).dismiss),
  overview: ofEvidence('answer', async () => (await import('../../projections/queries/overview/overview.js')).overview),
  names: ofEvidence('rows', async () => (await import('../../projections/queries/overview/names.js')).names),
  arns: ofEvidence('answer', async () => (await import('../../projections/queries/overview/arns.js')).arns),
  activity: ofEvidence('answer', async () => (await import('../../projections/queries/overview/activity.js')).activity),
  failures: ofEvidence('answer', async () => (await import('../../projections/queries/overview/failures.js')).failures),
  newestEvents: ofEvidence(
    'rows',
    async () => (await import('../../projections/queries/overview/newest-events.js')).newestEvents,
  ),
  newestRecords: ofEvidence(
    'answer',
    async () => (await import('../../projections/queries/overview/newest-records.js')).newestRecords,
  ),
  record: ofEvidence('answer', async () => (await import('../../projections/queries/overview/record.js')).record),
  logs: ofEvidence('rows', async () => (await import('../../projections/queries/logs/logs.js')).logs),
  log: ofRecords('rows', async () => (await import('./log.js')).log),
  verify: ofRecords('answer', async () => (await import('./verify.js')).verify),
}

export type InquiryName = keyof typeof INQUIRIES

export const INQUIRY_NAMES = Object.keys(INQUIRIES) as InquiryName[]
