/** For each character of an operand, the ways an event may write it. They can differ in length: `ß` accepts `SS`. */
export type Spellings = readonly (readonly string[])[]

export const spellingsOf = (operand: string): Spellings =>
  Array.from(operand, (character) => [...new Set([character, character.toLowerCase(), character.toUpperCase()])])

/**
 * Returns the length of the text's prefix that spells the operand, or -1 if there is none. No spelling is a prefix of
 * another, so the first that fits is right.
 */
export function spelledPrefixLength(spellings: Spellings, text: string): number {
  let at = 0
  for (const forms of spellings) {
    const form = forms.find((candidate) => text.startsWith(candidate, at))
    if (form === undefined) return -1
    at += form.length
  }
  return at
}

export function endsWithSpelling(spellings: Spellings, text: string): boolean {
  let end = text.length
  for (let i = spellings.length - 1; i >= 0; i--) {
    const form = spellings[i]!.find((candidate) => text.endsWith(candidate, end))
    if (form === undefined) return false
    end -= form.length
  }
  return true
}

/** Folds case for the index. Every spelling of an operand folds to the same text, as do a few other strings. */
export const foldCase = (text: string): string => text.toLowerCase().toUpperCase()
