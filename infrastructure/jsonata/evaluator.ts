import type { Evaluation, ExpressionResult } from '../../domain/targets/transform/expression.js'

/** Runs subscribers' JSONata expressions. */
export interface Evaluator {
  /**
   * One result for each expression, in order. Whatever an expression does wrong is an `error` result. A rejection is
   * a fault of ours, so the caller tries again without spending one of the bus event's retries.
   */
  evaluate(evaluation: Evaluation): Promise<readonly ExpressionResult[]>
  close(): Promise<void>
}

export const evaluatorClosed = (): Error => new Error('The evaluator is closed')
