// Parsing is most of what a trial costs. Most filters ask for some text, and data that lacks it need not be parsed.
import { clueOf } from '../../../domain/pattern/clue.js'
import { conditionsOf, type Condition } from '../../../domain/pattern/field.js'
import type { CompiledFilter } from '../../../domain/pattern/filter.js'
import type { Matcher } from '../../../domain/pattern/matcher.js'

/** More searches than this cost more than the parsing that they might save. */
const SEARCHES_MAX = 12
const BACKSLASH = 0x5c

const textOf = (matcher: Matcher): string | undefined => {
  const clue = clueOf(matcher)
  if (clue.type === 'value') return typeof clue.value === 'string' ? clue.value : undefined
  // Half a surrogate pair has no bytes of its own.
  return clue.type === 'text' && clue.form === 'plain' && !/\p{Surrogate}/u.test(clue.text) ? clue.text : undefined
}

/** Texts of which data that satisfies the condition must hold one. Empty if there are none such. */
const textsOf = ({ matchers, allowsAbsence }: Condition): Buffer[] => {
  const texts = matchers.map(textOf)
  return !allowsAbsence && texts.every((text) => text !== undefined) ? texts.map((text) => Buffer.from(text)) : []
}

/** False only for data that the filters are sure to reject. Whatever passes is for the matcher to judge. */
export const sieveFor = (filters: readonly CompiledFilter[]): ((payload: Uint8Array) => boolean) => {
  const alternatives = filters
    .find(({ scope }) => scope === 'DATA')
    ?.alternatives.map((tree) =>
      conditionsOf(tree)
        .map(textsOf)
        .filter(({ length }) => length > 0),
    )
  if (!alternatives || alternatives.flat(2).length > SEARCHES_MAX) return () => true
  return ({ buffer, byteOffset, length }) => {
    const bytes = Buffer.from(buffer, byteOffset, length)
    const holdsOneOf = (texts: readonly Buffer[]) => texts.some((text) => bytes.includes(text))
    // An escape could spell a text in a way that no search would find.
    return alternatives.some((conditions) => conditions.every(holdsOneOf)) || bytes.includes(BACKSLASH)
  }
}
