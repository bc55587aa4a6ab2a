import { addAbortSignal, type Readable } from 'node:stream'

const [LF, CR] = [10, 13]

export const TOO_LONG = Symbol('too long')

/**
 * The bytes of each line, which may end in LF, CRLF or CR. A line past `bytesMax` ends the reading, and so does
 * `signal`, at the last whole line. `readline` would hold a line of any length, and read a thousand ahead.
 */
export async function* linesIn(
  input: Readable,
  bytesMax: number,
  signal?: AbortSignal,
): AsyncGenerator<Buffer | typeof TOO_LONG, void, void> {
  const parts: Buffer[] = []
  let bytes = 0
  let endedInCr = false
  try {
    for await (const chunk of (signal ? addAbortSignal(signal, input) : input) as AsyncIterable<Buffer>) {
      let start: number = endedInCr && chunk[0] === LF ? 1 : 0
      for (const { 0: ending, index } of chunk.toString('latin1').matchAll(/\r\n?|\n/g)) {
        if (index < start) continue
        if (bytes + index - start > bytesMax) return yield TOO_LONG
        const last = chunk.subarray(start, index)
        yield bytes === 0 ? last : Buffer.concat([...parts.splice(0), last])
        bytes = 0
        start = index + ending.length
      }
      endedInCr = chunk.at(-1) === CR
      if (start < chunk.length) parts.push(chunk.subarray(start))
      if ((bytes += chunk.length - start) > bytesMax) return yield TOO_LONG
    }
    if (bytes > 0) yield Buffer.concat(parts.splice(0))
  } catch (error) {
    if (!signal?.aborted) throw error
  }
}
