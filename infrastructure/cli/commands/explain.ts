import { startOf } from '../../../domain/support/excerpt.js'
import { unverifiedInWords } from '../../../projections/queries/context/callers.js'
import { exactDuration } from '../../../projections/queries/context/duration.js'
import type { Attempt, Explanation, SubscriberOutcome, Step } from '../../../projections/queries/explain/answer.js'
import type { ExplainRequest } from '../../../projections/queries/explain/explain.js'
import { type Verdict, isArchived } from '../../../projections/queries/explain/verdicts.js'
import type { ShownPayload } from '../../../projections/queries/context/payload.js'
import { plural } from '../../../projections/queries/context/wording.js'
import { damageLines, printEach, styled, type Line, type OutputOptions, type Styled } from '../terminal.js'
import { inspect, type ReadOptions } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { sameJson } from '../../../domain/support/json/canonical.js'

export interface ExplainOptions extends ReadOptions, OutputOptions, Omit<ExplainRequest, 'event'> {
  readonly all?: boolean
}

/** With more subscribers than this, those that need no attention get no timeline. */
const IN_FULL_MAX = 3
const PER_VERDICT_MAX = 5
/** Of a long run of attempts, this many are shown at each end. */
const ATTEMPTS_AT_EACH_END = 3
const TEXT_LENGTH_MAX = 600

const COLOURS: Readonly<Record<Verdict, Styled['style']>> = {
  'dead-lettered': 'red',
  dropped: 'red',
  expired: 'red',
  retrying: 'yellow',
  waiting: 'yellow',
  skipped: 'yellow',
  abandoned: 'yellow',
  erased: 'yellow',
  returned: 'yellow',
  delivered: 'green',
  matched: 'green',
  'filtered-out': 'cyan',
  'not-subscribed': 'dim',
  'no-evidence': 'dim',
}

const needsAttention = ({ verdict }: SubscriberOutcome): boolean => ['red', 'yellow'].includes(COLOURS[verdict])

interface Rendering {
  readonly answer: Explanation
  readonly all: boolean
}

/** Only rules see the events of a classic bus. */
const isRule = ({ answer }: Rendering): boolean => parseResourceArn(answer.event.busArn).kind === 'event-bus'

const payloadText = ({ all }: Rendering, payload: ShownPayload): string => {
  const text = 'text' in payload ? payload.text : `(Base64) ${payload.base64}`
  const start = all ? text : startOf(text, TEXT_LENGTH_MAX)
  return start === text ? text : `${start}… (${plural(text.length - start.length, 'more character')})`
}

const detail = (text: string): Line => [styled('dim', `      ${text}`)]

const callLines = (rendering: Rendering, { request, parameters }: Pick<Attempt, 'request' | 'parameters'>): Line[] => {
  const body = rendering.answer.bodies[request?.body ?? -1]
  return [
    ...(request ? [`> ${request.method} ${request.url}`] : []),
    ...(request?.headers ?? []).map(([name, value]) => `> ${name}: ${value}`),
    ...(parameters ? [`> ${payloadText(rendering, { text: JSON.stringify(parameters) })}`] : []),
    ...(body ? [`> ${payloadText(rendering, body)}`] : []),
  ].map(detail)
}

const requestLines = (rendering: Rendering, attempt: Attempt): Line[] => {
  const { type, expression, reason } = attempt.transformer
  if (rendering.answer.record && !attempt.request) return []
  const heading = rendering.answer.record
    ? `Target${expression ? `, with the template ${expression}` : ''}`
    : `${isRule(rendering) ? 'Input' : 'Transformer'} ${type}${expression ? ` ${expression}` : ''}. ${reason}`
  return [detail(heading), ...callLines(rendering, attempt)]
}

const enrichmentLines = (rendering: Rendering, { enrichment }: Attempt, previous?: Attempt): Line[] => {
  if (!enrichment?.request) return []
  const { template, request, parameters, answer = -1, status, durationMs, waitMs } = enrichment
  const isSame = sameJson([request, parameters], [previous?.enrichment?.request, previous?.enrichment?.parameters])
  const body = rendering.answer.bodies[answer]
  return [
    detail(`Enrichment${template ? `, with the template ${template}` : ''}${isSame ? ', asked as before' : ''}`),
    ...(isSame ? [] : callLines(rendering, enrichment)),
    detail(`< ${status ?? 'no status'} after ${durationMs} ms${body ? `: ${payloadText(rendering, body)}` : ''}`),
    ...(waitMs ? [detail(`The answer waited ${exactDuration(waitMs)} for the target's rate limit.`)] : []),
  ]
}

/** The request is shown only when it differs from the one before. */
const attemptLines = (rendering: Rendering, attempt: Attempt, previous?: Attempt): Line[] => {
  const sent = ({ request, transformer, parameters }: Attempt) => JSON.stringify([request, transformer, parameters])
  const { response, targetRequestId } = attempt
  return [
    ...enrichmentLines(rendering, attempt, previous),
    ...(previous && sent(previous) === sent(attempt) ? [] : requestLines(rendering, attempt)),
    ...(targetRequestId ? [detail(`< request id ${targetRequestId}`)] : []),
    ...(response ? [detail(`< ${payloadText(rendering, { text: response })}`)] : []),
  ]
}

/** Returns a step's text. The reason is printed just above, so an end that it already describes is only named. */
const stepText = (step: Step, reason: string): string => {
  if (step.type !== 'ended') return step.text
  if (reason.includes(step.text)) return `${step.end.replace(/^./, (first) => first.toUpperCase())}.`
  // What follows is the attempt just above.
  return step.end === 'returned' ? step.text.replace(/(?<=failed attempt):.*/s, '.') : step.text
}

/** Summarises the attempts that are left out, and totals the waits between them by cause. */
const hiddenInWords = (hidden: readonly Step[]): string => {
  const totals = new Map<string, number>()
  for (const step of hidden)
    if (step.type === 'wait') totals.set(step.for, (totals.get(step.for) ?? 0) + step.durationMs)
  const waits = [...totals].map(([cause, durationMs]) => `${exactDuration(durationMs)} (${cause})`).join(', ')
  const attempts = plural(hidden.filter(({ type }) => type === 'attempt').length, 'more attempt')
  return waits ? `${attempts}, and waits of ${waits}` : attempts
}

const timelineLines = (rendering: Rendering, { timeline, reason }: SubscriberOutcome): Line[] => {
  const attempts = timeline.filter((step) => step.type === 'attempt')
  const [firstHidden] = rendering.all ? [] : attempts.slice(ATTEMPTS_AT_EACH_END, -ATTEMPTS_AT_EACH_END)
  const middle = firstHidden
    ? timeline.slice(timeline.indexOf(firstHidden), timeline.indexOf(attempts.at(-ATTEMPTS_AT_EACH_END)!))
    : []
  const hidden: Step[] = middle.filter(({ type }) => type === 'attempt' || type === 'wait')
  const kept = attempts.filter((step) => !hidden.includes(step))
  return timeline.flatMap((step): Line[] => {
    if (step === hidden[0]) return [[styled('dim', `  … ${hiddenInWords(hidden)}`)]]
    if (hidden.includes(step)) return []
    const line = ['  ', styled('dim', step.time), `  ${stepText(step, reason)}`]
    if (step.type === 'observed')
      return [
        line,
        ...[
          ['>', step.input],
          ['<', step.response],
        ].flatMap(([mark, text]) => (text ? [detail(`${mark} ${payloadText(rendering, { text })}`)] : [])),
      ]
    return step.type === 'attempt' ? [line, ...attemptLines(rendering, step, kept[kept.indexOf(step) - 1])] : [line]
  })
}

const heading = ({ kind, name, targetId, verdict, deletedAt }: SubscriberOutcome) => [
  kind === 'subscriber' ? '' : `${kind} `,
  styled('bold', name),
  ...(targetId === undefined ? [] : [', target ', styled('bold', targetId)]),
  deletedAt ? ` (${targetId === undefined ? 'deleted' : 'removed'})  ` : '  ',
  styled(COLOURS[verdict], verdict),
]

const inFull = (rendering: Rendering, outcome: SubscriberOutcome): Line[] => [
  '',
  heading(outcome),
  `  ${outcome.reason}`,
  ...(outcome.miss?.findings ?? []).filter((text) => !outcome.reason.includes(text)).map((text) => `  ${text}`),
  ...(outcome.miss?.filters ?? []).map(({ scope, pattern, number }): Line => [
    styled(
      'dim',
      `  ${outcome.kind === 'subscriber' ? `${scope} pattern` : number ? `Filter ${number}` : 'Pattern'}: ${pattern}`,
    ),
  ]),
  ...(isArchived(outcome) && !rendering.all ? [] : ['', ...timelineLines(rendering, outcome)]),
]

const subscriberLines = (rendering: Rendering): Line[] => {
  const { subscribers, counts } = rendering.answer
  if (rendering.all || subscribers.length <= IN_FULL_MAX)
    return subscribers.flatMap((outcome) => inFull(rendering, outcome))
  const urgent = subscribers.filter(needsAttention).slice(0, IN_FULL_MAX)
  const brief = Object.keys(counts).flatMap((verdict): Line[] => {
    const alike = subscribers.filter((outcome) => outcome.verdict === verdict && !urgent.includes(outcome))
    const rest = alike.length - PER_VERDICT_MAX
    return [
      ...alike.slice(0, PER_VERDICT_MAX).map((outcome) => [...heading(outcome), `  ${outcome.reason}`]),
      ...(rest > 0 ? [[styled('dim', `… and ${rest} more ${verdict}`)]] : []),
    ]
  })
  return [...urgent.flatMap((outcome) => inFull(rendering, outcome)), '', ...brief]
}

const eventLines = (rendering: Rendering): Line[] => {
  const { data, metadata, systemMetadata } = rendering.answer.event
  if (rendering.answer.record)
    return ['', [styled('bold', 'The record, as filters see it')], `  ${payloadText(rendering, data)}`]
  if (isRule(rendering))
    return [
      '',
      [
        styled(
          'bold',
          rendering.answer.event.lacksDetail ? 'What is known of the event' : 'The event, as patterns see it',
        ),
      ],
      `  ${payloadText(rendering, data)}`,
    ]
  return [
    '',
    [styled('bold', 'The event, as filters see it')],
    `  DATA             ${payloadText(rendering, data)}`,
    `  METADATA         ${metadata ? JSON.stringify(metadata) : '(none)'}`,
    `  SYSTEM_METADATA  ${JSON.stringify(systemMetadata)}`,
  ]
}

const forwardOf = ({ timeline }: SubscriberOutcome) => timeline.findLast((step) => step.type === 'attempt')?.forward

/** Suggests next commands: for the event's other buses, and for the subscriber that most needs attention. */
const nextCommands = ({ answer: { event, subscribers }, all }: Rendering): string[][] => {
  const outcome = subscribers.find((each) => !isArchived(each))
  const hops = [
    event.forwarded,
    ...subscribers.flatMap((outcome) => forwardOf(outcome) ?? []).slice(0, PER_VERDICT_MAX),
  ].flatMap((hop) => (hop ? [['explain', hop.eventId]] : []))
  if (!outcome) return hops
  const { verdict, reference, waits = [], deletedAt, imported } = outcome
  return [
    ...hops,
    ...(outcome.redrivableUntil ? [['redrive', reference, '--id', event.id]] : []),
    ...waits.flatMap((wait) =>
      wait.for === 'resume' ? [['resume', reference]] : wait.eventId ? [['explain', wait.eventId]] : [],
    ),
    ...(outcome.miss && !deletedAt
      ? [['what-if', reference, outcome.kind === 'rule' ? 'PUT-RULE.json' : 'UPDATE.json']]
      : []),
    ...(verdict === 'delivered' || (imported && outcome.kind === 'subscriber') ? [] : [['history', reference]]),
    ...(!all && subscribers.length > IN_FULL_MAX ? [['explain', event.id, '--subscriber', 'NAME']] : []),
  ]
}

export const explanationInWords = (
  answer: Explanation,
  { all = false, ...source }: Partial<ExplainOptions> = {},
): Line[] => {
  const rendering = { answer, all }
  const next = nextCommands(rendering)
  const unverified = unverifiedInWords(answer.unverifiedCallers)
  return [
    [styled('bold', answer.summary)],
    ...damageLines(answer),
    ...answer.notes,
    ...(unverified ? [[styled('dim', unverified)]] : []),
    ...subscriberLines(rendering),
    ...eventLines(rendering),
    ...(next.length > 0
      ? ['', [styled('bold', 'Next')], ...next.map((words) => `  ${suggestion(source, ...words)}`)]
      : []),
  ]
}

export const explain = async (event: string, options: ExplainOptions): Promise<void> => {
  const { subscriber, bus, json } = options
  const answer = await inspect(options, (inspector, watch) => inspector.explain({ event, subscriber, bus }, watch))
  // With --all there may be more lines than a call can take arguments.
  await printEach(json ? [JSON.stringify(answer)] : explanationInWords(answer, options), (line) => [line])
}
