import { OperatorError } from '../support/operator-error.js'

export const EXIT = { success: 0, failure: 1, wrongUsage: 2 } as const

/** The server answered with an error. `code` is the exception's name, as an SDK would give it. */
export class Refused extends OperatorError {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message)
  }
}
