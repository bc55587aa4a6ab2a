// A thread of the sandbox's process, which kills the process when an evaluation blocks its main thread for too long.
// The parent could not do this: it may be dead, or so busy that it mistakes its own delay for the sandbox's.
import { writeSync } from 'node:fs'
import { workerData } from 'node:worker_threads'
import { OUT_OF_TIME } from './sandbox.js'

export interface WatchdogData {
  /** One shared cell: a number that differs from each batch to the next, or 0 when idle. */
  readonly batchInProgress: Int32Array
  /** Another shared cell: the index in that batch of the evaluation that is running. */
  readonly runningIndex: Int32Array
  readonly batchLimitMs: number
  readonly parentPid: number
}

const TICK_MS = 25

const { batchInProgress, runningIndex, batchLimitMs, parentPid } = workerData as WatchdogData

const watchBatch = (batch: number): void => {
  // Ticks are counted instead of reading a clock, so that time for which the machine was suspended does not count.
  for (let waitedMs = 0; waitedMs < batchLimitMs && process.ppid === parentPid; waitedMs += TICK_MS) {
    if (Atomics.wait(batchInProgress, 0, batch, TICK_MS) !== 'timed-out') return
  }
  try {
    writeSync(2, `${OUT_OF_TIME}${Atomics.load(runningIndex, 0)}`)
  } finally {
    process.kill(process.pid, 'SIGKILL')
  }
}

for (;;) {
  const batch = Atomics.load(batchInProgress, 0)
  if (batch === 0) Atomics.wait(batchInProgress, 0, 0)
  else watchBatch(batch)
}
