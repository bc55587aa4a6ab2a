import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { addAbortSignal, type Readable } from 'node:stream'
import { OperatorError } from '../operator-error.js'

/** This is enough for ten thousand declared subscribers, each with its largest filter. */
const FILE_BYTES_MAX = 64 * 2 ** 20

const utf8 = new TextDecoder('utf-8', { fatal: true })

export const NOT_TEXT = 'not UTF-8 text: save the file as UTF-8'

/** Decodes UTF-8 and drops a byte order mark. Returns `undefined` if the bytes are not UTF-8. */
export const textOf = (bytes: Uint8Array): string | undefined => {
  try {
    return utf8.decode(bytes)
  } catch {
    return undefined
  }
}

export const unreadable = (file: string, cause: Error): OperatorError =>
  new OperatorError(`Cannot read ${file}: ${cause.message}.`, { cause })

/** Reads a whole file, which may be a pipe, as text. */
export const readText = async (file: string): Promise<string> => {
  const bytes = await buffer(createReadStream(file, { end: FILE_BYTES_MAX })).catch((error: Error) =>
    Promise.reject(unreadable(file, error)),
  )
  if (bytes.length > FILE_BYTES_MAX) throw new OperatorError(`${file} is larger than ${FILE_BYTES_MAX} bytes.`)
  const text = textOf(bytes)
  if (text === undefined) throw new OperatorError(`${file} is ${NOT_TEXT}.`)
  return text
}

const [LF, CR] = [10, 13]

export const TOO_LONG = Symbol('too long')

/**
 * Yields the bytes of each line, which may end in LF, CRLF or CR. It stops at a line longer than `bytesMax`, and at the
 * last whole line once `signal` aborts. `readline` would hold a line of any length, and read a thousand ahead.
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
