// An HTTP exchange as data: what the rules in this folder ask for, and what they are told came of it.

export interface HttpRequest {
  readonly method: string
  /** Scheme, host and port. */
  readonly origin: string
  /** With the query, and already percent-encoded. */
  readonly path: string
  /** All but `Host`, `Connection` and `Content-Length`, which belong to the transport. */
  readonly headers: Readonly<Record<string, string>>
}

/** The headers of a response that any rule reads. A transport may leave out the rest. */
export const HEADERS_READ = ['location', 'retry-after', 'x-amzn-requestid', 'x-request-id'] as const
export type HeaderRead = (typeof HEADERS_READ)[number]

export interface HttpResponse {
  readonly kind: 'response'
  readonly status: number
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>
  /** Decompressed. */
  readonly body: Uint8Array
  /** The body stops short: it was too long, too slow or broken. */
  readonly isCut?: boolean
}

export type HttpOutcome =
  | HttpResponse
  | { readonly kind: 'timeout' }
  /** `requestLeft` is set if the connection had been made, so that the endpoint may have had the request. */
  | { readonly kind: 'network-error'; readonly cause: string; readonly requestLeft?: true }
  /** The address guard allowed no connection. */
  | { readonly kind: 'forbidden'; readonly cause: string }

export const DEADLINE_MS = 5000

/** What a request's Range asks for, and the most that is read of a route's or API Gateway's answer. */
export const RESPONSE_BYTES_MAX = 1024 * 1024

/** Ample for a token, which is the most that any rule reads. Thousands of responses may be arriving at once. */
export const RESPONSE_BYTES_KEPT = 64 * 1024

export const isSuccess = (status: number): boolean => status >= 200 && status < 300

export const hasBody = (method: string): boolean => method !== 'GET' && method !== 'HEAD'
