import type jsonata from 'jsonata'
import { clearImmediate, setImmediate } from 'node:timers'
import {
  describeFailure,
  parseExpression,
  partsOf,
  type ExpressionResult,
} from '../../domain/targets/transform/expression.js'
import { ENTROPY, entropyFrom, FUNCTIONS } from './functions.js'
import { ARRAY_LENGTH_MAX, tooSlow } from './evaluator.js'
import { LinearRegex } from './linear-regex.js'
import { makeFunctionsExact } from './numbers/functions.js'
import { withDigits } from './numbers/json.js'
import { LONG_NUMBERS, LongNumbers, NEEDS_EXACT_OPERATORS } from './numbers/long-numbers.js'
import { concatenates, rewriteSourcesOfLongNumbers, rewriteUsesOfLongNumbers } from './numbers/operators.js'
import { leaveUnsupervised, needsSupervision, supervise } from './supervisor.js'
import { parseData, toResult } from './values.js'

/** The input and limits of one run of one expression. */
export interface Run {
  /** The JSON text bound to `$events`. */
  readonly input: string
  readonly roundsNumbers: boolean | undefined
  /** The size limit of the result. */
  readonly bytesMax: number
  readonly nowMs: number
  readonly seed: string
  readonly timeLimitMs: number
  /** Returns whether time has run out. It is given the number of steps taken since the previous call. */
  readonly isLate: (steps: number) => boolean
}

/** JSONata's options offer no clock and no way to stop an evaluation, so both are set on its frames. */
interface Frame extends jsonata.Environment {
  timestamp: Date
  /** Called on the outermost frame before each step. */
  guardrails: () => void
}

const ON_NEW_FRAME = Symbol.for('jsonata.__createFrame_push')

// Reading the clock costs a good part of what a step does.
const STEPS_PER_CLOCK_READING = 16

export type Compiled = (run: Run) => Promise<ExpressionResult>

/**
 * How an expression handles numbers.
 * - `ordinary` is used until the run meets a number that JSONata's operators would change.
 * - `exact` keeps every number intact, and is slower.
 * - `rounding` is unmodified JSONata.
 */
type Mode = 'ordinary' | 'exact' | 'rounding'

/** Compiles an expression. The result can be run any number of times, but not concurrently. */
export const compile = (text: string): Compiled => {
  const ordinary = compileFor('ordinary', text)
  let exact: Compiled | undefined
  return (run) => {
    if (run.roundsNumbers) return compileFor('rounding', text)(run)
    // A run depends on nothing but what it is given, so it can start again.
    return ordinary(run).catch((failure: unknown) => {
      if (failure !== NEEDS_EXACT_OPERATORS) throw failure
      return (exact ??= compileFor('exact', text))(run)
    })
  }
}

const compileFor = (mode: Mode, text: string): Compiled => {
  const options: jsonata.JsonataOptions = { RegexEngine: LinearRegex as unknown as RegExpConstructor }
  const expression = parseExpression(text, options)
  const parts = partsOf(expression.ast())
  const supervised = needsSupervision(parts)
  const kept = { long: mode === 'exact', preciseFractions: mode === 'exact' || !parts.some(concatenates) }
  if (mode !== 'rounding') rewriteSourcesOfLongNumbers(parts, text)
  if (mode === 'exact') rewriteUsesOfLongNumbers(parts)
  if (supervised) options.sequence = ARRAY_LENGTH_MAX
  for (const [name, definition] of FUNCTIONS) {
    if (text.includes(`$${name}`)) expression.registerFunction(name, ...definition)
  }
  const assign = expression.assign.bind(expression) as (name: string | symbol, value: unknown) => void
  // JSONata shows its library only to a frame, so the functions are replaced in the first run.
  let replacesFunctions = mode !== 'rounding'
  const readsInput = text.includes('$events')

  return async ({ input, bytesMax, nowMs, seed, timeLimitMs, isLate }) => {
    const numbers = new LongNumbers(kept)
    const reader = mode === 'rounding' ? undefined : numbers
    // JSONata sometimes writes to its input, so runs do not share one.
    numbers.events = readsInput ? parseData(input, reader) : undefined
    const timestamp = new Date(nowMs)
    let outermost: Frame | undefined
    // When one member of an object or array fails, JSONata leaves the others running.
    let ended = false
    let steps = 0
    const checkTime = (): void => {
      if (ended || isLate(STEPS_PER_CLOCK_READING)) throw tooSlow(timeLimitMs)
    }
    const guardrails = (): void => {
      if (++steps % STEPS_PER_CLOCK_READING === 0) checkTime()
    }

    assign(ON_NEW_FRAME, (enclosing: Frame, frame: Frame) => {
      frame.timestamp = timestamp
      if (outermost) return
      outermost = frame
      if (replacesFunctions) makeFunctionsExact(enclosing, text)
      replacesFunctions = false
      frame.bind('events', numbers.events)
      frame.bind(LONG_NUMBERS, reader)
      frame.bind(ENTROPY, entropyFrom(seed))
      if (supervised) supervise(frame)
      else leaveUnsupervised(frame)
    })
    try {
      checkTime()
      const pending = expression.evaluate(undefined)
      // These cannot be set in the hook, because `evaluate` overwrites them just after it makes the frame.
      Object.assign(outermost ?? {}, { timestamp, guardrails })
      const value: unknown = await settled(pending)
      checkTime()
      return toResult(value, numbers, bytesMax)
    } catch (failure) {
      if (!numbers.hasLong) throw failure
      // JSONata's messages quote values.
      return { kind: 'error', message: describeFailure({ message: withDigits(describeFailure(failure), numbers) }) }
    } finally {
      ended = true
      assign(ON_NEW_FRAME, undefined) // Or the cache would keep this run's input alive.
    }
  }
}

/**
 * JSONata awaits every value, so an object with a function under `then` passes for a promise, and one that may never
 * settle. Evaluation waits for nothing outside itself: if the event loop gets a turn first, it is stuck.
 */
const settled = <T>(pending: Promise<T>): Promise<T> =>
  new Promise((resolve, reject) => {
    const stuck = setImmediate(() => reject(new Error('An object may not hold a function under the name "then"')))
    void pending.then(resolve, reject).then(() => clearImmediate(stuck))
  })
