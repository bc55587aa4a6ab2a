// The `Evaluator` port, and the limits that both implementations enforce. inline-evaluator.ts runs expressions on the
// caller's thread, and isolated-evaluator.ts runs them in child processes.
import type { Evaluation, ExpressionResult } from '../../domain/targets/transform/expression.js'

/** Runs subscribers' JSONata expressions. */
export interface Evaluator {
  /**
   * Returns one result for each expression, in order. A failing expression gives an `error` result. A rejection means
   * that the evaluator itself failed, so the caller tries again without using up one of the bus event's retries.
   */
  evaluate(evaluation: Evaluation): Promise<readonly ExpressionResult[]>
  close(): Promise<void>
}

export const evaluatorClosed = (): Error => new Error('The evaluator is closed')

/** The time limit of one evaluation, which all its expressions share. */
export const TIME_LIMIT_MS = 1000
/** The deepest that function calls may nest. A tail call replaces its caller, so it does not count. */
export const DEPTH_MAX = 100
export const BYTES_MAX = 10 * 1024 * 1024
/** The number of eight-byte values that fit in `BYTES_MAX`. */
export const ARRAY_LENGTH_MAX = BYTES_MAX / 8

/** Even the shortest text compiles to something, so each cache entry counts as this many characters more. */
const ENTRY_CHARACTERS = 64

/** Estimates the size of a cached compilation from the length of its source text. */
export const compiledSize = (_compiled: unknown, text: string): number => text.length + ENTRY_CHARACTERS

export const tooSlow = (timeLimitMs: number): Error => new Error(`The evaluation took longer than ${timeLimitMs} ms`)
export const tooDeep = (): Error => new Error(`The evaluation exceeded the stack depth of ${DEPTH_MAX} calls`)
export const tooLarge = (): Error => new Error('The evaluation needed more than 10 MiB of memory')

export interface EvaluatorOptions {
  readonly timeLimitMs?: number
}

/** How time is measured. Processor time does not count the waits of a busy machine against an evaluation. */
export type Measure = 'clock' | 'processor'
