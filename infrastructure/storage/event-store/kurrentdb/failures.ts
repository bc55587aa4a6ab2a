import { AccessDeniedError, MaxAppendSizeExceededError, StreamDeletedError } from '@eventstore/db-client'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address } from './address.js'

/** The server could not be reached, or did not answer in time. An append that failed so may still have been written. */
export class Away extends OperatorError {
  constructor({ server }: Address, cause: unknown) {
    super(
      `KurrentDB at ${server} is not answering: ${(cause instanceof Error && cause.message) || 'it is busy, or not ready'}`,
    )
  }
}

/** Words a failure that trying again cannot cure. Nothing for any other. */
export const lastingFailure = (error: unknown, { server, prefix, options }: Address): OperatorError | undefined => {
  if (error instanceof OperatorError) return error
  if (error instanceof AccessDeniedError)
    return new OperatorError(
      `KurrentDB at ${server} denied access. Check the user and password in the URL` +
        `${options.get('tls') === 'false' ? ', which are not sent with tls=false' : ''}. The user must be able to read ` +
        `$all, as $admins can, and to read, write and delete the streams that begin with ${prefix}.`,
    )
  if (error instanceof MaxAppendSizeExceededError)
    return new OperatorError(
      `KurrentDB at ${server} takes only ${error.maxAppendSize} bytes in one append. ` +
        'Raise its MaxAppendSize setting, which ledgerbus needs to be at least 1048576.',
    )
  if (error instanceof StreamDeletedError)
    return new OperatorError(`The stream ${error.streamName} was deleted from KurrentDB at ${server}.`, {
      cause: error,
    })
  return undefined
}
