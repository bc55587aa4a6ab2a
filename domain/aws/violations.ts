import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { startOf } from '../support/excerpt.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import { WITHHELD, type Shape } from './shape.js'

const QUOTED_CHARACTERS_MAX = 1024
const CLAUSES_MAX = 20

/** Only scalars are quoted: a structure may hold a secret. */
const quoted = (value: unknown): string => {
  if (value === null) return 'null '
  if (value === WITHHELD) return ''
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint') return `'${value}' `
  if (typeof value !== 'string') return ''
  return `'${value.length > QUOTED_CHARACTERS_MAX ? `${startOf(value, QUOTED_CHARACTERS_MAX)}...` : value}' `
}

const pathOf = (context: t.Context): string =>
  context.flatMap(({ key }) => (key === '' ? [] : [key])).join('.') || 'request'

const clause = ({ value, context, message }: t.ValidationError): string =>
  `Value ${quoted(value)}at '${pathOf(context)}' failed to satisfy constraint: Member must ${message}`

const sentence = ({ value, context, message }: t.ValidationError): string =>
  value === null
    ? `'${pathOf(context)}' is required.`
    : `The value ${quoted(value)}of '${pathOf(context)}' must ${message}.`

/**
 * Works like `decodeRequest`, but reports in plain sentences. It is for queries, which have no AWS wording to keep to.
 */
export const decodeQuery = <A>(shape: Shape<A>, input: unknown): Result<A> => {
  const result = shape.decode(input)
  return E.isRight(result) ? result : refuse('InvalidInput', result.left.slice(0, CLAUSES_MAX).map(sentence).join(' '))
}

/** Checks a request against its shape, and reports every violation in one message, worded as AWS words it. */
export const decodeRequest = <A>(shape: Shape<A>, input: unknown, code: 'InvalidInput' | 'Validation'): Result<A> => {
  const result = shape.decode(input)
  if (E.isRight(result)) return result
  const count = result.left.length
  const clauses = result.left.slice(0, CLAUSES_MAX).map(clause)
  return refuse(code, `${count} validation error${count === 1 ? '' : 's'} detected: ${clauses.join('; ')}`)
}
