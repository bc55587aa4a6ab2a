// Generated events and expressions, against exact evaluation with fractions of BigInts.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { evaluationOf } from './evaluations.js'

/** The denominator is positive. */
type Fraction = readonly [numerator: bigint, denominator: bigint]

const fractionOf = (text: string): Fraction => {
  const [, whole, places = '', exponent = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(text)!
  const shift = BigInt(exponent) - BigInt(places.length)
  const digits = BigInt(whole! + places)
  return shift < 0n ? [digits, 10n ** -shift] : [digits * 10n ** shift, 1n]
}
const order = ([a, b]: Fraction, [c, d]: Fraction): number => Math.sign(Number(a * d - c * b))
const negative = ([a, b]: Fraction): Fraction => [-a, b]
const floor = ([a, b]: Fraction): bigint => (a - (((a % b) + b) % b)) / b

/** Many lie close together, so that their doubles are equal. */
const integers = fc.oneof(
  fc.bigInt(-1000n, 1000n),
  fc.bigInt(-(10n ** 25n), 10n ** 25n),
  fc
    .tuple(fc.constantFrom(10n ** 8n, 10n ** 15n, 2n ** 53n, -(2n ** 53n), 2n ** 63n, 10n ** 21n), fc.bigInt(-3n, 3n))
    .map(([base, offset]) => base + offset),
)
const written = fc.oneof(
  integers.map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.tuple(integers, fc.stringMatching(/^\d{1,25}$/)).map(([whole, places]) => `${whole}.${places}`),
  fc.tuple(integers, fc.integer({ min: -420, max: 280 })).map(([digits, exponent]) => `${digits}E${exponent}`),
)

interface Term {
  readonly source: string
  readonly value: Fraction
}

const termsFor = (fields: readonly string[]): fc.Arbitrary<Term> => {
  const leaf = fc.oneof(
    written.map((text) => ({ source: `(${text})`, value: fractionOf(text) })),
    fc
      .tuple(fc.nat(fields.length - 1), fc.constantFrom('numbers[AT]', '$number(texts[AT])', '$parse(texts[AT])'))
      .map(([at, source]) => ({ source: source.replace('AT', `${at}`), value: fractionOf(fields[at]!) })),
  )
  const binary = (a: Term, b: Term): Term[] => {
    const [low, high] = [a.value, b.value].sort(order) as [Fraction, Fraction]
    const [x, y] = [floor(a.value), floor(b.value)]
    const choice = (operator: string, holds: boolean): Term => ({
      source: `(${a.source} ${operator} ${b.source} ? 1 : 0)`,
      value: [holds ? 1n : 0n, 1n],
    })
    // Arithmetic on fractions is floating point, so it is given whole numbers.
    const arithmetic = (operator: string, value: bigint): Term => ({
      source: `($floor(${a.source}) ${operator} $floor(${b.source}))`,
      value: [value, 1n],
    })
    const pair = `[${a.source}, ${b.source}]`
    return [
      { source: `(-${a.source})`, value: negative(a.value) },
      { source: `$abs(${a.source})`, value: a.value[0] < 0n ? negative(a.value) : a.value },
      { source: `$ceil(${a.source})`, value: [-floor(negative(a.value)), 1n] },
      { source: `$max(${pair})`, value: high },
      { source: `$min(${pair})`, value: low },
      { source: `($sort(${pair})[0])`, value: low },
      { source: `((${pair}^(>$))[0])`, value: high },
      { source: `$count($distinct(${pair}))`, value: [order(low, high) === 0 ? 1n : 2n, 1n] },
      { source: `$sum(${pair}.$floor($))`, value: [x + y, 1n] },
      choice('=', order(a.value, b.value) === 0),
      choice('<', order(a.value, b.value) < 0),
      choice('>=', order(a.value, b.value) >= 0),
      arithmetic('+', x + y),
      arithmetic('-', x - y),
      arithmetic('*', x * y),
      y === 0n ? a : arithmetic('%', x % y),
    ]
  }
  const above = (term: fc.Arbitrary<Term>) => fc.tuple(term, term).chain(([a, b]) => fc.constantFrom(...binary(a, b)))
  return fc.oneof(leaf, above(leaf), above(fc.oneof(leaf, above(leaf))))
}

/** Each gives text that holds the number and no other digit. */
const OUTPUTS = [
  'N',
  '{"a": [N]}',
  '$string(N)',
  '"/" & N',
  '«/{N}»',
  '$string({"a": N})',
  '{$string(N): true}',
  '{"a": N} ~> |$|{"b": true}|',
]

const cases = fc
  .array(written, { minLength: 1, maxLength: 4 })
  .chain((fields) => fc.tuple(fc.constant(fields), termsFor(fields), fc.constantFrom(...OUTPUTS)))

test('the output never holds a number that differs from exact evaluation', async () => {
  const evaluator = createInlineEvaluator({ timeLimitMs: 30_000 })
  const numRuns = 600 * Number(process.env.FUZZ ?? 1)
  let failures = 0
  await fc.assert(
    fc.asyncProperty(cases, async ([fields, { source, value }, output]) => {
      const input = `{"numbers":[${fields.join()}],"texts":${JSON.stringify(fields)}}`
      const expression = `$events.(${output.replace('N', () => source)})`
      const [result] = await evaluator.evaluate(evaluationOf(expression, { input }))
      if (result?.kind === 'error') {
        failures++
        expect(result.message).toContain('cannot give an exact result')
        return
      }
      const [digits = ''] = /-?\d[\d.eE+-]*/.exec(result && 'text' in result ? result.text : '') ?? []
      expect(order(fractionOf(digits), value), `It gave ${digits}`).toBe(0)
    }),
    { numRuns },
  )
  // Only arithmetic with over 500 digits may fail here.
  expect(failures).toBeLessThan(numRuns / 50)
})
