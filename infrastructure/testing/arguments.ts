// Validates the test kit's arguments. Tests are often untyped, and an argument that was quietly ignored would let a
// test pass without proving anything.
import { inspect } from 'node:util'

export const shown = (value: unknown): string =>
  inspect(value, { depth: 1, breakLength: Infinity }).split('\n', 1).join()

/** Returns whether a value is a plain object. It checks the tag, since some test runners have their own `Object`. */
export const isPlain = (value: unknown): boolean => Object.prototype.toString.call(value) === '[object Object]'

export const wholeNumber = (name: string, value: number): number => {
  if (Number.isSafeInteger(value) && value >= 0) return value
  throw new TypeError(`${name} must be a whole number, at least 0, which ${shown(value)} is not.`)
}

export const optionsOf = <Options extends object>(
  options: Options | undefined,
  names: readonly (keyof Options & string)[],
): Partial<Options> => {
  if (options === undefined) return {}
  if (isPlain(options) && Object.keys(options).every((key) => names.some((name) => name === key))) return options
  throw new TypeError(`Give options such as { ${names.join(', ')} }, and not ${shown(options)}.`)
}
