import type { HttpOutcome, HttpRequest } from '../../domain/api-destination/http.js'

/** The port through which destinations and token endpoints are called. */
export interface HttpTransport {
  /** Sends one request and follows no redirect. Whatever the network does is an outcome, given by the deadline. */
  exchange(request: HttpRequest, body: Uint8Array | undefined): Promise<HttpOutcome>
  /** Abandons the exchanges in progress. */
  close(): Promise<void>
}
