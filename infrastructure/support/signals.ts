/**
 * Iterates with a signal that aborts when any of the given ones does. `AbortSignal.any` holds its sources weakly, so on
 * Node 20 a timeout among them can be collected and never fire. A signal that has a listener is not collected.
 */
export async function* untilAnyAborts<A>(
  signals: readonly AbortSignal[],
  iterate: (signal: AbortSignal) => AsyncIterable<A>,
): AsyncGenerator<A> {
  const controller = new AbortController()
  const abort = () => controller.abort(signals.find(({ aborted }) => aborted)?.reason)
  for (const signal of signals) signal.addEventListener('abort', abort)
  if (signals.some(({ aborted }) => aborted)) abort()
  try {
    yield* iterate(controller.signal)
  } finally {
    for (const signal of signals) signal.removeEventListener('abort', abort)
  }
}
