import type { Watch } from '../queries/sources.js'
import { OperatorError } from '../support/operator-error.js'
import { withProgressBar } from './progress-bar.js'

/**
 * From now on SIGTERM and SIGINT abort the returned signal, and no longer end the process. A repeat changes nothing,
 * because a Ctrl-C under `npm run` arrives twice.
 */
export const catchInterruption = (): AbortSignal => {
  const controller = new AbortController()
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => controller.abort(signal))
  return controller.signal
}

/** Long work that tidies up after itself when it is interrupted. `aftermath` says how that leaves things. */
export const interruptibly = async <A>(aftermath: string, work: (watch: Watch) => Promise<A>): Promise<A> => {
  const signal = catchInterruption()
  try {
    return await withProgressBar((watch) => work({ ...watch, signal }))
  } catch (error) {
    throw signal.aborted ? new OperatorError(aftermath) : error
  }
}
