import type { Socket } from 'node:net'
import type { Dispatcher } from 'undici'
import type { HttpOutcome, HttpResponse } from '../../../../domain/targets/http/exchange.js'
import { causeOf } from '../../../support/errors.js'
import { decompress, isCompressed } from './decompress.js'
import { Forbidden } from './guarded-connector.js'
import { NO_BYTES } from './messages.js'
import { ResponseHead } from './response-head.js'

/** Reading stops at the first of these that a response reaches. */
export interface ResponseLimits {
  /** Without a deadline, the caller must stop the exchange. */
  readonly deadlineMs?: number
  readonly bodyBytesMax: number
  /** Counts the chunks of the body and the reads from the socket. Each takes time, even if it has only one byte. */
  readonly chunksMax: number
}

/** The limit on a response's head, including any 1xx responses before it. */
const HEAD_BYTES_MAX = 64 * 1024

const ABANDONED = new Error('The exchange was abandoned')

/** Collects one response. It is a class, for speed, because one is made for every delivery. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly deadline: NodeJS.Timeout | undefined
  private readonly head = new ResponseHead()
  private controller: Dispatcher.DispatchController | undefined
  private isHeadRead = false
  private headers: HttpResponse['headers'] = {}
  private readonly chunks: Buffer[] = []
  private reads = 0
  private receivedBytes = 0
  private bodyBytes = 0
  private isOver = false

  constructor(
    private readonly limits: ResponseLimits,
    /** Receives the outcome. `isWhole` means that the response was read to its end, so the connection can be reused. */
    private readonly onOver: (outcome: HttpOutcome | Promise<HttpOutcome>, isWhole: boolean) => void,
  ) {
    if (limits.deadlineMs) this.deadline = setTimeout(() => this.stop({ kind: 'timeout' }), limits.deadlineMs)
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller
    // The deadline passed while connecting, so the request must not go out after all.
    if (this.isOver) controller.abort(ABANDONED)
  }

  /** Runs before undici reads from the socket. It takes the head out of the socket, and puts the rewritten one back. */
  onReadable(socket: Socket): void {
    // Bytes that arrive before the request leaves are no answer to it, and undici closes the connection for them.
    if (!this.controller || this.isOver) return
    this.reads++
    this.receivedBytes += socket.readableLength
    if (!this.isHeadRead) this.readHead(socket)
    // A chunked body can hold any amount of framing, which is parsed and never shows up as data.
    const bytesMax = HEAD_BYTES_MAX + (this.isHeadRead ? 2 * this.limits.bodyBytesMax + HEAD_BYTES_MAX : 0)
    if (this.receivedBytes > bytesMax || this.hasTooManyChunks()) this.stopAtLimit()
  }

  onResponseStart(_: unknown, _status: number, headers: HttpResponse['headers']): void {
    this.headers = headers
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.chunks.push(chunk)
    this.bodyBytes += chunk.length
    if (this.bodyBytes > this.limits.bodyBytesMax || this.hasTooManyChunks()) this.stopAtLimit()
  }

  onResponseEnd(): void {
    if (!this.isOver) this.finish(this.response(false), true)
  }

  onResponseError(_: unknown, error: Error): void {
    if (error instanceof Forbidden) this.stop({ kind: 'forbidden', cause: error.message })
    else this.stop(this.failure(causeOf(error)))
  }

  /** Ends the exchange early. If a final status has arrived, that decides the outcome, and `otherwise` is ignored. */
  stop(otherwise: HttpOutcome): void {
    if (this.isOver) return
    this.finish(this.head.status > 0 ? this.response(true) : otherwise, false)
    this.controller?.abort(ABANDONED)
  }

  private readHead(socket: Socket): void {
    for (let bytes; (bytes = socket.read() as Buffer | null);) {
      const rewritten = this.head.read(bytes)
      if (!rewritten) continue
      this.isHeadRead = true
      return socket.unshift(rewritten)
    }
  }

  private hasTooManyChunks(): boolean {
    return this.reads + this.chunks.length > this.limits.chunksMax
  }

  private stopAtLimit(): void {
    this.stop(this.failure('its response reached the size limit without a final status'))
  }

  /** undici gives the controller once it has a connection, just before it writes the request. */
  private failure(cause: string): HttpOutcome {
    return this.controller ? { kind: 'network-error', cause, requestLeft: true } : { kind: 'network-error', cause }
  }

  private response(isCut: boolean): HttpResponse {
    const { chunks, bodyBytes, headers } = this
    const body = bodyBytes === 0 ? NO_BYTES : Buffer.concat(chunks, Math.min(bodyBytes, this.limits.bodyBytesMax))
    return { kind: 'response', status: this.head.status, headers, body, isCut }
  }

  private finish(outcome: HttpOutcome, isWhole: boolean): void {
    this.isOver = true
    clearTimeout(this.deadline)
    const needsDecompressing = outcome.kind === 'response' && isCompressed(outcome)
    this.onOver(needsDecompressing ? decompress(outcome, this.limits.bodyBytesMax) : outcome, isWhole)
  }
}
