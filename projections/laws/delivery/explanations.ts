import * as E from 'fp-ts/lib/Either.js'
import { MASK } from '../../../domain/targets/http/mask.js'
import { categoryOf } from '../../../domain/event-sourcing/streams.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import type { Attempt, Explanation, SubscriberOutcome } from '../../queries/explain/answer.js'
import { explain } from '../../queries/explain/explain.js'
import { iso, law, type LawContext, type Violation } from '../law.js'
import type { Received } from '../observations.js'

const isSame = ({ bodies }: Explanation, attempt: Attempt & { time: string }, request: Received): boolean => {
  const startedMs = Date.parse(attempt.time)
  if (request.at < startedMs || request.at > startedMs + attempt.durationMs) return false
  // Any other target takes a batch in a form of its own, and may refuse some of it.
  if (targetTypeOf(request.targetArn) !== 'api-destination')
    return attempt.code !== undefined || request.outcome !== 'pending'
  if ((attempt.code === undefined) !== (request.outcome === 'succeeded')) return false
  const shown = bodies[attempt.request?.body ?? -1]
  const hasSameBody = !shown || !('text' in shown) || shown.text.includes(MASK) || shown.text === request.body
  const hasSameHeaders = attempt.request?.headers.every(
    ([name, value]) => value.includes(MASK) || (request.headers[name.toLowerCase()] ?? value) === value,
  )
  return hasSameBody && hasSameHeaders !== false
}

const disagreementOn = (
  explanation: Explanation,
  outcome: SubscriberOutcome,
  received: readonly Received[],
): string | undefined => {
  // A target bus receives no request: what it was sent is in this ledger.
  if (targetTypeOf(outcome.targetArn) === 'custom-bus') return undefined
  const left = [...received]
  for (const step of outcome.timeline) {
    if (step.type !== 'attempt' || !step.request) continue
    const place = left.findIndex((request) => isSame(explanation, step, request))
    if (place < 0) return `shows attempt ${step.number} at ${step.time}, but the target had no such request`
    left.splice(place, 1)
  }
  if (outcome.verdict === 'delivered' && left.length === received.length)
    return 'says that it was delivered, but the target had no request'
  const [extra] = left
  const mayBeUnrecorded = outcome.maybeSentUnrecorded || outcome.verdict === 'waiting' || outcome.verdict === 'retrying'
  return extra && !mayBeUnrecorded
    ? `says ${outcome.verdict}, and does not account for the request that the target had at ${iso(extra.at)}`
    : undefined
}

const disagreement = async (context: LawContext): Promise<Violation | undefined> => {
  const { byEvent, eventIds } = context.receivedRequests
  const retained = new Set(eventIds.values())
  const hasDroppedEvents = [...context.truncations.keys()].some((stream) => categoryOf(stream) === 'events')
  const unknown = hasDroppedEvents ? undefined : [...byEvent.keys()].find((id) => !retained.has(id))
  if (unknown !== undefined) return { cause: `A target had event ${unknown}, which was never published.` }

  for (const event of retained) {
    const answer = await explain.ask(context, { event })
    if (E.isLeft(answer)) return { cause: `explain has no answer for event ${event}: ${answer.left.message}` }
    const unexplained = new Map(byEvent.get(event))
    for (const outcome of answer.right.subscribers) {
      const problem = disagreementOn(answer.right, outcome, unexplained.get(outcome.arn) ?? [])
      if (problem) return { cause: `Of event ${event} and ${outcome.arn}, explain ${problem}.` }
      unexplained.delete(outcome.arn)
    }
    const [omitted] = unexplained.keys()
    if (omitted !== undefined)
      return { cause: `A target had event ${event} from ${omitted}, which explain leaves out.` }
  }
  return undefined
}

export const explainAgreesWithTargets = law({
  name: 'explain-agrees-with-targets',
  statement:
    'Each request that `explain` shows is one that the target had, with the same time, content and outcome, and the target had no other unless `explain` says that it may have.',
  needs: 'received',
  watch: (context) => ({ finish: () => disagreement(context) }),
})
