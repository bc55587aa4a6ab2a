import { fork, type ChildProcess } from 'node:child_process'
import type { Socket } from 'node:net'
import type { Evaluation, ExpressionResult } from '../../domain/targets/transform/expression.js'
import type { Measure } from './evaluator.js'

/** The answer to a batch. It may cover only the first evaluations, and always covers at least one. */
export interface Reply {
  readonly results: readonly (readonly ExpressionResult[])[]
  /** How long each of them took. */
  readonly tookMs: readonly number[]
}

/** After this long the sandbox replies with the results so far, so that the parent can let other keys go first. */
export const TIME_SLICE_MS = 25

/** The limit for which the process was killed. `at` is the index in the batch of the evaluation that was running. */
export type LimitExceeded = { readonly limit: 'time'; readonly at: number } | { readonly limit: 'memory' }

/** The watchdog writes this to standard error, followed by that index, before it kills the process. */
export const OUT_OF_TIME = 'out of time at '

/**
 * V8 cannot say what one evaluation uses, so this backs up the checks on single values. It has to hold the caches, a
 * batch, and 10 MiB of JSON as objects.
 */
const HEAP_MIB = 256
const STDERR_CHARACTERS_MAX = 2000
const CRASHES: readonly (string | number | null)[] = ['SIGABRT', 'SIGTRAP', 'SIGILL', 'SIGSEGV', 134]

export interface Sandbox {
  /** Runs one batch at a time. Rejects if the process fails for any reason other than an exceeded limit. */
  run(batch: readonly Evaluation[]): Promise<Reply | LimitExceeded>
  close(): Promise<void>
}

/**
 * Creates a child process for evaluations, which is started on demand and again after it dies. A worker thread will not
 * do: one allocation far beyond its `resourceLimits` aborts the whole process.
 */
export const createSandbox = (timeLimitMs: number, measure: Measure): Sandbox => {
  let current: { readonly child: ChildProcess; readonly gone: Promise<void> } | undefined
  let waiting: { resolve(outcome: Reply | LimitExceeded): void; reject(fault: Error): void } | undefined

  const start = () => {
    const child = fork(new URL('./sandbox-main.js', import.meta.url), [timeLimitMs, process.pid, measure].map(String), {
      execArgv: [`--max-old-space-size=${HEAP_MIB}`, '--disallow-code-generation-from-strings'],
      env: {}, // The server's environment holds secrets.
      serialization: 'advanced',
      detached: process.platform !== 'win32', // A terminal's Ctrl-C is for the server, which finishes its work first.
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    })
    let stderr = ''
    child.stderr?.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-STDERR_CHARACTERS_MAX)))
    child.on('message', (reply: Reply) => {
      holdOpen(child, false)
      waiting?.resolve(reply)
    })
    // A failure to start or to send is followed by 'close'.
    child.on('error', (error) => (stderr += error.message))
    const gone = new Promise<void>((resolve) => {
      child.once('close', (code, signal) => {
        current = undefined
        const [, at] = stderr.split(OUT_OF_TIME)
        if (at) waiting?.resolve({ limit: 'time', at: parseInt(at) })
        else if (CRASHES.includes(signal ?? code)) waiting?.resolve({ limit: 'memory' })
        else waiting?.reject(new Error(`The expression process ended with ${signal ?? code}. ${stderr}`.trim()))
        resolve()
      })
    })
    return { child, gone }
  }

  return {
    run: (batch) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject }
        const { child } = (current ??= start())
        holdOpen(child, true)
        if (child.connected) child.send(batch)
      }),
    async close() {
      if (!current) return
      const { child, gone } = current
      child.removeAllListeners('message')
      holdOpen(child, true)
      if (child.pid !== undefined) child.kill('SIGKILL')
      await gone
    },
  }
}

/** An idle sandbox must not keep its parent from exiting. */
const holdOpen = (child: ChildProcess, hold: boolean): void => {
  for (const handle of [child, child.channel, child.stderr as Socket | null]) handle?.[hold ? 'ref' : 'unref']()
}
