// The HTTP thread's entry point.
import { parentPort, workerData } from 'node:worker_threads'
import { unframeCopied } from '../../../storage/event-store/payloads.js'
import { tell, type Orders, type Reports } from './messages.js'
import { createUndiciTransport, type TransportSettings } from './undici-transport.js'

const server = parentPort!
const transport = createUndiciTransport(workerData as TransportSettings)
let reports: Reports = { numbers: [], outcomes: [] }

const report = (): void => {
  server.postMessage(reports)
  reports = { numbers: [], outcomes: [] }
}

server.on('message', ({ firstNumber, requests, bodies }: Orders) => {
  unframeCopied(bodies).forEach((body, index) => {
    void transport.exchange(requests[index]!, body).then((outcome) => {
      reports.outcomes.push(tell(outcome))
      if (reports.numbers.push(firstNumber + index) === 1) setImmediate(report)
    })
  })
})

// The first report says that it is ready.
report()
