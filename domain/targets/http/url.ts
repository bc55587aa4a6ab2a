import * as E from 'fp-ts/lib/Either.js'
import type { Field } from './fields.js'

// encodeURIComponent throws on half a surrogate pair.
const encode = (text: string): string => encodeURIComponent(text.replace(/\p{Surrogate}/gu, '\uFFFD'))

/** Puts one value in place of each `*`. A `Left` says which value cannot be a segment of a path. */
export const fillPath = (template: string, values: readonly string[]): E.Either<string, string> => {
  const [start = '', ...rest] = template.split('*')
  let path = start
  for (const [index, following] of rest.entries()) {
    const value = values[index]
    if (value === undefined) return E.left(`PathParameterValues has no value for * number ${index + 1} in the endpoint`)
    // Servers collapse dot segments even when they are encoded, which would reach another resource.
    if (value === '' || value === '.' || value === '..')
      return E.left(`value ${index + 1} of PathParameterValues is '${value}', which cannot be a segment of a path`)
    path += encode(value) + following
  }
  return E.right(path)
}

/** Appends parameters to the endpoint's own query, which is kept as written except for keys that they replace. */
export const queryString = (search: string, parameters: readonly Field[], side: 'value' | 'shown'): string => {
  if (parameters.length === 0) return search
  const own = search
    .slice(1)
    .split('&')
    .filter((pair) => pair !== '' && !parameters.some(({ key }) => new URLSearchParams(pair).has(key)))
  const pairOf = (field: Field): string =>
    field.isEncodedPair && side === 'value' ? field.value : `${encode(field.key)}=${encode(field[side])}`
  return `?${[...own, ...parameters.map(pairOf)].join('&')}`
}
