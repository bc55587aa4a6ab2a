// A real server in this process, for tests that start many and deliver little or nothing.
import { vi } from 'vitest'
import * as threadedTransport from '../../infrastructure/delivery/targets/http/threaded-transport.js'
import { startServer as startRealServer } from '../../infrastructure/server/server.js'

const { startThreadedTransport } = threadedTransport

/** The HTTP thread is most of the cost of starting a server, so this transport starts it at the first request. */
const startOnFirstUse = (settings) => {
  let transport, fail
  const failure = new Promise((resolve) => (fail = resolve))
  const start = () => {
    transport = startThreadedTransport(settings)
    void transport.failure.then(fail)
    return transport
  }
  return {
    failure,
    exchange: (...call) => (transport ?? start()).exchange(...call),
    close: async () => transport?.close(),
  }
}

export const startServer = (options) => {
  vi.spyOn(threadedTransport, 'startThreadedTransport').mockImplementation(startOnFirstUse)
  return startRealServer(options)
}
