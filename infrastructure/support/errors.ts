// Helpers for errors that Node and libraries throw.

/** Returns an error's message. When every address of a host fails, the `AggregateError` has none of its own. */
export const causeOf = (error: unknown): string => {
  if (error instanceof AggregateError) return error.errors.map(causeOf).join('; ')
  return error instanceof Error ? error.message.trim() : String(error)
}

/** Whether the operating system refused a call, as for a file that is missing. */
export const isSystemError = (error: unknown): error is NodeJS.ErrnoException =>
  error instanceof Error && 'syscall' in error

/** Whether a name could not be looked up or a connection could not be made, so that no request left. */
export const isConnectFailure = (error: unknown): boolean =>
  error instanceof AggregateError
    ? error.errors.every(isConnectFailure)
    : isSystemError(error) && (error.syscall === 'connect' || error.syscall === 'getaddrinfo')

/** Runs the rest of an opening, and closes what is open so far if that fails. */
export const orClose = async <A>(opened: { close(): unknown }, work: () => A | Promise<A>): Promise<A> => {
  try {
    return await work()
  } catch (error) {
    await opened.close()
    throw error
  }
}
