import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { OperatorError } from '../operator-error.js'

/** Room for ten thousand declared subscribers, each with its largest filter. */
const FILE_BYTES_MAX = 64 * 2 ** 20

const utf8 = new TextDecoder('utf-8', { fatal: true })

export const NOT_TEXT = 'not UTF-8 text: save the file as UTF-8'

/** Drops a byte order mark. Undefined for bytes that are not UTF-8. */
export const textOf = (bytes: Uint8Array): string | undefined => {
  try {
    return utf8.decode(bytes)
  } catch {
    return undefined
  }
}

export const unreadable = (file: string, cause: Error): OperatorError =>
  new OperatorError(`Cannot read ${file}: ${cause.message}.`, { cause })

/** The whole of a file, which may be a pipe. */
export const readText = async (file: string): Promise<string> => {
  const bytes = await buffer(createReadStream(file, { end: FILE_BYTES_MAX })).catch((error: Error) =>
    Promise.reject(unreadable(file, error)),
  )
  if (bytes.length > FILE_BYTES_MAX) throw new OperatorError(`${file} is larger than ${FILE_BYTES_MAX} bytes.`)
  const text = textOf(bytes)
  if (text === undefined) throw new OperatorError(`${file} is ${NOT_TEXT}.`)
  return text
}
