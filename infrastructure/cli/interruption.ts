/**
 * From now on SIGTERM and SIGINT abort the returned signal, and no longer end the process. A repeat changes nothing,
 * because a Ctrl-C under `npm run` arrives twice.
 */
export const catchInterruption = (): AbortSignal => {
  const controller = new AbortController()
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => controller.abort(signal))
  return controller.signal
}
