// An HTTP request and its outcome, as data. The domain plans the request, and a transport reports the outcome.

export interface HttpRequest {
  readonly method: string
  /** Scheme, host and port. */
  readonly origin: string
  /** The path and query, already percent-encoded. */
  readonly path: string
  /** Every header except `Host`, `Connection` and `Content-Length`, which the transport sets. */
  readonly headers: Readonly<Record<string, string>>
  /** How much of the response's body to read, if more is needed than the transport usually keeps. */
  readonly responseBytesMax?: number
}

/** The headers of a response that any rule reads. A transport may leave out the rest. */
export const HEADERS_READ = ['location', 'retry-after', 'x-amzn-requestid', 'x-request-id'] as const
export type HeaderRead = (typeof HEADERS_READ)[number]

export interface HttpResponse {
  readonly kind: 'response'
  readonly status: number
  /** The headers, by lower-case name. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>
  /** The body, decompressed. */
  readonly body: Uint8Array
  /** The body is truncated, because it was too long, too slow or broken. */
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

/** The size that a request's Range header asks for, and the most that is read from a route or API Gateway. */
export const RESPONSE_BYTES_MAX = 1024 * 1024

/** How much of a destination's response is kept. A token needs far less, and thousands may be arriving at once. */
export const RESPONSE_BYTES_KEPT = 64 * 1024

export const isSuccess = (status: number): boolean => status >= 200 && status < 300

export const hasBody = (method: string): boolean => method !== 'GET' && method !== 'HEAD'
