// Makes and ends clients. Only this file relies on the client's hidden members, which is why its version is pinned.
import { EventStoreDBClient } from '@eventstore/db-client'
import type { Duplex } from 'node:stream'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address } from './address.js'

type Creator = (service: unknown) => Duplex
interface Channel {
  getConnectivityState(tryToConnect: false): number
  watchConnectivityState(from: number, deadline: number, onChange: () => void): void
  close(): void
}
interface Internals {
  GRPCStreamCreator: (service: unknown, name: string, create: Creator, cache: unknown) => unknown
  createChannel: () => Promise<Channel>
}

const CHANNEL_READY = 2
const KEEP_ALIVE_TIMEOUT_MS = 10_000
/** The first day of the year 9999, in seconds. */
const NEVER = Date.UTC(9999, 0) / 1000
let clientsMade = 0

/**
 * When any batch stream in the process fails, the client rejects and forgets the appends of all of them. Its listener
 * then throws on the answer to a forgotten one, which would end the process. That append is being resent already.
 */
const ignoringLateAnswers = (batchStream: Duplex): Duplex => {
  const [settle] = batchStream.listeners('data') as ((answer: unknown) => void)[]
  return batchStream.removeAllListeners('data').on('data', (answer) => {
    try {
      settle?.(answer)
    } catch {
      // Nobody is waiting for it.
    }
  })
}

interface BatchRequest {
  getOptions(): { getDeadline(): { setSeconds(seconds: number): unknown } | undefined } | undefined
}

/**
 * Removes the deadline from batch appends. It is a time of day, which the server compares with its own clock, so every
 * append from a machine whose clock is behind would be too late. The server's own limit on a write still applies.
 */
const withoutDeadlines = (batchStream: Duplex): Duplex => {
  const write = batchStream.write.bind(batchStream) as (request: BatchRequest, ...rest: unknown[]) => boolean
  batchStream.write = (request: BatchRequest, ...rest: unknown[]) => {
    request.getOptions()?.getDeadline()?.setSeconds(NEVER)
    return write(request, ...rest)
  }
  return batchStream
}

export interface Client {
  readonly api: EventStoreDBClient
  readonly isConnected: () => boolean
  /** Calls back when the present connection is lost or replaced, or at once if there is none. */
  readonly onceDisconnected: (listener: () => void) => void
  end(): Promise<void>
}

const apiFor = ({ server, options }: Address): EventStoreDBClient => {
  // Clients with equal settings share one connection, even a dead one, and its back-off of up to two minutes.
  const keepAliveTimeout = Number(options.get('keepAliveTimeout') ?? KEEP_ALIVE_TIMEOUT_MS)
  const distinct = keepAliveTimeout < 0 ? keepAliveTimeout : keepAliveTimeout + (clientsMade++ % 500)
  const query = [...new Map(options).set('keepAliveTimeout', String(distinct))]
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    .join('&')
  try {
    return EventStoreDBClient.connectionString(`${server}?${query}`)
  } catch (error) {
    throw new OperatorError(`The KurrentDB URL has an option that cannot be used: ${(error as Error).message}`)
  }
}

export const createClient = (address: Address): Client => {
  const api = apiFor(address)
  const internals = api as unknown as Internals
  const { GRPCStreamCreator, createChannel } = internals
  internals.GRPCStreamCreator = (service, name, create, cache) =>
    GRPCStreamCreator(
      service,
      name,
      name === 'appendToStream' ? (on) => withoutDeadlines(ignoringLateAnswers(create(on))) : create,
      cache,
    )

  // `dispose` leaves the channel open and trying to connect, and lets a call that was still looking for a server go on.
  let channel: Channel | undefined
  let ended = false
  let onReplaced: (() => void) | undefined
  internals.createChannel = async () => {
    onReplaced?.()
    channel = await createChannel()
    if (ended) channel.close()
    return channel
  }
  const isConnected = () => channel?.getConnectivityState(false) === CHANNEL_READY
  return {
    api,
    isConnected,
    onceDisconnected(listener) {
      onReplaced = listener
      if (isConnected()) channel?.watchConnectivityState(CHANNEL_READY, Infinity, listener)
      else listener()
    },
    async end() {
      ended = true
      await api.dispose()
      channel?.close()
    },
  }
}
