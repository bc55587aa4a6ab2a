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
  /** The body's decoder reports how many values it made, so that they count towards the request budget. */
  readonly onValues: OnValues
}

/** Writes a response as it goes. One that is unfinished when the server closes is cut off. */
export type Streamed = (response: ServerResponse) => Promise<void>

type Answer = WireResponse | Streamed

interface Common {
  /** Whether this endpoint handles the request. The path still has its query. */
  takes(request: WireRequest): boolean
  /** The default is the server's own limit. */
  readonly bodyBytesMax?: number
  /**
   * Builds the response for what the server refuses before it calls `answer`: a body that is too large, a caller, or
   * overload.
   */
  refusal?(refusal: Refusal, request: RequestHead): WireResponse | Promise<WireResponse>
}

/** With access keys it answers only signed requests. Without, it answers only this machine, and no other site's page. */
interface ForCallers extends Common {
  readonly needsCaller: true
  /**
   * Also takes a key's id and secret as Basic credentials, for a client that cannot sign. Set it only on an endpoint
   * that changes nothing.
   */
  readonly takesBasic?: true
  answer(request: RequestWithBody, caller: Caller): Answer | Promise<Answer>
}

/** It answers anyone, under any Host and from any Origin, so it guards itself or has nothing to guard. */
interface ForAnyone extends Common {
  readonly needsCaller: false
  answer(request: RequestWithBody): Answer | Promise<Answer>
}

/** A part of the HTTP server, such as the AWS APIs, the queries or the webhooks. */
export type Endpoint = ForCallers | ForAnyone

/** Matches that path, whatever its query. */
export const isAt =
  (wanted: string) =>
  ({ path }: WireRequest): boolean =>
    path === wanted || path.startsWith(`${wanted}?`)

export const plainText = (status: number, text: string): WireResponse => ({
  status,
  headers: { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' },
  body: Buffer.from(`${text}\n`),
})
