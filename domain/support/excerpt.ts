// Cuts text between the characters that a reader sees, so that no emoji or accented letter is split.

/** A letter can carry any number of accents. A character that is longer than this is cut between its code points. */
const CHARACTER_LENGTH_MAX = 32

/** It is made at the first cut, because making it loads Unicode's tables. */
let segmenter: Intl.Segmenter | undefined

/** The index at which the character that covers `index` starts. */
const boundaryAt = (text: string, index: number): number => {
  if (index <= 0) return 0
  if (index >= text.length) return text.length
  segmenter ??= new Intl.Segmenter('en')
  const start = segmenter.segment(text.slice(0, index + 2)).containing(index)!.index
  if (index - start < CHARACTER_LENGTH_MAX) return start
  return text.codePointAt(index - 1)! > 0xffff ? index - 1 : index
}

/** The start of the text, at most `lengthMax` UTF-16 code units long. */
export const startOf = (text: string, lengthMax: number): string => text.slice(0, boundaryAt(text, lengthMax))

/** At most `lengthMax` code units from about `from`, with an ellipsis at each end where text was left out. */
export const excerptOf = (text: string, lengthMax: number, from = 0): string => {
  const start = boundaryAt(text, from)
  const end = boundaryAt(text, start + lengthMax)
  return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`
}
