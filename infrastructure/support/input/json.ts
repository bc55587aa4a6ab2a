// Parses JSON that people have written. Errors say where to look, and never quote text that may be a secret.
import * as E from 'fp-ts/lib/Either.js'
import { printParseErrorCode, visit, type JSONVisitor } from 'jsonc-parser'
import { isMap } from '../../../domain/aws/shape.js'
import { startOf } from '../../../domain/support/excerpt.js'
import { readDocument } from '../../../domain/support/json/document.js'
import { measure, TOO_DEEP } from '../json-limits.js'
import { OperatorError } from '../operator-error.js'
import { readText } from './text.js'

interface SyntaxFault {
  /** Counts from 1. */
  readonly line: number
  readonly problem: string
}

/** Finds the first syntax error in text that is not JSON. `JSON.parse` does not always say where it stopped. */
export const syntaxFaultIn = (text: string): SyntaxFault => {
  let first: SyntaxFault | undefined
  const onError = (code: number, _offset: number, _length: number, line: number, column: number) => {
    const words = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&')
    first ??= { line: line + 1, problem: `not valid JSON: ${words.toLowerCase()} at column ${column + 1}` }
  }
  // The visitor recurses, so an error in very deeply nested text is reported without a position.
  E.tryCatch(() => void visit(text, { onError }, { disallowComments: true }), String)
  return first ?? { line: 1, problem: 'not valid JSON' }
}

export type JsonObject = Record<string, unknown>

/** Finds a member name that an object repeats. Parsing would keep only the last, though the author meant both. */
export const repeatIn = (text: string): SyntaxFault | undefined => {
  const open: Set<string>[] = []
  let first: SyntaxFault | undefined
  const visitor: JSONVisitor = {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(name, _offset, _length, line) {
      if (open.at(-1)?.has(name)) first ??= { line: line + 1, problem: `'${startOf(name, 64)}' is given twice` }
      open.at(-1)?.add(name)
    },
  }
  visit(text, visitor)
  return first
}

/** Parses a JSON object, or throws an `OperatorError`. `source` names the text in messages. */
export const parseObject = (text: string, source: string): JsonObject => {
  if (measure(text).isTooDeep) throw new OperatorError(`${source} ${TOO_DEEP}.`)
  const document = readDocument(text)
  const fault = document ? repeatIn(text) : syntaxFaultIn(text)
  if (fault) throw new OperatorError(`${source}, line ${fault.line}: ${fault.problem}.`)
  if (!isMap(document?.value)) throw new OperatorError(`${source} must be a JSON object.`)
  return document.value
}

export const readObject = async (file: string): Promise<JsonObject> => parseObject(await readText(file), file)
