import type * as t from 'io-ts'

/** A violation names its place as AWS does: `retryPolicy`, `filters.1.member`. This spells it as the file does. */
export const pathIn = (context: t.Context, spell = (member: string) => member): string =>
  context
    .flatMap(({ key }) => key || [])
    .map((key) => {
      const item = /^(.*)\.member$/.exec(key)?.[1]
      if (item === undefined) return `.${spell(key)}`
      return /^\d+$/.test(item) ? `[${Number(item) - 1}]` : `.${item}`
    })
    .join('')
