import { LRUCache } from 'lru-cache'
import { performance } from 'node:perf_hooks'
import { describeFailure, type Evaluation, type ExpressionResult } from '../../domain/targets/transform/expression.js'
import { compile, type Compiled, type Run } from './compile.js'
import {
  BYTES_MAX,
  compiledSize,
  evaluatorClosed,
  TIME_LIMIT_MS,
  type Evaluator,
  type EvaluatorOptions,
  type Measure,
} from './evaluator.js'

const CACHED_CHARACTERS_MAX = 1024 * 1024
/** JSONata takes roughly this many steps in a millisecond. */
const STEPS_PER_MS = 1000

const wallClockLimit = (limitMs: number): Run['isLate'] => {
  const deadlineMs = performance.now() + limitMs
  return () => performance.now() > deadlineMs
}

/** Reading the processor time is slow, so the first half of the limit is taken from the clock. */
const cpuTimeLimit = (limitMs: number): Run['isLate'] => {
  const startedMs = performance.now()
  let halfway: NodeJS.CpuUsage | undefined
  return () => {
    const elapsedMs = performance.now() - startedMs
    if (elapsedMs < limitMs / 2) return false
    const { user, system } = process.cpuUsage((halfway ??= process.cpuUsage()))
    return elapsedMs > limitMs && (user + system) / 1000 > limitMs / 2
  }
}

const stepLimit = (limitMs: number): Run['isLate'] => {
  let stepsLeft = limitMs * STEPS_PER_MS
  return (steps) => (stepsLeft -= steps) < 0
}

interface InlineOptions extends EvaluatorOptions {
  /** Measures time in steps, so that the result does not depend on the machine. */
  readonly countsSteps?: boolean
  readonly measure?: Measure
}

/**
 * Creates an evaluator that runs on the caller's thread. The limits are checked between steps, so one slow or
 * memory-hungry built-in function runs to its end. Untrusted expressions therefore belong in the isolated evaluator.
 */
export const createInlineEvaluator = (options: InlineOptions = {}): Evaluator => {
  const { timeLimitMs = TIME_LIMIT_MS, countsSteps, measure } = options
  const startTiming = countsSteps ? stepLimit : measure === 'processor' ? cpuTimeLimit : wallClockLimit
  const compiled = new LRUCache<string, Compiled>({
    maxSize: CACHED_CHARACTERS_MAX,
    sizeCalculation: compiledSize,
    memoMethod: compile,
  })
  let latest: Promise<unknown> = Promise.resolve()
  let closed = false

  const run = async ({ expressions, input, nowMs, seed, roundsNumbers }: Evaluation): Promise<ExpressionResult[]> => {
    const isLate = startTiming(timeLimitMs)
    const results: ExpressionResult[] = []
    let bytesLeft = BYTES_MAX
    for (const text of expressions) {
      try {
        const result = await compiled.memo(text)({
          input,
          roundsNumbers,
          bytesMax: bytesLeft,
          nowMs,
          seed: `${results.length}/${seed}`,
          timeLimitMs,
          isLate,
        })
        if ('text' in result) bytesLeft -= Buffer.byteLength(result.text)
        results.push(result)
      } catch (failure) {
        results.push({ kind: 'error', message: describeFailure(failure) })
      }
    }
    return results
  }

  return {
    evaluate(evaluation) {
      if (closed) return Promise.reject(evaluatorClosed())
      // Evaluations run one at a time, so that none is charged for another's time.
      const results = latest.then(() => run(evaluation))
      latest = results
      return results
    },
    async close() {
      closed = true
      await latest
    },
  }
}
