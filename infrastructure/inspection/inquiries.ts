// Every question that a ledger answers. Each is a library call and a JSON endpoint by being listed here.
import type { Question } from '../../projections/investigations/evidence.js'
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
  resources: ofEvidence('rows', async () => (await import('../../projections/investigations/resources.js')).resources),
  explain: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/explain/explain.js')).explain,
  ),
  events: ofEvidence('rows', async () => (await import('../../projections/investigations/search/events.js')).events),
  history: ofEvidence(
    'rows',
    async () => (await import('../../projections/investigations/history/history.js')).history,
  ),
  show: ofEvidence('answer', async () => (await import('../../projections/investigations/history/show.js')).show),
  diff: ofEvidence('answer', async () => (await import('../../projections/investigations/history/diff.js')).diff),
  whatIf: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/what-if/what-if.js')).whatIf,
  ),
  redrive: ofEvidence('answer', async () => (await import('../../projections/investigations/redrive.js')).redrive),
  forecast: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/forecast/forecast.js')).forecast,
  ),
  outcome: ofEvidence('answer', async () => (await import('../../projections/investigations/outcome.js')).outcome),
  dismiss: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/undelivered/dismiss.js')).dismiss,
  ),
  overview: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/survey/overview.js')).overview,
  ),
  names: ofEvidence('rows', async () => (await import('../../projections/investigations/survey/names.js')).names),
  arns: ofEvidence('answer', async () => (await import('../../projections/investigations/survey/arns.js')).arns),
  activity: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/survey/activity.js')).activity,
  ),
  failures: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/survey/failures.js')).failures,
  ),
  newestEvents: ofEvidence(
    'rows',
    async () => (await import('../../projections/investigations/survey/newest-events.js')).newestEvents,
  ),
  newestRecords: ofEvidence(
    'answer',
    async () => (await import('../../projections/investigations/survey/newest-records.js')).newestRecords,
  ),
  record: ofEvidence('answer', async () => (await import('../../projections/investigations/survey/record.js')).record),
  logs: ofEvidence('rows', async () => (await import('../../projections/investigations/logs/logs.js')).logs),
  log: ofRecords('rows', async () => (await import('./log.js')).log),
  verify: ofRecords('answer', async () => (await import('./verify.js')).verify),
}

export type InquiryName = keyof typeof INQUIRIES

export const INQUIRY_NAMES = Object.keys(INQUIRIES) as InquiryName[]
