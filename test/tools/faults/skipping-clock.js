// Preloaded into a server, so that days pass in seconds. Time runs at its usual pace, and skips when the parent says.
// The steady clock skips too, which makes it time that the server witnessed and not a leap of the machine's clock.
import { isMainThread } from 'node:worker_threads'

const WAKE_MS = 50

let skippedMs = Number(process.env.SKIPPED_MS)
const [wallMs, steadyMs, setTimer] = [Date.now, performance.now.bind(performance), setTimeout]

Date.now = () => wallMs() + skippedMs
performance.now = () => steadyMs() + skippedMs
// The system clock's timers look at the time when they ring, and set themselves again if it is early.
globalThis.setTimeout = (action, delayMs, ...rest) =>
  setTimer(action, action.name === 'ring' ? Math.min(delayMs, WAKE_MS) : delayMs, ...rest)

process.on('message', (message) => (skippedMs = message.skippedMs ?? skippedMs))
// A worker thread is given the preloads too, and has no channel.
if (isMainThread) process.channel.unref()
