import type jsonata from 'jsonata'
import { clearImmediate, setImmediate } from 'node:timers'
import { parseExpression, partsOf } from '../../domain/transform/expression.js'
import { ENTROPY, entropyFrom, FUNCTIONS } from './functions.js'
import { ARRAY_LENGTH_MAX, tooSlow } from './limits.js'
import { LinearRegex } from './linear-regex.js'
import { needsSupervision, supervise } from './supervisor.js'

export interface Run {
  readonly events: unknown
  readonly nowMs: number
  readonly seed: string
  readonly timeLimitMs: number
  /** Told how many steps were taken since it was last asked. */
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

/** Makes an expression ready to be run any number of times, one run after another. */
export const compile = (text: string): ((run: Run) => Promise<unknown>) => {
  const options: jsonata.JsonataOptions = { RegexEngine: LinearRegex as unknown as RegExpConstructor }
  const expression = parseExpression(text, options)
  const supervised = needsSupervision(partsOf(expression.ast()))
  if (supervised) options.sequence = ARRAY_LENGTH_MAX
  for (const [name, definition] of FUNCTIONS) {
    if (text.includes(`$${name}`)) expression.registerFunction(name, ...definition)
  }
  const assign = expression.assign.bind(expression) as (name: string | symbol, value: unknown) => void

  return async ({ events, nowMs, seed, timeLimitMs, isLate }) => {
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

    assign(ON_NEW_FRAME, (_enclosing: Frame, frame: Frame) => {
      frame.timestamp = timestamp
      if (outermost) return
      outermost = frame
      frame.bind('events', events)
      frame.bind(ENTROPY, entropyFrom(seed))
      if (supervised) supervise(frame)
    })
    try {
      checkTime()
      const pending = expression.evaluate(undefined)
      // Not in the hook: `evaluate` overwrites these just after making the frame.
      Object.assign(outermost ?? {}, { timestamp, guardrails })
      const value: unknown = await settled(pending)
      checkTime()
      return value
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
