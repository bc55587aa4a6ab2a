// Parsed, a byte of input can take sixty of heap, and whatever walks the result may recurse.

/** No request or setting nests a third as deep. Events and patterns travel as text, and are not counted. */
export const NESTING_MAX = 32

/** The largest publish has about 22,000. */
export const VALUES_MAX = 100_000

/** Its message follows the name of what was read, and quotes none of it. */
export class TooComplex extends Error {}

export const tooDeep = () => new TooComplex(`nests more than ${NESTING_MAX} levels deep`)
export const tooMany = () => new TooComplex(`holds more than ${VALUES_MAX} keys and values`)

/** Looks at text that is about to be parsed, and need not be valid. */
export const excessIn = (json: string, { countsValues = true } = {}): TooComplex | undefined => {
  let [depth, values, isInString] = [0, 1, false]
  for (let at = 0; at < json.length; at++) {
    const character = json[at]
    if (character === '"') isInString = !isInString
    else if (isInString) at += character === '\\' ? 1 : 0
    else if (character === ']' || character === '}') depth--
    else if (character === ',' || character === ':') values++
    else if (character === '[' || character === '{') {
      if (++depth > NESTING_MAX) return tooDeep()
      values++
    }
  }
  return countsValues && values > VALUES_MAX ? tooMany() : undefined
}
