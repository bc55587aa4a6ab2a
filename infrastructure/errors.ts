// Reading what other people's code throws.

/** When every address of a host fails, the error that gathers them has no message of its own. */
export const causeOf = (error: unknown): string => {
  if (error instanceof AggregateError) return error.errors.map(causeOf).join('; ')
  return error instanceof Error ? error.message.trim() : String(error)
}

/** Whether the operating system refused a call, as for a file that is missing. */
export const isSystemError = (error: unknown): error is NodeJS.ErrnoException =>
  error instanceof Error && 'syscall' in error
