import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

interface Receipt {
  readonly body: string
  readonly status: number
}

/** Starts the demo's target: an HTTP server on loopback that can be told to fail once. */
export const startReceiver = async () => {
  const receipts: Receipt[] = []
  const failures: number[] = []
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        const status = failures.shift() ?? 200
        receipts.push({ body, status })
        response.writeHead(status).end()
      },
      () => response.destroy(),
    )
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/orders`),
    receipts: receipts as readonly Receipt[],
    failOnce: (status: number): void => void failures.push(status),
    close: () => once(server.close(), 'close'),
  }
}

export type Receiver = Awaited<ReturnType<typeof startReceiver>>
