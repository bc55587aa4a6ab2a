// A thread of the sandbox's process, which kills it when an evaluation will not let go of the main thread. The parent
// could not do this: it may be dead, or so busy that it takes its own delay for the sandbox's.
import { writeSync } from 'node:fs'
import { workerData } from 'node:worker_threads'
import { OUT_OF_TIME } from './sandbox.js'

export interface Watch {
  /** One shared cell: a number that differs from each batch to the next, or 0 when idle. */
  readonly batchInProgress: Int32Array
  /** Another: the place in that batch of the evaluation that is running. */
  readonly place: Int32Array
  readonly batchLimitMs: number
  readonly parentPid: number
}

const TICK_MS = 25

const { batchInProgress, place, batchLimitMs, parentPid } = workerData as Watch

const watchBatch = (batch: number): void => {
  // Counting ticks, where a clock would not, forgives the time that the whole machine was suspended.
  for (let waitedMs = 0; waitedMs < batchLimitMs && process.ppid === parentPid; waitedMs += TICK_MS) {
    if (Atomics.wait(batchInProgress, 0, batch, TICK_MS) !== 'timed-out') return
  }
  try {
    writeSync(2, `${OUT_OF_TIME}${Atomics.load(place, 0)}`)
  } finally {
    process.kill(process.pid, 'SIGKILL')
  }
}

for (;;) {
  const batch = Atomics.load(batchInProgress, 0)
  if (batch === 0) Atomics.wait(batchInProgress, 0, 0)
  else watchBatch(batch)
}
