import type { ServerResponse } from 'node:http'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import type { Refusal } from '../../domain/event-sourcing/refusal.js'
import type { OnValues } from '../support/json-limits.js'
import type { WireRequest, WireResponse } from './wire.js'

export interface RequestHead extends WireRequest {
  readonly requestId: string
  /** Names and values in turn, as they were sent. */
  readonly rawHeaders: readonly string[]
}

export interface RequestWithBody extends RequestHead {
  readonly body: Buffer
  /** Whoever decodes the body tells this, so that the result counts towards overload. */
  readonly onValues: OnValues
}

/** Writes a response as it goes. One that is unfinished when the server closes is cut off. */
export type Streamed = (response: ServerResponse) => Promise<void>

type Answer = WireResponse | Streamed

interface Common {
  /** The path still has its query. */
  takes(request: WireRequest): boolean
  /** The default is the port's. */
  readonly bodyBytesMax?: number
  /** Words what the server refuses before asking for an answer: a body that is too large, a caller, or overload. */
  refusal?(refusal: Refusal, request: RequestHead): WireResponse | Promise<WireResponse>
}

/** With access keys it answers only signed requests. Without, it answers only this machine, and no other site's page. */
interface ForCallers extends Common {
  readonly needsCaller: true
  /** Also takes a key's id and secret as Basic credentials, for a client that cannot sign. Only for what reads. */
  readonly takesBasic?: true
  answer(visit: RequestWithBody, caller: Caller): Answer | Promise<Answer>
}

/** It answers anyone, under any Host and from any Origin, so it guards itself or has nothing to guard. */
interface ForAnyone extends Common {
  readonly needsCaller: false
  answer(visit: RequestWithBody): Answer | Promise<Answer>
}

/** One of the things that the server's port serves. */
export type Endpoint = ForCallers | ForAnyone

/** Takes that path, whatever its query. */
export const isAt =
  (wanted: string) =>
  ({ path }: WireRequest): boolean =>
    path === wanted || path.startsWith(`${wanted}?`)

export const plainText = (status: number, text: string): WireResponse => ({
  status,
  headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
  body: Buffer.from(`${text}\n`),
})
