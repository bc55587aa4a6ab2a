import { startScript } from './processes.js'

/** `delayMs` holds back each answer. `tls` is a key and its certificate. Each body must have `holding` near its start. */
export const startSink = async (settings = {}) => {
  const { greeting: origin, ask, next } = await startScript(new URL('sink-script.js', import.meta.url), settings)
  return {
    origin,
    /** Does the work, and waits for that many deliveries of events numbered `from` or later. */
    async receive(expected, work) {
      await ask(expected)
      return (await Promise.all([next(), work()]))[0]
    },
  }
}
