import { setTimeout as pause } from 'node:timers/promises'
import type { Evaluation, ExpressionResult } from '../../domain/transform/expression.js'
import { evaluatorClosed, type Evaluator } from './evaluator.js'
import { TIME_LIMIT_MS, tooLarge, tooSlow, type EvaluatorOptions } from './limits.js'
import { createSandbox, TURN_MS, type Breach, type Reply, type Sandbox } from './sandbox.js'
import { Slowness } from './slowness.js'

const BATCH_CALLS_MAX = 512
const BATCH_CHARACTERS_MAX = 1024 * 1024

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
  const slowness = new Slowness(timeLimitMs)
  const closing = new AbortController()
  let closed = false

  const laneOf = (key: string): Lane => (slowness.isSlow(key) ? quarantine : ordinary)

  const enqueue = (call: Call): void => {
    const lane = laneOf(call.key)
    lane.queue.push(call)
    if (lane.busy) return
    lane.busy = true
    setImmediate(() => void drain(lane))
  }

  const drain = async (lane: Lane): Promise<void> => {
    while (lane.queue.length > 0 && !closed) {
      const batch = takeBatch(lane.queue)
      try {
        const startedMs = performance.now()
        const outcome = await lane.sandbox.run(batch.map(({ evaluation }) => evaluation))
        const isBreach = 'limit' in outcome
        if (isBreach) onBreach(lane, batch, outcome)
        else onReply(lane, batch, outcome)
        // A runaway with a backlog would otherwise take a whole core from the server.
        if (lane === quarantine && (isBreach || outcome.results.every(hasFailed)))
          await pause(Math.min(performance.now() - startedMs, timeLimitMs), undefined, { signal: closing.signal })
      } catch (fault) {
        for (const call of batch) call.reject(closed ? evaluatorClosed() : fault)
      }
    }
    for (const call of lane.queue.splice(0)) call.reject(evaluatorClosed())
    lane.busy = false
  }

  const onReply = (lane: Lane, batch: Call[], { results, tookMs }: Reply): void => {
    results.forEach((answer, at) => {
      const call = batch[at]!
      call.resolve(answer)
      slowness.charge(call.key, tookMs[at]!)
    })
    lane.queue.unshift(...batch.slice(results.length))
    if (results.length < batch.length || tookMs.at(-1)! > TURN_MS) sendToBack(lane, batch[results.length - 1]!.key)
  }

  const onBreach = (lane: Lane, batch: Call[], breach: Breach): void => {
    const suspects = breach.limit === 'time' ? [batch[breach.at]!] : batch
    const call = suspects[0]!
    // Earlier evaluations may have filled the memory or left something running, so only a death alone proves anything.
    if (batch.length === 1 && (call.suspect || breach.limit === 'time')) {
      const { message } = breach.limit === 'time' ? tooSlow(timeLimitMs) : tooLarge()
      call.resolve(call.evaluation.expressions.map(() => ({ kind: 'error', message })))
    } else {
      for (const suspect of suspects) suspect.suspect = true
      lane.queue.unshift(...batch)
    }
    if (suspects.some(({ key }) => key !== call.key)) return
    slowness.charge(call.key, Infinity)
    sendToBack(lane, call.key)
  }

  /** Also moves its calls to the other lane, if they now belong there. */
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
      closing.abort()
      slowness.clear()
      await Promise.all([ordinary.sandbox.close(), quarantine.sandbox.close()])
    },
  }
}

const hasFailed = (results: readonly ExpressionResult[]): boolean => results.some(({ kind }) => kind === 'error')

const takeBatch = (queue: Call[]): Call[] => {
  let characters = 0
  const end = queue.findIndex(({ evaluation, key, suspect }, at) => {
    characters += evaluation.input.length + key.length
    return at > 0 && (suspect || queue[0]?.suspect || at === BATCH_CALLS_MAX || characters > BATCH_CHARACTERS_MAX)
  })
  return queue.splice(0, end === -1 ? queue.length : end)
}
