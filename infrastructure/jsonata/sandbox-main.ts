// The program that a sandbox runs. It ends when its channel to the parent closes.
import { setImmediate } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import type { Evaluation, ExpressionResult } from '../../domain/targets/transform/expression.js'
import { createInlineEvaluator } from './inline-evaluator.js'
import type { Measure } from './evaluator.js'
import { TIME_SLICE_MS, type Reply } from './sandbox.js'
import type { WatchdogData } from './watchdog.js'

/** Time for an evaluation to notice its own limit, which is cheaper than a new process. */
const GRACE_MS = 200

const timeLimitMs = Number(process.argv[2])
const evaluator = createInlineEvaluator({ timeLimitMs, measure: process.argv[4] as Measure })

const watch: WatchdogData = {
  batchInProgress: new Int32Array(new SharedArrayBuffer(4)),
  runningIndex: new Int32Array(new SharedArrayBuffer(4)),
  batchLimitMs: TIME_SLICE_MS + timeLimitMs + GRACE_MS,
  parentPid: Number(process.argv[3]),
}
new Worker(new URL('./watchdog.js', import.meta.url), { workerData: watch }).unref()

let batches = 0
const tellWatchdog = (batch: number): void => {
  Atomics.store(watch.batchInProgress, 0, batch)
  Atomics.notify(watch.batchInProgress, 0)
}

const answer = async (batch: readonly Evaluation[]): Promise<void> => {
  tellWatchdog((batches++ % 2 ** 30) + 1)
  const results: (readonly ExpressionResult[])[] = []
  const startedMs = performance.now()
  let elapsedMs = 0
  const tookMs: number[] = []
  for (const evaluation of batch) {
    Atomics.store(watch.runningIndex, 0, results.length)
    results.push(await evaluator.evaluate(evaluation))
    tookMs.push(performance.now() - startedMs - elapsedMs)
    elapsedMs += tookMs.at(-1)!
    if (elapsedMs > TIME_SLICE_MS) break
  }
  // Only once the event loop turns is it certain that the batch left nothing running.
  await setImmediate()
  tellWatchdog(0)
  process.send?.({ results, tookMs } satisfies Reply)
}

process.on('message', (batch: readonly Evaluation[]) => void answer(batch))
// An expression can make `$string` call a function of its own, as `toJSON`, and nothing awaits that.
process.on('unhandledRejection', () => undefined)
// A service manager signals every process of the service, and the server still has attempts to finish.
process.on('SIGTERM', () => undefined)
