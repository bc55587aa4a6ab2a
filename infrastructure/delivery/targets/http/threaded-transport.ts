import { once } from 'node:events'
import type { HttpOutcome, HttpRequest } from '../../../../domain/targets/http/exchange.js'
import { frame } from '../../../storage/event-store/payloads.js'
import { startThread, transferable } from '../../../support/threads.js'
import { NO_BYTES, unpackOutcome, type RequestBatch, type OutcomeBatch } from './messages.js'
import { proxiesIn } from './proxies.js'
import type { HttpTransport } from './transport.js'
import type { TransportSettings } from './undici-transport.js'

const ENDED: HttpOutcome = { kind: 'network-error', cause: 'the server stopped', requestLeft: true }

interface ThreadedTransport extends HttpTransport {
  /** Resolves once requests leave without delay, or the thread has died. */
  readonly ready: Promise<unknown>
  /** Resolves with the cause if the thread dies. */
  readonly failure: Promise<unknown>
}

/** Starts a transport on its own thread. Sockets and TLS are half of a delivery's work, and need none of our state. */
export const startThreadedTransport = ({
  allowLocalTargets,
  keepAlive,
  callsInFlightMax,
}: Omit<TransportSettings, 'proxies'>): ThreadedTransport => {
  const proxies = proxiesIn(process.env)
  const thread = startThread('#http-thread', { allowLocalTargets, keepAlive, callsInFlightMax, proxies })

  const waiting = new Map<number, { resolve: (outcome: HttpOutcome) => void; reject: (fault: Error) => void }>()
  let nextNumber = 0
  let requests: HttpRequest[] = []
  let bodies: Uint8Array[] = []
  let fault: Error | undefined

  thread.on('message', ({ numbers, outcomes }: OutcomeBatch) =>
    numbers.forEach((number, index) => {
      waiting.get(number)?.resolve(unpackOutcome(outcomes[index]!))
      waiting.delete(number)
    }),
  )
  const failure = once(thread, 'error').then(([error]: Error[]) => {
    fault = error
    for (const { reject } of waiting.values()) reject(error!)
    return error
  })

  const sendBatch = (): void => {
    const batch: RequestBatch = { firstNumber: nextNumber - requests.length, requests, bodies: frame(bodies) }
    thread.postMessage(batch, transferable([batch.bodies]))
    requests = []
    bodies = []
  }

  return {
    ready: once(thread, 'message').catch(() => failure),
    failure,
    exchange: (request, body = NO_BYTES) =>
      new Promise((resolve, reject) => {
        if (fault) return reject(fault)
        waiting.set(nextNumber++, { resolve, reject })
        requests.push(request)
        if (bodies.push(body) === 1) queueMicrotask(sendBatch)
      }),
    async close() {
      fault ??= new Error('The transport is closed')
      await thread.terminate()
      for (const { resolve } of waiting.values()) resolve(ENDED)
    },
  }
}
