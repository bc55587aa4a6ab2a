/** What one evaluation may take, all its expressions together. */
export const TIME_LIMIT_MS = 1000
/** Function calls in progress inside one another. A tail call replaces its caller, so it does not count. */
export const DEPTH_MAX = 100
export const BYTES_MAX = 10 * 1024 * 1024
/** As many eight-byte values as fit. */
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
