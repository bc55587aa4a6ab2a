// JSON as people hand it over, with errors that say where to look and never quote what may be a secret.
import * as E from 'fp-ts/lib/Either.js'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { printParseErrorCode, visit, type JSONVisitor } from 'jsonc-parser'
import { readDocument } from '../../domain/pattern/document.js'
import { measure, TOO_DEEP } from '../complexity.js'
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

export interface SyntaxFault {
  /** Counts from 1. */
  readonly line: number
  readonly problem: string
}

/** For text that is not JSON. `JSON.parse` does not always say where it stopped. */
export const syntaxFaultIn = (text: string): SyntaxFault => {
  let first: SyntaxFault | undefined
  const onError = (code: number, _offset: number, _length: number, line: number, column: number) => {
    const words = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&')
    first ??= { line: line + 1, problem: `not valid JSON: ${words.toLowerCase()} at column ${column + 1}` }
  }
  // It recurses, so text that nests very deeply goes without a place.
  E.tryCatch(() => void visit(text, { onError }, { disallowComments: true }), String)
  return first ?? { line: 1, problem: 'not valid JSON' }
}

export type JsonObject = Record<string, unknown>

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** Parsing keeps only the last of two members with one name, and whoever wrote them meant both. */
const repeatIn = (text: string): SyntaxFault | undefined => {
  const open: Set<string>[] = []
  let first: SyntaxFault | undefined
  const visitor: JSONVisitor = {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(name, _offset, _length, line) {
      if (open.at(-1)?.has(name)) first ??= { line: line + 1, problem: `'${name.slice(0, 64)}' is given twice` }
      open.at(-1)?.add(name)
    },
  }
  visit(text, visitor)
  return first
}

/** `source` names the text in messages. */
export const parseObject = (text: string, source: string): JsonObject => {
  if (measure(text).isTooDeep) throw new OperatorError(`${source} ${TOO_DEEP}.`)
  const document = readDocument(text)
  const fault = document ? repeatIn(text) : syntaxFaultIn(text)
  if (fault) throw new OperatorError(`${source}, line ${fault.line}: ${fault.problem}.`)
  if (!isObject(document?.value)) throw new OperatorError(`${source} must be a JSON object.`)
  return document.value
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

export const readObject = async (file: string): Promise<JsonObject> => parseObject(await readText(file), file)
