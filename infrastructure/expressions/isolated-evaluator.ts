import type { Evaluation, ExpressionResult } from '../../domain/transform/expression.js'
import { evaluatorClosed, type Evaluator } from './evaluator.js'
import { TIME_LIMIT_MS, tooLarge, tooSlow, type EvaluatorOptions } from './limits.js'
import { createSandbox, TURN_MS, type Breach, type Reply, type Sandbox } from './sandbox.js'

const BATCH_CALLS_MAX = 512
const BATCH_CHARACTERS_MAX = 1024 * 1024
/** An evaluation that uses this share of its time limit marks its expressions as slow. */
const SLOW_SHARE = 0.1
/** How long they stay marked. */
const QUARANTINE_MS = 60_000

interface Call {
  readonly evaluation: Evaluation
  /** Stands for the subscriber, whose evaluations are likely to cost alike. */
  readonly key: string
  /** It was in a batch that was killed, so it runs alone to show whether it was the cause. */
  suspect: boolean
  resolve(results: readonly ExpressionResult[]): void
  reject(fault: unknown): void
}

interface Lane {
  readonly sandbox: Sandbox
  queue: Call[]
  busy: boolean
}

/**
 * Evaluates in batches, in child processes that can be killed. Expressions that have been slow move to a second
 * process and take turns there, so that a runaway with a long backlog holds up the others only once.
 */
export const createIsolatedEvaluator = ({ timeLimitMs = TIME_LIMIT_MS }: EvaluatorOptions = {}): Evaluator => {
  const newLane = (): Lane => ({ sandbox: createSandbox(timeLimitMs), queue: [], busy: false })
  const [ordinary, quarantine] = [newLane(), newLane()]
  const releaseTimers = new Map<string, NodeJS.Timeout>()
  let closed = false

  const enqueue = (call: Call): void => {
    const lane = releaseTimers.has(call.key) ? quarantine : ordinary
    lane.queue.push(call)
    if (lane.busy) return
    lane.busy = true
    setImmediate(() => void drain(lane))
  }

  const drain = async (lane: Lane): Promise<void> => {
    while (lane.queue.length > 0 && !closed) {
      const batch = takeBatch(lane.queue)
      try {
        const outcome = await lane.sandbox.run(batch.map(({ evaluation }) => evaluation))
        if (typeof outcome === 'string') onBreach(lane, batch, outcome)
        else onReply(lane, batch, outcome)
      } catch (fault) {
        for (const call of batch) call.reject(closed ? evaluatorClosed() : fault)
      }
    }
    for (const call of lane.queue.splice(0)) call.reject(evaluatorClosed())
    lane.busy = false
  }

  const onReply = (lane: Lane, batch: Call[], { results, lastTookMs }: Reply): void => {
    results.forEach((answer, at) => batch[at]?.resolve(answer))
    lane.queue.unshift(...batch.slice(results.length))
    const last = batch[results.length - 1]
    if (!last) return
    if (lastTookMs > timeLimitMs * SLOW_SHARE) markSlow(lane, last.key)
    else if (results.length < batch.length || lastTookMs > TURN_MS) sendToBack(lane, last.key)
  }

  const onBreach = (lane: Lane, batch: Call[], breach: Breach): void => {
    const [call, ...others] = batch
    // Memory may have been filled by earlier batches, so only a second death proves anything.
    if (call && others.length === 0 && (call.suspect || breach === 'time')) {
      const { message } = breach === 'time' ? tooSlow(timeLimitMs) : tooLarge()
      call.resolve(call.evaluation.expressions.map(() => ({ kind: 'error', message })))
      markSlow(lane, call.key)
    } else {
      for (const member of batch) member.suspect = true
      lane.queue.unshift(...batch)
    }
  }

  const markSlow = (lane: Lane, key: string): void => {
    clearTimeout(releaseTimers.get(key))
    releaseTimers.set(key, setTimeout(() => releaseTimers.delete(key), QUARANTINE_MS).unref())
    sendToBack(lane, key)
  }

  const sendToBack = (lane: Lane, key: string): void => {
    const calls = lane.queue
    lane.queue = calls.filter((call) => call.key !== key)
    for (const call of calls) if (call.key === key) enqueue(call)
  }

  return {
    evaluate: (evaluation) =>
      new Promise((resolve, reject) => {
        if (closed) reject(evaluatorClosed())
        else enqueue({ evaluation, key: evaluation.expressions.join(), suspect: false, resolve, reject })
      }),
    async close() {
      closed = true
      releaseTimers.forEach((timer) => clearTimeout(timer))
      await Promise.all([ordinary.sandbox.close(), quarantine.sandbox.close()])
    },
  }
}

const takeBatch = (queue: Call[]): Call[] => {
  let characters = 0
  const end = queue.findIndex(({ evaluation, key, suspect }, at) => {
    characters += evaluation.input.length + key.length
    return at > 0 && (suspect || queue[0]?.suspect || at === BATCH_CALLS_MAX || characters > BATCH_CHARACTERS_MAX)
  })
  return queue.splice(0, end === -1 ? queue.length : end)
}
