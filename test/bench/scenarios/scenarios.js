// A scenario takes the sitting, and yields rows. It throws if the work did not really happen.
import { close } from './close.js'
import { fifo, jsonata, sigV4, subscribers } from './features.js'
import { publish } from './publish.js'
import { delivery, fanOut, latency } from './races.js'

export const SCENARIOS = {
  delivery,
  fifo,
  sigv4: sigV4,
  jsonata,
  subscribers,
  'fan-out': fanOut,
  close,
  latency,
  publish,
}
