// Limits on JSON input. One byte can take sixty bytes of heap once parsed, and code that walks the result may recurse.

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

/** Receives the number of keys and values in a body, from which its size on the heap can be estimated. */
export type OnValues = (count: number) => void

/** Measures text's depth and size before parsing. It need not be valid. An empty list or object counts twice. */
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

/** Parses a request body. Throws `TooComplex` if it exceeds the limits, and `SyntaxError` if it is not JSON. */
export const readJsonBody = (body: Buffer, onValues?: OnValues): unknown => {
  const text = body.toString()
  const { isTooDeep, values } = measure(text)
  if (isTooDeep || values > VALUES_MAX) throw new TooComplex(isTooDeep ? TOO_DEEP : TOO_MANY)
  onValues?.(values)
  return JSON.parse(text)
}
