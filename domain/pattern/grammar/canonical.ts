import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import { readNumber } from '../../support/json/numbers.js'
import { conditionsOf, type Condition } from '../field.js'
import { expandPattern, type Expansion } from './grammar.js'
import { isListSyntax, NumberSyntax, ObjectSyntax, readSyntax, type Syntax } from './syntax.js'

/**
 * Returns a canonical text for comparing patterns. It is the same for patterns that differ only in whitespace, escapes,
 * the spelling of numbers, and key order that does not change their meaning. It is not always JSON. An invalid pattern
 * is returned as it is.
 */
export function canonicalPattern(text: string): string {
  const syntax = readSyntax(text)
  if (E.isLeft(syntax)) return text
  const expansion = expandPattern(syntax.right, { wildcards: true, rootList: true })
  if (E.isLeft(expansion)) return text
  return printSorted(syntax.right) + digestOfOverrides(expansion.right)
}

function printNumber(text: string): string {
  const value = readNumber(text)
  return typeof value === 'number' ? String(value) : text
}

function printSorted(syntax: Syntax): string {
  if (syntax instanceof NumberSyntax) return printNumber(syntax.text)
  if (isListSyntax(syntax)) return `[${syntax.map(printSorted).join()}]`
  if (!(syntax instanceof ObjectSyntax)) return JSON.stringify(syntax)
  const members = syntax.members.map(([key, value]) => `${JSON.stringify(key)}:${printSorted(value)}`)
  return `{${members.sort().join()}}`
}

/** If a path is written twice, the later list wins. Sorting the keys loses that, so this digests the lists that won. */
function digestOfOverrides({ alternatives, written }: Expansion): string {
  const paths = new Set(written.map(({ path }) => path.join('.')))
  if (paths.size === written.length) return ''
  const digests = new Map(written.map((condition) => [condition, digestOf(condition)]))
  const meanings = alternatives.map((tree) =>
    conditionsOf(tree)
      .map((condition) => digests.get(condition))
      .sort()
      .join(),
  )
  return `#${hash('sha256', [...new Set(meanings)].sort().join('|'))}`
}

const digestOf = (condition: Condition): string => hash('sha256', JSON.stringify(condition), 'base64')
