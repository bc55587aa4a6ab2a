import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import type { HttpOutcome, HttpRequest } from '../../../domain/api-destination/http/exchange.js'
import { NO_BYTES, outcomeOf, type Orders, type Reports } from './messages.js'
import type { HttpTransport } from './transport.js'
import type { TransportSettings } from './undici-transport.js'

/** package.json maps this to the built file, which is the only kind that a thread can load. */
const THREAD = createRequire(import.meta.url).resolve('#http-thread')

const ENDED: HttpOutcome = { kind: 'network-error', cause: 'the server stopped' }

interface ThreadedTransport extends HttpTransport {
  /** Resolves once requests leave without delay, or the thread has died. */
  readonly ready: Promise<unknown>
  /** Resolves with the cause if the thread dies. */
  readonly failure: Promise<unknown>
}

/** Makes requests on a thread of their own. Sockets and TLS are half of a delivery's work, and need none of our state. */
export const startThreadedTransport = ({
  allowLocalTargets,
  keepAlive,
  callsInFlightMax,
}: TransportSettings): ThreadedTransport => {
  // The flags of a program that embeds us, such as --input-type, are not meant for this file.
  const thread = new Worker(THREAD, { workerData: { allowLocalTargets, keepAlive, callsInFlightMax }, execArgv: [] })

  const waiting = new Map<number, { resolve: (outcome: HttpOutcome) => void; reject: (fault: Error) => void }>()
  let nextNumber = 0
  let requests: HttpRequest[] = []
  let bodies: Uint8Array[] = []
  let fault: Error | undefined

  thread.on('message', ({ numbers, outcomes }: Reports) =>
    numbers.forEach((number, index) => {
      waiting.get(number)?.resolve(outcomeOf(outcomes[index]!))
      waiting.delete(number)
    }),
  )
  const failure = once(thread, 'error').then(([error]: Error[]) => {
    fault = error
    for (const { reject } of waiting.values()) reject(error!)
    return error
  })

  const order = (): void => {
    const orders: Orders = {
      firstNumber: nextNumber - requests.length,
      requests,
      bodies: Buffer.concat(bodies),
      bodySizes: bodies.map(({ length }) => length),
    }
    const { buffer, length } = orders.bodies
    // A small buffer is part of a pool that others use, so it is copied instead.
    thread.postMessage(orders, buffer.byteLength === length ? [buffer as ArrayBuffer] : [])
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
        if (bodies.push(body) === 1) queueMicrotask(order)
      }),
    async close() {
      fault ??= new Error('The transport is closed')
      await thread.terminate()
      for (const { resolve } of waiting.values()) resolve(ENDED)
    },
  }
}
