// Admission control: bounds the memory of all requests together, from the first byte of each until it is answered.
import * as E from 'fp-ts/lib/Either.js'
import type { IncomingMessage } from 'node:http'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { OnValues } from '../../support/json-limits.js'
import type { HttpLimits } from './limits.js'

/** These are rough overheads besides the content, so that many tiny requests fill the budget too. */
const BYTES_PER_REQUEST = 8 * 1024
const BYTES_PER_CHUNK = 256
const BYTES_PER_VALUE = 200
/** Requests this small may exceed the budget by a quarter, so that large publishes cannot shut an operator out. */
const SMALL_BYTES = 2 * BYTES_PER_REQUEST
const SMALL_CAPACITY_FACTOR = 1.25

const FULL = refuse('Throttling', 'The server holds as many requests as it can. Try again shortly.')

/** One request's share of the budget. */
interface Reservation {
  /** Settles as soon as the body is known to be refused, while the rest of it may still be arriving. */
  readonly body: Promise<Result<Buffer>>
  readonly onValues: OnValues
  release(): void
}

interface Arriving {
  readonly sinceMs: number
  evict(): void
}

export const createRequestBudget = ({ heldBytes, slowBodyMs }: HttpLimits) => {
  let held = 0
  /** The requests whose bodies are still arriving, oldest first. */
  const arriving = new Set<Arriving>()

  /** Evicts slow requests, so that clients that stall do not use up the budget of those that do not. */
  const makeRoom = (capacity: number): void => {
    for (const each of arriving) {
      if (held <= capacity || performance.now() - each.sinceMs < slowBodyMs) return
      each.evict()
    }
  }

  return (incoming: IncomingMessage, bytesMax: number): Reservation => {
    let taken = 0
    const add = (bytes: number): void => {
      taken += bytes
      held += bytes
    }
    const release = (): void => add(-taken)

    const body = new Promise<Result<Buffer>>((resolve, reject) => {
      const chunks: Buffer[] = []
      let length = 0
      const self = { sinceMs: performance.now(), evict: () => refuseWith(FULL) }
      const settle = (result: Result<Buffer>): void => {
        arriving.delete(self)
        chunks.length = 0
        resolve(result)
      }
      const refuseWith = (refusal: Result<never>): void => {
        release()
        settle(refusal)
      }
      const take = (bytes: number): void => {
        add(bytes)
        const capacity = taken <= SMALL_BYTES ? heldBytes * SMALL_CAPACITY_FACTOR : heldBytes
        if (held > capacity) makeRoom(capacity)
        if (held > capacity) refuseWith(FULL)
      }
      const tooLarge = () =>
        refuseWith(refuse('InvalidInput', `The request body exceeds the maximum of ${bytesMax} bytes`))

      if (Number(incoming.headers['content-length']) > bytesMax) return tooLarge()
      arriving.add(self)
      take(BYTES_PER_REQUEST)
      incoming
        .on('data', (chunk: Buffer) => {
          if (!arriving.has(self)) return
          if ((length += chunk.length) > bytesMax) return tooLarge()
          chunks.push(chunk)
          take(chunk.length + BYTES_PER_CHUNK)
        })
        .on('end', () => arriving.has(self) && settle(E.right(Buffer.concat(chunks, length))))
        .on('error', (error) => {
          arriving.delete(self)
          reject(error)
        })
    })
    return { body, release, onValues: (count) => add(count * BYTES_PER_VALUE) }
  }
}
