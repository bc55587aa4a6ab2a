import { setTimeout as pause } from 'node:timers/promises'
import type { Evaluation, ExpressionResult } from '../../domain/targets/transform/expression.js'
import {
  evaluatorClosed,
  TIME_LIMIT_MS,
  tooLarge,
  tooSlow,
  type Evaluator,
  type EvaluatorOptions,
} from './evaluator.js'
import { FairQueue } from './fair-queue.js'
import { LaneChooser, LANES, SHORT_LIMIT, type Job, type LaneName } from './lanes.js'
import { createSandbox, type LimitExceeded, type Reply, type Sandbox } from './sandbox.js'

const BATCH_CALLS_MAX = 512
const BATCH_CHARACTERS_MAX = 1024 * 1024

/** The runaway lane pauses for this many times as long as a stopped evaluation took, so it uses a fifth of a core. */
const PAUSE_PER_RUNAWAY = 4
/** Results may be as large as their input, or as the largest bus event, without a pause. */
const UNPACED_CHARACTERS = 1024 * 1024
/** The server's thread copies, hashes and stores every result, so larger output is throttled to this rate. */
const PACED_CHARACTERS_PER_MS = 8 * 1024
/** Every process but that of the quick lane ends after being idle for this long. */
const IDLE_MS = 60_000

interface QueuedEvaluation extends Job {
  readonly evaluation: Evaluation
  /** Set if its batch was killed. It then runs alone, which shows whether it was the cause. */
  suspect: boolean
  resolve(results: readonly ExpressionResult[]): void
  reject(fault: unknown): void
}

interface Lane {
  readonly name: LaneName
  /** Whether the lane allows only a share of the time limit. Longer evaluations restart in the long lane. */
  readonly isShort: boolean
  readonly sandbox: Sandbox
  readonly queue: FairQueue<QueuedEvaluation>
  busy: boolean
  idleTimer?: NodeJS.Timeout
  /** Settles once the process that was idle has gone. */
  released?: Promise<void>
}

/** Creates an evaluator that runs batches in child processes, which can be killed. Each lane in use has one process. */
export const createIsolatedEvaluator = ({ timeLimitMs = TIME_LIMIT_MS }: EvaluatorOptions = {}): Evaluator => {
  const shortLimitMs = timeLimitMs * SHORT_LIMIT
  const newLane = (name: LaneName): Lane => {
    const isShort = name === 'quick' || name === 'slow'
    const sandbox = createSandbox(isShort ? shortLimitMs : timeLimitMs, isShort ? 'processor' : 'clock')
    return { name, isShort, sandbox, queue: new FairQueue(), busy: false }
  }
  const lanes = new Map(LANES.map((name) => [name, newLane(name)]))
  const chooser = new LaneChooser(timeLimitMs)
  const closing = new AbortController()
  let closed = false

  const enqueue = (call: QueuedEvaluation): void => {
    const lane = lanes.get(chooser.laneOf(call))!
    lane.queue.push(call)
    if (lane.busy) return
    lane.busy = true
    clearTimeout(lane.idleTimer)
    setImmediate(() => void drain(lane))
  }

  const drain = async (lane: Lane): Promise<void> => {
    await lane.released
    for (let batch = takeBatch(lane); batch.length > 0; batch = takeBatch(lane)) {
      try {
        if (closed) throw evaluatorClosed()
        const pauseMs = await run(lane, batch)
        if (pauseMs > 0) await pause(pauseMs, undefined, { signal: closing.signal }).catch(() => undefined)
      } catch (fault) {
        for (const call of batch) call.reject(closed ? evaluatorClosed() : fault)
      }
    }
    lane.busy = false
    if (lane.name === 'quick' || closed) return
    lane.idleTimer = setTimeout(() => void (lane.released = lane.sandbox.close()), IDLE_MS).unref()
  }

  /** Runs one batch, and returns how long the lane should then pause. */
  const run = async (lane: Lane, batch: QueuedEvaluation[]): Promise<number> => {
    const startedMs = performance.now()
    const outcome = await lane.sandbox.run(batch.map(({ evaluation }) => evaluation))
    const keys = new Set(batch.map(({ key }) => key))
    const lanesBefore = new Map([...keys].map((key) => [key, chooser.laneOfKey(key)]))
    const pauseMs =
      'limit' in outcome
        ? onLimitExceeded(lane, batch, outcome, performance.now() - startedMs)
        : onReply(lane, batch, outcome)
    for (const [key, before] of lanesBefore) {
      const after = chooser.laneOfKey(key)
      if (after === before && after === lane.name) continue
      for (const name of new Set([lane.name, before])) lanes.get(name)!.queue.remove(key).forEach(enqueue)
    }
    return pauseMs
  }

  const onReply = (lane: Lane, batch: QueuedEvaluation[], { results, tookMs }: Reply): number => {
    lane.queue.putBack(batch.slice(results.length))
    const limitMs = lane.isShort ? shortLimitMs : timeLimitMs
    let pauseMs = 0
    results.forEach((answer, at) => {
      const [call, ms] = [batch[at]!, tookMs[at]!]
      if (ms >= limitMs && hasFailed(answer)) {
        pauseMs += lane.isShort ? onOverrun(lane, call) : onStopped(lane, call, answer, ms)
        return
      }
      const pacedMs = excessOf(call, answer) / PACED_CHARACTERS_PER_MS
      call.resolve(answer)
      chooser.noteEnded(call, Math.min(ms, limitMs), pacedMs > 0)
      lane.queue.charge(call.key, ms + pacedMs)
      if (lane.name === 'large') pauseMs += pacedMs
    })
    return pauseMs
  }

  const onLimitExceeded = (lane: Lane, batch: QueuedEvaluation[], exceeded: LimitExceeded, tookMs: number): number => {
    const suspects = exceeded.limit === 'time' ? [batch[exceeded.at]!] : batch
    const call = suspects[0]!
    if (lane.isShort && suspects.every(({ key }) => key === call.key)) {
      lane.queue.putBack(batch.filter((other) => other !== call))
      return onOverrun(lane, call)
    }
    // Earlier evaluations may have filled the memory or left something running, so an evaluation is blamed only if the
    // process died while running it alone.
    if (batch.length === 1 && (call.suspect || exceeded.limit === 'time')) {
      const { message } = exceeded.limit === 'time' ? tooSlow(timeLimitMs) : tooLarge()
      const results = call.evaluation.expressions.map(() => ({ kind: 'error' as const, message }))
      return onStopped(lane, call, results, tookMs)
    }
    for (const suspect of suspects) suspect.suspect = true
    lane.queue.putBack(batch)
    return chargeWastedTime(lane, call, tookMs)
  }

  const onOverrun = (lane: Lane, call: QueuedEvaluation): number => {
    chooser.noteOverran(call)
    // It will run alone in the long lane, so a single kill there shows that it is the cause.
    call.suspect = true
    lane.queue.putBack([call])
    return 0
  }

  const onStopped = (
    lane: Lane,
    call: QueuedEvaluation,
    results: readonly ExpressionResult[],
    tookMs: number,
  ): number => {
    call.resolve(results)
    chooser.noteStopped(call)
    return chargeWastedTime(lane, call, tookMs)
  }

  /** Charges the key for time that gave no result, and returns how long the lane should pause. */
  const chargeWastedTime = (lane: Lane, call: QueuedEvaluation, tookMs: number): number => {
    lane.queue.charge(call.key, tookMs)
    // Replacing a process takes time too, but a suspended machine must not lengthen the pause.
    return lane.name === 'runaway' ? PAUSE_PER_RUNAWAY * Math.min(tookMs, 2 * timeLimitMs) : 0
  }

  return {
    evaluate: (evaluation) =>
      new Promise((resolve, reject) => {
        const { expressions, input, busId = '' } = evaluation
        if (closed) reject(evaluatorClosed())
        else enqueue({ evaluation, input, key: busId + expressions.join(), suspect: false, resolve, reject })
      }),
    async close() {
      closed = true
      closing.abort()
      for (const { idleTimer } of lanes.values()) clearTimeout(idleTimer)
      await Promise.all([...lanes.values()].map(({ sandbox }) => sandbox.close()))
    },
  }
}

const hasFailed = (results: readonly ExpressionResult[]): boolean => results.some(({ kind }) => kind === 'error')

/** Returns the number of characters by which the results exceed what may be made without a pause. */
const excessOf = ({ input }: QueuedEvaluation, results: readonly ExpressionResult[]): number => {
  const characters = results.reduce((sum, result) => sum + ('text' in result ? result.text.length : 0), 0)
  return Math.max(0, characters - Math.max(input.length, UNPACED_CHARACTERS))
}

/** A batch is answered as a whole, so only the short lanes mix keys in one. */
const takeBatch = ({ queue, isShort }: Lane): QueuedEvaluation[] => {
  let characters = 0
  return queue.take(({ input, key, suspect }, taken) => {
    characters += input.length + key.length
    const isAlone = suspect || taken[0]?.suspect || (!isShort && key !== taken[0]?.key)
    return !isAlone && taken.length < BATCH_CALLS_MAX && characters <= BATCH_CHARACTERS_MAX
  })
}
