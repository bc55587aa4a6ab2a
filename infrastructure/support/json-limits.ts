// Parsed, a byte of input can take sixty of heap, and whatever walks the result may recurse.

/** No request or setting nests a third as deep. Events and patterns travel as text, and are not counted. */
export const NESTING_MAX = 32

/** The largest publish has about 22,000. */
export const VALUES_MAX = 100_000

export const TOO_DEEP = `nests more than ${NESTING_MAX} levels deep`
export const TOO_MANY = `holds more than ${VALUES_MAX} keys and values`

export class TooComplex extends Error {
  constructor(excess: string) {
    super(`The request body ${excess}`)
  }
}

/** Hears how many keys and values a body has, and so what it weighs on the heap. */
export type OnValues = (count: number) => void

/** Looks at text that is about to be parsed, and need not be valid. An empty list or object counts twice. */
export const measure = (json: string): { isTooDeep: boolean; values: number } => {
  let [depth, values, isInString] = [0, 1, false]
  for (let at = 0; at < json.length && depth <= NESTING_MAX; at++) {
    const character = json[at]
    if (character === '"') isInString = !isInString
    else if (isInString) at += character === '\\' ? 1 : 0
    else if (character === ']' || character === '}') depth--
    else if (character === ',' || character === ':') values++
    else if (character === '[' || character === '{') {
      depth++
      values++
    }
  }
  return { isTooDeep: depth > NESTING_MAX, values }
}

/** Throws `TooComplex`, or what `JSON.parse` does. */
export const readJsonBody = (body: Buffer, onValues?: OnValues): unknown => {
  const text = body.toString()
  const { isTooDeep, values } = measure(text)
  if (isTooDeep || values > VALUES_MAX) throw new TooComplex(isTooDeep ? TOO_DEEP : TOO_MANY)
  onValues?.(values)
  return JSON.parse(text)
}
