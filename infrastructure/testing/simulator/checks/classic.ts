// Checks schedules, archives and the dead letters of rules. No law can, because each needs the records that retention
// has dropped, what a target received, or the knowledge that nothing was disturbed.
import type { DomainEvent } from '../../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../../domain/event-sourcing/recorded.js'
import { idOf } from '../../../../domain/event-sourcing/streams.js'
import { MINUTE_MS } from '../../../../domain/support/time.js'
import type { Story } from '../story.js'
import type { Violation, World } from '../world.js'

type Records = readonly RecordedEvent<DomainEvent>[]

/** A time in which a rule was enabled and had one schedule. Its instants are whole periods after `originMs`. */
interface Span {
  readonly fromMs: number
  toMs: number
  readonly originMs: number
  readonly periodMs: number
}

/** Reads only the expressions that stories use, and shares no code with the bus. */
const spanFrom = (schedule: string, fromMs: number): Span => {
  const [, form, minutes = 60] = /^(rate|cron)\((?:0 |(?:0\/)?(\d+))/.exec(schedule) ?? []
  return { fromMs, toMs: Infinity, originMs: form === 'rate' ? fromMs : 0, periodMs: Number(minutes) * MINUTE_MS }
}

const spansByRule = (records: Records): Map<string, Span[]> => {
  const spans = new Map<string, Span[]>()
  const rules = new Map<string, { schedule?: string; state?: string }>()
  const inForce = (arn: string) => (rules.get(arn)?.state === 'DISABLED' ? undefined : rules.get(arn)?.schedule)
  for (const { event, timeMs } of records) {
    if (!event.type.startsWith('Rule') || !('arn' in event) || !event.arn) continue
    const { arn } = event
    const before = inForce(arn)
    if (event.type === 'RuleCreated') rules.set(arn, event)
    if (event.type === 'RuleScheduleChanged') rules.set(arn, { ...rules.get(arn), schedule: event.schedule })
    if (event.type === 'RuleStateChanged') rules.set(arn, { ...rules.get(arn), state: event.state })
    if (event.type === 'RuleDeleted') rules.delete(arn)
    const after = inForce(arn)
    if (after === before) continue
    const earlier = spans.get(arn) ?? []
    for (const span of earlier) span.toMs = Math.min(span.toMs, timeMs)
    spans.set(arn, after ? [...earlier, spanFrom(after, timeMs)] : earlier)
  }
  return spans
}

/** How long a change may take to reach an undisturbed store and be read from it. */
const LAG_MS = 2000

const misfired = (world: World, { steps }: Story, records: Records): Violation | undefined => {
  const wasAlwaysUp = !world.wasDisturbed && !steps.some((step) => ['restart', 'sign', 'leap'].includes(step.do))
  const fired = new Map<string, number[]>()
  for (const { event } of records)
    for (const { scheduled, ruleArns: [arn = ''] = [] } of event.type === 'BusEventsPublished' ? event.entries : [])
      if (scheduled) fired.set(arn, [...(fired.get(arn) ?? []), scheduled.dueMs])
  const spans = spansByRule(records)
  const wrong = (arn: string, problem: string, ms: number) => ({
    check: 'schedules-fire-when-due',
    message: `${arn} ${problem} ${new Date(ms).toISOString()}.`,
  })

  const lagMs = world.wasDisturbed ? Infinity : LAG_MS
  const holds = ({ fromMs, toMs, originMs, periodMs }: Span, ms: number) =>
    ms > fromMs && ms <= toMs + lagMs && (ms - originMs) % periodMs === 0
  for (const [arn, instants] of fired) {
    const stray = instants.find((ms) => !spans.get(arn)?.some((span) => holds(span, ms)))
    if (stray !== undefined) return wrong(arn, 'fired, though its schedule was not due, for', stray)
  }
  for (const [arn, ofRule] of wasAlwaysUp ? spans : [])
    for (const { fromMs, toMs, originMs, periodMs } of ofRule) {
      const endMs = Math.min(toMs, world.clock.nowMs()) - LAG_MS
      for (let ms = fromMs - ((fromMs - originMs) % periodMs) + periodMs; ms < endMs; ms += periodMs)
        if (!fired.get(arn)?.includes(ms)) return wrong(arn, 'did not fire, though a server was up, for', ms)
    }
  return undefined
}

const misarchived = (records: Records): Violation | undefined => {
  const payloads = new Map<string, Uint8Array>()
  const held = new Set<string>()
  for (const { event, stream } of records) {
    if (event.type !== 'BusEventsPublished') continue
    for (const [index, { id: eventId, archived, replayed, scheduled }] of event.entries.entries()) {
      const payload = event.payloads[index]!
      if (!archived && !replayed && !scheduled) payloads.set(eventId, payload)
      if (!archived) continue
      const wrong = (problem: string) => ({
        check: 'archives-hold-events-once',
        eventId,
        message: `Event ${eventId} ${problem}.`,
      })
      const original = payloads.get(eventId)
      if (!original) return wrong('was archived, though it came from a replay, from a schedule or from nowhere')
      if (Buffer.compare(original, payload) !== 0) return wrong('was archived with other bytes')
      if (held.size === held.add(`${idOf(stream)} ${eventId}`).size) return wrong('was archived twice')
    }
  }
  return undefined
}

/** A connection's body parameters, and the method GET, make a request's body differ from the payload. */
const letterWithoutPayload = ({ stage, targets: { attempts } }: World): Violation | undefined => {
  if (stage.connectionAdds || stage.hookTakesGet) return undefined
  const letter = attempts.find(({ isDeadLetter, subscriberArn, entries, eventIds: [eventId], body }) => {
    const { RULE_ARN, TARGET_ARN, ERROR_MESSAGE } = entries?.[0]?.parameters.SqsParameters?.MessageAttributes ?? {}
    if (!isDeadLetter || !RULE_ARN || !ERROR_MESSAGE?.StringValue?.startsWith('ApiDestination returned')) return false
    return !attempts.some(
      (sent) =>
        sent.subscriberArn === subscriberArn &&
        sent.targetArn === TARGET_ARN?.StringValue &&
        sent.eventIds[0] === eventId &&
        sent.body === body,
    )
  })
  return (
    letter && {
      check: 'dead-letters-hold-the-payload',
      eventId: letter.eventIds[0],
      message: `A dead letter of ${letter.subscriberArn} holds ${letter.body}, which its target was never sent.`,
    }
  )
}

export const checkClassic = (world: World, story: Story, records: Records): Violation | undefined =>
  misfired(world, story, records) ?? misarchived(records) ?? letterWithoutPayload(world)
