import type { Dispatcher } from 'undici'
import {
  DEADLINE_MS,
  RESPONSE_BYTES_KEPT,
  RESPONSE_BYTES_MAX,
  type HttpOutcome,
  type HttpResponse,
} from '../../../domain/api-destination/http/exchange.js'
import { causeOf } from '../../errors.js'
import { decompress, isCompressed } from './decompress.js'
import { Forbidden } from './guarded-connector.js'
import { NO_BYTES } from './messages.js'

/** A chunk may be a single byte, and costs a hundred to keep apart. */
const CHUNKS_MAX = 256

const ABANDONED = new Error('The exchange was abandoned')

/** Gathers one response. It is a class because one is made for every delivery. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly deadline: NodeJS.Timeout
  private controller: Dispatcher.DispatchController | undefined
  private status = 0
  private headers: HttpResponse['headers'] = {}
  private chunks: Buffer[] = []
  private size = 0
  private isOver = false

  constructor(
    /** `isWhole` if the response was read to its end, so that the connection can take another request. */
    private readonly onOver: (outcome: HttpOutcome | Promise<HttpOutcome>, isWhole: boolean) => void,
  ) {
    this.deadline = setTimeout(() => this.stop({ kind: 'timeout' }), DEADLINE_MS)
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller
    // The deadline passed while connecting, so the request must not go out after all.
    if (this.isOver) controller.abort(ABANDONED)
  }

  onResponseStart(_: unknown, status: number, headers: HttpResponse['headers']): void {
    this.status = status
    this.headers = headers
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.size < RESPONSE_BYTES_KEPT && this.chunks.push(chunk) > CHUNKS_MAX)
      this.chunks = [Buffer.concat(this.chunks)]
    this.size += chunk.length
    if (this.size > RESPONSE_BYTES_MAX) this.stop(this.response(true))
  }

  onResponseEnd(): void {
    if (!this.isOver) this.finish(this.response(false), true)
  }

  onResponseError(_: unknown, error: Error): void {
    if (error instanceof Forbidden) this.stop({ kind: 'forbidden', cause: error.message })
    else this.stop({ kind: 'network-error', cause: causeOf(error) })
  }

  /** Once a final status has come, it decides the outcome, whatever becomes of the body. */
  private stop(otherwise: HttpOutcome): void {
    if (this.isOver) return
    this.finish(this.status >= 200 ? this.response(true) : otherwise, false)
    this.controller?.abort(ABANDONED)
  }

  private response(isCut: boolean): HttpResponse {
    const body = this.size === 0 ? NO_BYTES : Buffer.concat(this.chunks, Math.min(this.size, RESPONSE_BYTES_KEPT))
    return {
      kind: 'response',
      status: this.status,
      headers: this.headers,
      body,
      isCut: isCut || this.size > body.length,
    }
  }

  private finish(outcome: HttpOutcome, isWhole: boolean): void {
    this.isOver = true
    clearTimeout(this.deadline)
    this.onOver(outcome.kind === 'response' && isCompressed(outcome) ? decompress(outcome) : outcome, isWhole)
  }
}
