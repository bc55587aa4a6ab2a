import * as E from 'fp-ts/lib/Either.js'
import { MASK } from '../../../domain/targets/http/mask.js'
import { categoryOf } from '../../../domain/event-sourcing/streams.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import type { Attempt, Explanation, SubscriberOutcome } from '../../queries/explain/answer.js'
import { explain } from '../../queries/explain/explain.js'
import { iso, law, type LawContext, type Violation } from '../law.js'
import type { Received } from '../observations.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { ERASED } from '../../../domain/event-sourcing/erased.js'

const isSame = ({ bodies }: Explanation, attempt: Attempt & { time: string }, request: Received): boolean => {
  const startedMs = Date.parse(attempt.time)
  if (request.at < startedMs || request.at > startedMs + attempt.durationMs) return false
  // Any other target takes a batch in a form of its own, and may refuse some of it.
  if (targetTypeOf(request.targetArn) !== 'api-destination')
    return attempt.code !== undefined || request.outcome !== 'pending'
  if ((attempt.code === undefined) !== (request.outcome === 'succeeded')) return false
  const shown = bodies[attempt.request?.body ?? -1]
  const hasSameBody =
    !shown || !('text' in shown) || shown.text.includes(MASK) || shown.text === ERASED || shown.text === request.body
  const hasSameHeaders = attempt.request?.headers.every(
    ([name, value]) => value.includes(MASK) || (request.headers[name.toLowerCase()] ?? value) === value,
  )
  return hasSameBody && hasSameHeaders !== false
}

/** A bus or an archive of this ledger receives no request: what it was sent is in the ledger. */
const isInLedger = (targetArn: string): boolean =>
  ['custom-bus', 'classic-bus', 'archive'].includes(targetTypeOf(targetArn) ?? '')

/** `outcomes` share a sender and a target, as those of a rule do if it has one ARN under several ids. */
const disagreementOn = (
  explanation: Explanation,
  outcomes: readonly SubscriberOutcome[],
  received: readonly Received[],
): string | undefined => {
  const left = [...received]
  for (const { timeline, verdict, targetArn } of outcomes) {
    const before = left.length
    for (const step of timeline) {
      if (step.type !== 'attempt' || !step.request) continue
      const place = left.findIndex((request) => isSame(explanation, step, request))
      if (place >= 0) left.splice(place, 1)
      else if (!isInLedger(targetArn))
        return `shows attempt ${step.number} at ${step.time}, but the target had no such request`
    }
    if (verdict === 'delivered' && left.length === before && !isInLedger(targetArn))
      return 'says that it was delivered, but the target had no request'
  }
  const [extra] = left
  const mayBeUnrecorded = outcomes.some(
    ({ maybeSentUnrecorded, verdict }) => maybeSentUnrecorded || verdict === 'waiting' || verdict === 'retrying',
  )
  return extra && !mayBeUnrecorded && !isInLedger(extra.targetArn)
    ? `says ${outcomes[0]?.verdict}, and does not account for the request that the target had at ${iso(extra.at)}`
    : undefined
}

const disagreement = async (context: LawContext): Promise<Violation | undefined> => {
  const { byEvent, eventIds } = context.receivedRequests
  const retained = new Set(eventIds.values())
  const hasDroppedEvents = [...context.truncations.keys()].some((stream) => categoryOf(stream) === 'events')
  // A pipe's requests name records by their sources' ids, and `stages-are-recorded` checks them.
  const isOfPipes = (id: string) => [...byEvent.get(id)!.keys()].every((arn) => parseArn(arn).service === 'pipes')
  const unknown = hasDroppedEvents ? undefined : [...byEvent.keys()].find((id) => !retained.has(id) && !isOfPipes(id))
  if (unknown !== undefined) return { cause: `A target had event ${unknown}, which was never published.` }

  for (const event of retained) {
    const answer = await explain.ask(context, { event })
    if (E.isLeft(answer)) return { cause: `explain has no answer for event ${event}: ${answer.left.message}` }
    const unexplained = new Map(byEvent.get(event))
    const alike = new Map<string, SubscriberOutcome[]>()
    for (const outcome of answer.right.subscribers) {
      const key = `${outcome.arn} ${outcome.targetArn}`
      if (!alike.get(key)?.push(outcome)) alike.set(key, [outcome])
    }
    for (const outcomes of alike.values()) {
      const { arn, targetArn } = outcomes[0]!
      const requests = unexplained.get(arn) ?? []
      const own = requests.filter((request) => request.targetArn === targetArn)
      const problem = disagreementOn(answer.right, outcomes, own)
      if (problem) return { cause: `Of event ${event} and ${arn}, explain ${problem}.` }
      if (own.length === requests.length) unexplained.delete(arn)
      else
        unexplained.set(
          arn,
          requests.filter((request) => request.targetArn !== targetArn),
        )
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
