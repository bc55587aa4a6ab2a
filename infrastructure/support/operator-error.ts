/** A problem that whoever runs ledgerbus must fix. Its message says all there is to say, so it prints with no stack. */
export class OperatorError extends Error {
  override readonly name = 'OperatorError'
}
