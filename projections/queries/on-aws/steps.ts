// Reads and words the steps that AWS recorded of bus events: dead letters, the records of bus logs, and PutEvents
// calls.
import type { ObservedStep, StepContents } from '../../../domain/aws-import/events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { excerptOf } from '../../../domain/support/excerpt.js'
import { readOne } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { StepPlace } from '../../resources/evidence.js'
import type { QueryContext } from '../context/query.js'
import { plural, sentences, withFullStop } from '../context/wording.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

export type SeenStep = ObservedStep & StepContents

const MESSAGE_LENGTH_MAX = 600

/** A log's records of one millisecond are put in the order in which such steps happen. */
const STAGES = [
  /^PutEvents/,
  /^EVENT_RECEIPT/,
  /^EVENT_/,
  /^RULE_MATCH_/,
  /RULE/,
  /^INVOCATION_START/,
  /_START$/,
  /_ATTEMPT_/,
  /^INVOCATION_(?!DLQ)/,
  /./,
]

const stageOf = ({ name }: SeenStep): number => STAGES.findIndex((stage) => stage.test(name))

const stepsAt = async (context: QueryContext, places: readonly StepPlace[]): Promise<SeenStep[]> => {
  const steps: SeenStep[] = []
  let recorded
  for (const { busId, revision, index } of places.toSorted((a, b) => a.revision - b.revision)) {
    if (recorded?.revision !== revision) recorded = await readOne(context, streams.evidence(busId), revision)
    if (recorded?.event.type !== 'StepsObserved') continue
    const { steps: all, payloads } = recorded.event
    const contents = isErased(payloads[index]) ? '{}' : Buffer.from(payloads[index]!).toString()
    steps.push({ ...all[index]!, ...(JSON.parse(contents) as StepContents) })
  }
  const timeOf = ({ timeMs = Number.MAX_SAFE_INTEGER }: SeenStep) => timeMs
  return steps.sort((a, b) => timeOf(a) - timeOf(b) || stageOf(a) - stageOf(b))
}

/** Lists the steps of one event on one bus, oldest first. Those whose time is not known come last. */
export const stepsOf = (context: QueryContext, busId: string, eventId: string): Promise<SeenStep[]> =>
  stepsAt(
    context,
    context.projections.evidence.stepsOf(eventId).filter((place) => place.busId === busId),
  )

export const stepsWithoutEventOf = (context: QueryContext, rule: ResourceEntry, limit: number): Promise<SeenStep[]> =>
  stepsAt(context, context.projections.evidence.stepsWithoutEvent(rule.id, limit))

const LOGGED: Readonly<Partial<Record<string, string>>> = {
  EVENT_RECEIPT: 'the bus received it',
  EVENT_INGEST_SUCCESS: 'the bus took it in',
  EVENT_INGEST_FAILURE: 'the bus failed to take it in',
  RULE_MATCH_START: 'matching began',
  RULE_MATCH: 'the rule matched it',
  NO_STANDARD_RULES_MATCHED: 'no rule matched it',
  INVOCATION_START: 'its delivery began',
  INVOCATION_THROTTLE_START: 'its delivery was throttled',
  INVOCATION_ATTEMPT_START: 'an attempt began',
  INVOCATION_ATTEMPT_SUCCESS: 'the target accepted it',
  INVOCATION_ATTEMPT_THROTTLE: 'an attempt was throttled',
  INVOCATION_ATTEMPT_RETRYABLE_FAILURE: 'an attempt failed, in a way that is retried',
  INVOCATION_ATTEMPT_PERMANENT_FAILURE: 'an attempt failed, in a way that is not retried',
  INVOCATION_SUCCESS: 'the target accepted it',
  INVOCATION_FAILURE: 'its delivery failed',
  INVOCATION_DLQ: 'it was sent to the dead-letter queue',
}

export const stepInWords = (step: SeenStep): string => {
  const {
    evidence,
    name,
    actor,
    code,
    status,
    exhausted,
    attempts,
    retries,
    targetArns: [targetArn] = [],
    message,
  } = step
  const error = message && withFullStop(excerptOf(message, MESSAGE_LENGTH_MAX))
  if (evidence === 'cloudtrail') return `CloudTrail shows that ${actor ?? 'an unknown caller'} published it.`
  if (evidence === 'dead-letter')
    return sentences(
      `A dead letter shows that its delivery${targetArn ? ` to ${targetArn}` : ''} failed${code ? ` with ${code}` : ''}.`,
      error,
      exhausted &&
        `It reached ${exhausted}${retries === undefined ? '' : ` after ${retries} ${retries === 1 ? 'retry' : 'retries'}`}.`,
      code === 'TIMEOUT' && 'The target may have acted on it all the same.',
    )
  const details = [
    attempts && (name.includes('_ATTEMPT_') ? `attempt ${attempts}` : plural(attempts, 'attempt')),
    status && `status ${status}`,
  ].filter(Boolean)
  return sentences(
    `The bus's log shows ${LOGGED[name] ? `that ${LOGGED[name]}` : name}${details.length > 0 ? ` (${details.join(', ')})` : ''}.`,
    error,
  )
}
