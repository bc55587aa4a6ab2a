import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { refuse, type Refusable } from '../refusal.js'
import { WITHHELD, type Shape } from './shape.js'

const QUOTED_CHARACTERS_MAX = 1024
const CLAUSES_MAX = 20

/** Only scalars are quoted: a structure may hold a secret. */
const quoted = (value: unknown): string => {
  if (value === null) return 'null '
  if (value === WITHHELD) return ''
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint') return `'${value}' `
  if (typeof value !== 'string') return ''
  return `'${value.length > QUOTED_CHARACTERS_MAX ? `${value.slice(0, QUOTED_CHARACTERS_MAX)}...` : value}' `
}

const clause = ({ value, context, message }: t.ValidationError): string => {
  const path = context.flatMap(({ key }) => (key === '' ? [] : [key])).join('.')
  return `Value ${quoted(value)}at '${path || 'request'}' failed to satisfy constraint: Member must ${message}`
}

/** Checks a request against its shape, and reports every violation in one message, worded as AWS words it. */
export const decodeRequest = <A>(
  shape: Shape<A>,
  input: unknown,
  code: 'InvalidInput' | 'Validation',
): Refusable<A> => {
  const result = shape.decode(input)
  if (E.isRight(result)) return result
  const count = result.left.length
  const clauses = result.left.slice(0, CLAUSES_MAX).map(clause)
  return refuse(code, `${count} validation error${count === 1 ? '' : 's'} detected: ${clauses.join('; ')}`)
}
