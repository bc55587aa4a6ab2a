import type { Evaluator } from '../../jsonata/evaluator.js'
import { createInlineEvaluator } from '../../jsonata/inline-evaluator.js'
import type { Log } from '../../support/log.js'
import type { VirtualClock } from './virtual-clock.js'

export interface LogLine {
  readonly level: keyof Log
  readonly message: string
  readonly [detail: string]: unknown
}

export const logInto = (lines: LogLine[]): Log => {
  const at = (level: keyof Log) => (details: object, message: string) => void lines.push({ level, message, ...details })
  return { info: at('info'), warn: at('warn'), error: at('error') }
}

/** Creates a deterministic evaluator. Its time limit counts steps, so that a busy machine fails no expression. */
export const createRepeatableEvaluator = (clock: VirtualClock): Evaluator => {
  const evaluator = createInlineEvaluator({ countsSteps: true })
  return { ...evaluator, evaluate: (evaluation) => clock.stillDuring(evaluator.evaluate(evaluation)) }
}
