// Writes answers, and bounds what a client can keep in memory by not reading its own.
import type { ServerResponse } from 'node:http'
import { finished } from 'node:stream'
import type { Streamed } from '../endpoint.js'
import type { WireResponse } from '../wire.js'
import type { HttpLimits } from './limits.js'

export class ResponseWriter {
  readonly #streaming = new Set<ServerResponse>()
  /** The size of each whole answer that the network has not yet taken, oldest first. */
  readonly #unread = new Map<ServerResponse, number>()
  #unreadBytes = 0
  #isStopping = false

  constructor(private readonly limits: HttpLimits) {}

  get canStream(): boolean {
    return this.#streaming.size < this.limits.streams
  }

  async stream(response: ServerResponse, write: Streamed): Promise<void> {
    if (response.destroyed) return
    this.#streaming.add(response)
    this.#cutOffIfUnread(response)
    await write(response).finally(() => this.#streaming.delete(response))
  }

  send(response: ServerResponse, { status, headers, body }: WireResponse): void {
    if (this.#isStopping) response.setHeader('connection', 'close')
    if (response.req.complete) response.writeHead(status, headers).end(body)
    else {
      // The client hears its refusal at once. Ending might close the connection under one that is still writing.
      response.writeHead(status, { ...headers, 'content-length': body.length }).write(body)
      finished(response.req.resume(), () => response.end())
    }
    if (response.writableLength > 0 && !response.destroyed) this.#awaitReading(response, body.length)
  }

  /** Cuts off queries, which can be asked again. One that follows the ledger would never end. */
  stop(): void {
    this.#isStopping = true
    for (const response of this.#streaming) response.destroy()
  }

  #awaitReading(response: ServerResponse, bytes: number): void {
    for (const oldest of this.#unread.keys()) {
      if (this.#unreadBytes <= this.limits.unreadBytes) break
      this.#forget(oldest.destroy())
    }
    this.#unread.set(response, bytes)
    this.#unreadBytes += bytes
    this.#cutOffIfUnread(response.once('close', () => this.#forget(response)))
  }

  #forget(response: ServerResponse): void {
    this.#unreadBytes -= this.#unread.get(response) ?? 0
    this.#unread.delete(response)
  }

  /** A connection that is silent with nothing to read, as a follower's may be, is left alone. */
  #cutOffIfUnread(response: ServerResponse): void {
    response.setTimeout(this.limits.unreadMs, () => response.writableLength > 0 && response.destroy())
  }
}
