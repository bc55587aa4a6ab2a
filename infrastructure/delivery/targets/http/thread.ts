// The HTTP thread's entry point.
import { parentPort, workerData } from 'node:worker_threads'
import { unframeCopied } from '../../../storage/event-store/payloads.js'
import { packOutcome, type RequestBatch, type OutcomeBatch } from './messages.js'
import { createUndiciTransport, type TransportSettings } from './undici-transport.js'

const server = parentPort!
const transport = createUndiciTransport(workerData as TransportSettings)
let finished: OutcomeBatch = { numbers: [], outcomes: [] }

const report = (): void => {
  server.postMessage(finished)
  finished = { numbers: [], outcomes: [] }
}

server.on('message', ({ firstNumber, requests, bodies }: RequestBatch) => {
  unframeCopied(bodies).forEach((body, index) => {
    void transport.exchange(requests[index]!, body).then((outcome) => {
      finished.outcomes.push(packOutcome(outcome))
      if (finished.numbers.push(firstNumber + index) === 1) setImmediate(report)
    })
  })
})

// The first message, which is empty, tells the server that the thread is ready.
report()
