import { SECOND_MS } from '../../../domain/support/time.js'

const MIB = 2 ** 20

/** What the HTTP server allows its clients. The manual states each limit. */
export const HTTP_LIMITS = {
  connections: 4096,
  /** Requests that wait behind another on one connection. No SDK sends any. */
  pipelined: 16,
  headerBytes: 16 * 1024,
  /** Well above the 1 MiB that a publish may hold. */
  bodyBytes: 4 * MIB,
  /** The total size of the requests that are arriving or being answered. */
  heldBytes: 64 * MIB,
  unreadBytes: 64 * MIB,
  /** Answers that are written as they go. Each may hold a page of the ledger. */
  streams: 128,
  /** This also limits the TLS handshake. */
  headersMs: 20 * SECOND_MS,
  requestMs: 60 * SECOND_MS,
  /** A body that has been arriving for this long is refused when the request budget is full. */
  slowBodyMs: 5 * SECOND_MS,
  /** This is long because someone may be reading a command's output in a pager. */
  unreadMs: 600 * SECOND_MS,
  /** This is longer than the SDKs keep an idle connection, so that none is closed under a request. */
  idleMs: 65 * SECOND_MS,
}

export type HttpLimits = Readonly<typeof HTTP_LIMITS>
