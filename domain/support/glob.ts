const SPECIAL = /[\\^$.+()[\]{}|/]/g

/**
 * Tests text against a pattern in which `*` is any run of characters and `?` is any one. Each piece between stars is
 * taken at its earliest place, so no pattern can make it backtrack.
 */
export const globOf = (pattern: string): ((text: string) => boolean) => {
  if (!/[*?]/.test(pattern)) return (text) => text === pattern
  const pieces = pattern.split(/\*+/).map((piece, index, { length }) => {
    const source = piece.replace(SPECIAL, '\\$&').replaceAll('?', '.')
    return new RegExp(index === length - 1 ? `${source}$` : source, index === 0 ? 'ysu' : 'gsu')
  })
  return (text) => {
    let at = 0
    return pieces.every((piece) => {
      piece.lastIndex = at
      const isFound = piece.test(text)
      at = piece.lastIndex
      return isFound
    })
  }
}

/** The most that a pattern does for each character of a text. Only a piece after a star is tried in many places. */
export const stepsPerCharacter = (pattern: string): number =>
  Math.max(
    1,
    ...pattern
      .split('*')
      .slice(1)
      .map(({ length }) => length),
  )

/** The parts of an ARN, of which only the last may hold a colon. */
const partsOf = (arn: string): string[] => {
  const parts = arn.split(':', 5)
  const restAt = parts.join(':').length + 1
  return restAt > arn.length ? parts : [...parts, arn.slice(restAt)]
}

/** Works like `globOf` for an ARN, except that a star stays within its part. */
export const arnGlobOf = (pattern: string): ((arn: string) => boolean) => {
  if (pattern === '*') return () => true
  const globs = partsOf(pattern).map(globOf)
  return (arn) => {
    const parts = partsOf(arn)
    return parts.length === globs.length && globs.every((glob, index) => glob(parts[index]!))
  }
}
