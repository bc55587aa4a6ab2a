import { parseError } from '../../support/parse-error.js'

/** AWS does not publish its limit. It has been seen to accept 7 and to refuse 11. */
const COMPLEXITY_MAX = 10

/** Splits a wildcard into the literal pieces around its stars. */
export function readWildcard(wildcard: string): readonly string[] {
  const pieces: string[] = []
  let piece = ''
  for (let at = 0; at < wildcard.length; at++) {
    if (wildcard[at] === '*') {
      if (wildcard[at + 1] === '*') parseError(`Consecutive wildcard characters at pos ${at + 1}`)
      pieces.push(piece)
      piece = ''
      continue
    }
    if (wildcard[at] === '\\') {
      at++
      if (wildcard[at] !== '*' && wildcard[at] !== '\\') parseError(`Invalid escape character at pos ${at - 1}`)
    }
    piece += wildcard[at]
  }
  pieces.push(piece)
  if (isTooComplex(pieces.slice(1))) {
    parseError(
      'Rule is too complex - try using fewer wildcard characters or fewer repeating character sequences after a wildcard character',
    )
  }
  return pieces
}

/**
 * Complexity is the most prefixes of the wildcard that one string can match at once. The worst string has passed every
 * star and is part of the way through one piece, so each piece is tried as that ending.
 */
function isTooComplex(afterStars: readonly string[]): boolean {
  if (afterStars.length > COMPLEXITY_MAX) return true
  const starts = afterStars.map((piece) => ({ piece, matched: 0 }))
  for (const ending of afterStars) {
    let underWay: typeof starts = []
    for (let at = 0; at < ending.length; at++) {
      underWay = [...starts, ...underWay]
        .filter(({ piece, matched }) => piece[matched] === ending[at])
        .map(({ piece, matched }) => ({ piece, matched: matched + 1 }))
      if (starts.length + underWay.length > COMPLEXITY_MAX) return true
    }
  }
  return false
}

/** Matches each piece at its earliest position. That leaves the most room for the rest, so it never backtracks. */
export function matchesWildcard(pieces: readonly string[], text: string): boolean {
  const first = pieces[0]!
  if (pieces.length === 1) return text === first
  if (!text.startsWith(first)) return false
  let at = first.length
  for (let i = 1; i < pieces.length - 1; i++) {
    const found = text.indexOf(pieces[i]!, at)
    if (found < 0) return false
    at = found + pieces[i]!.length
  }
  const last = pieces.at(-1)!
  return text.length - last.length >= at && text.endsWith(last)
}
