import type * as t from 'io-ts'

/** Spells an error's path as a configuration file does. The codecs spell it as AWS does: `filters.1.member`. */
export const pathIn = (context: t.Context, spell = (member: string) => member): string =>
  context
    .flatMap(({ key }) => key || [])
    .map((key) => {
      const item = /^(.*)\.member$/.exec(key)?.[1]
      if (item === undefined) return `.${spell(key)}`
      return /^\d+$/.test(item) ? `[${Number(item) - 1}]` : `.${item}`
    })
    .join('')
