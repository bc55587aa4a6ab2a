import * as E from 'fp-ts/lib/Either.js'
import { unzipSync } from 'node:zlib'
import type { WebhookRequest } from '../../../domain/aggregates/event-source/webhook/authenticate.js'
import { REQUEST_BYTES_MAX } from '../../../domain/publishing/submission.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'

const TOO_LARGE = refuse('InvalidInput', `The body exceeds ${REQUEST_BYTES_MAX} bytes once it is decompressed`)
const DAMAGED = refuse('InvalidInput', 'The body cannot be decompressed as its Content-Encoding says')

/** The first bytes of gzip and of zlib. A proxy may decompress a body and leave the header, and no JSON starts so. */
const FIRST_BYTES = [0x1f, 0x78]

const isCompressed = ({ headers, body }: WebhookRequest): boolean =>
  /^(x-gzip|gzip|deflate)$/i.test(headers.get('content-encoding') ?? '') && FIRST_BYTES.includes(body[0] ?? 0)

/** Stops at the size limit. It is synchronous, so a crowd of small requests cannot all be expanding at once. */
export const decompressed = (request: WebhookRequest): Result<WebhookRequest> => {
  if (!isCompressed(request)) return E.right(request)
  try {
    const body = unzipSync(request.body, { maxOutputLength: REQUEST_BYTES_MAX })
    return E.right({ headers: request.headers, body, compressedBody: request.body })
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? TOO_LARGE : DAMAGED
  }
}
