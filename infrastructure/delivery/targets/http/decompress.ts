import { finished } from 'node:stream/promises'
import { createInflateRaw, createUnzip } from 'node:zlib'
import type { HttpResponse } from '../../../../domain/targets/http/exchange.js'

export const isCompressed = ({ headers, body }: HttpResponse): boolean =>
  body.length > 0 && /^(x-gzip|gzip|deflate)$/i.test(String(headers['content-encoding'] ?? ''))

/** Some servers send `deflate` without the zlib header that it should have. */
const hasHeader = ([first = 0]: Uint8Array): boolean => first === 0x1f || (first & 0x0f) === 0x08

/** Stops inflating at the size limit, and keeps what a broken body gave before it broke. */
export const decompress = async (response: HttpResponse, bytesMax: number): Promise<HttpResponse> => {
  const inflater = hasHeader(response.body) ? createUnzip() : createInflateRaw()
  const chunks: Buffer[] = []
  let size = 0
  let { isCut } = response
  inflater.on('data', (chunk: Buffer) => {
    chunks.push(chunk)
    size += chunk.length
    if (size <= bytesMax) return
    isCut = true
    inflater.destroy()
  })
  await finished(inflater.end(response.body)).catch(() => (isCut = true))
  return { ...response, body: Buffer.concat(chunks, Math.min(size, bytesMax)), isCut }
}
