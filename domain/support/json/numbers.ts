/** A number whose decimal value a binary64 cannot keep, such as 9007199254740993. It equals only the same text. */
export class IncomparableNumber {
  constructor(readonly text: string) {}
}

const DECIMAL = /^-?(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/

/** One spelling for each magnitude: the significant digits and the place of the first. */
function magnitude(text: string): string | undefined {
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? []
  if (whole === undefined) return undefined
  const digits = whole + fraction
  const first = digits.search(/[1-9]/)
  if (first < 0) return '0'
  let end = digits.length
  while (digits[end - 1] === '0') end--
  return `${digits.slice(first, end)}e${whole.length - first + Number(exponent)}`
}

export function readNumber(text: string): number | IncomparableNumber {
  const value = Number(text)
  const printed = String(value)
  return printed === text || magnitude(printed) === magnitude(text) ? value : new IncomparableNumber(text)
}

/** Digits, `.`, `-`, `+`, `e` and `E`. */
export const isNumberCharacter = (code: number): boolean =>
  (code >= 0x30 && code <= 0x39) || code === 0x2e || code === 0x2d || code === 0x2b || code === 0x65 || code === 0x45
