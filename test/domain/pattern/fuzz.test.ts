// Each parser of the pattern language, on damaged and hostile text, against something that shares no code with it.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { BlockList, isIP } from 'node:net'
import { expect, test } from 'vitest'
import { readNumber } from '../../../domain/support/json/numbers.js'
import { parseJsonText } from '../../../domain/support/json/text.js'
import { satisfiesAny } from '../../../domain/pattern/evaluate.js'
import { compileFilter } from '../../../domain/pattern/filter.js'
import { canonicalPattern } from '../../../domain/pattern/grammar/canonical.js'
import { PatternIndex } from '../../../domain/pattern/indexing/pattern-index.js'
import { addressBits } from '../../../domain/pattern/matchers/cidr.js'
import { compilePattern, type Pattern } from '../../../domain/pattern/pattern.js'
import { exactValue } from '../../../domain/pattern/reading/event-value.js'
import { eventTree, patternTree, printEvent, printPattern } from './arbitraries.js'
import { compiled, runs } from './fixtures.js'

const joined = (tokens: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...tokens), { maxLength, size: 'max' }).map((parts) => parts.join(''))

/** The pattern's verdict, after checking that an index gives the same one. */
function verdict(pattern: Pattern, event: string): boolean {
  const index = new PatternIndex()
  index.set('only', pattern)
  expect(index.matching(event).length === 1, event).toBe(pattern.matches(event))
  return pattern.matches(event)
}

const SPLINTERS = [
  ...'{ } [ ] , : " \\ null true -0 1e400 [] {} "" "*" "." "$or" "constructor" "__proto__" "\\ud800" "<" "="'.split(
    ' ',
  ),
  ...['prefix', 'wildcard', 'cidr', 'numeric', 'exists', 'anything-but', 'equals-ignore-case'].map((op) => `"${op}"`),
]

/** Valid text with a few of its tokens replaced, which is often still JSON. */
const damaged = (text: fc.Arbitrary<string>) =>
  fc.tuple(text, fc.array(fc.tuple(fc.nat(), fc.constantFrom(...SPLINTERS)), { maxLength: 2 })).map(([whole, cuts]) => {
    const tokens = whole.match(/"(?:\\.|[^"])*"|[\w.-]+|./gs)!
    for (const [at, splinter] of cuts) tokens[at % tokens.length] = splinter
    return tokens.join('')
  })

test('damaged pattern text is compiled or refused with a reason, and damaged events never throw', () => {
  const seen = { Left: 0, Right: 0 }
  fc.assert(
    fc.property(damaged(patternTree.map(printPattern)), damaged(eventTree.map(printEvent)), (text, event) => {
      const pattern = compilePattern(text)
      seen[pattern._tag]++
      compileFilter({ Scope: 'METADATA', Pattern: text })
      if (E.isLeft(pattern)) return void expect(pattern.left).toMatch(/\w/)
      expect(canonicalPattern(` ${text}\n`)).toBe(canonicalPattern(text))
      verdict(pattern.right, event)
    }),
    { numRuns: runs(400) },
  )
  expect(Math.min(seen.Left, seen.Right)).toBeGreaterThan(50)
})

test('our reader of JSON text gives what JSON.parse does', () => {
  const text = fc.tuple(fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }), fc.constantFrom('', '\t', ' \r'))
  fc.assert(
    fc.property(text, ([value, indent]) => {
      const json = JSON.stringify(value, null, indent)
      const read = parseJsonText(json, { number: Number, object: Object.fromEntries })
      expect(JSON.stringify(read)).toBe(JSON.stringify(JSON.parse(json)))
    }),
    { numRuns: runs(300) },
  )
})

test('no spelling of a key or number slips past the checks on what JSON.parse loses', () => {
  const name = fc.constantFrom('use', 'use', 'u', 'a/b', 'é', '"', '\\', '', 'use.u', 'constructor', '__proto__')
  const spellings = [
    (json: string) => json,
    (json: string) => json.replace('/', '\\/'),
    (json: string) => json.replace(/[seé.]/, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`),
    (json: string) => `${json} `,
  ]
  const key = fc
    .tuple(name, fc.constantFrom(spellings[0]!, ...spellings))
    .map(([one, spell]) => spell(JSON.stringify(one)))
  const leaf = fc.constantFrom(
    '1',
    '1',
    '2',
    '1.00000000000000000001',
    '"use"',
    '"\\"use\\":"',
    '"\\\\"',
    '":"',
    '"a\\n"',
  )
  const objectOf = (value: fc.Arbitrary<string>) =>
    fc
      .array(fc.tuple(key, value), { maxLength: 4 })
      .map((members) => `{${members.map((pair) => pair.join(':')).join()}}`)
  const path = fc.array(name, { minLength: 1, maxLength: 2 })
  const events = fc.array(objectOf(fc.oneof(leaf, leaf, objectOf(leaf))), { minLength: 5, maxLength: 5 })
  fc.assert(
    fc.property(path, events, (steps, texts) => {
      const pattern = compiled(`{${JSON.stringify(steps.join('.'))}:[1]}`)
      for (const text of texts) {
        const exact = { root: exactValue(text), member: Reflect.get, leaf: <A>(one: A) => one, correct: () => false }
        expect(verdict(pattern, text), text).toBe(satisfiesAny(pattern.alternatives, exact))
      }
    }),
    { numRuns: runs(300) },
  )
})

test('a wildcard is refused, or means what a regular expression would', () => {
  fc.assert(
    fc.property(joined(['a', '😀', '*', '*', '\\', '\\*'], 5), joined(['a', '😀', '*', '\\'], 4), (wildcard, text) => {
      const pattern = compilePattern(JSON.stringify({ a: [{ wildcard }] }))
      expect(E.isRight(pattern)).toBe(/^(?:\\[*\\]|\*(?!\*)|[^*\\])*$/.test(wildcard))
      if (E.isLeft(pattern)) return
      const regex = new RegExp(`^${wildcard.replace(/\\.|\*/g, (token) => (token === '*' ? '.*' : token))}$`)
      expect(verdict(pattern.right, JSON.stringify({ a: text }))).toBe(regex.test(text))
    }),
    { numRuns: runs(500) },
  )
})

test('an address is what Node takes for one, but for zone names', () => {
  const pieces = [
    '0',
    '1',
    '01',
    '255',
    '256',
    'ffff',
    '00000',
    'g',
    '.',
    ':',
    ':',
    '::',
    '1.2.3.4',
    '1:2:3:',
    ' ',
    '%1',
  ]
  fc.assert(
    fc.property(fc.oneof(joined(pieces, 7), fc.ipV4Extended(), fc.ipV6()), (text) => {
      const family = text.includes('%') ? 0 : isIP(text)
      expect(addressBits(text)?.length).toBe({ 4: 33, 6: 129 }[family])
    }),
    { numRuns: runs(500) },
  )
})

test.each([
  ['ipv4', fc.ipV4(), 31],
  ['ipv6', fc.ipV6(), 127],
] as const)("an %s block holds what Node's does", (family, address, maskMax) => {
  fc.assert(
    fc.property(address, address, fc.oneof(fc.nat(3), fc.nat(maskMax)), (base, other, mask) => {
      const blocks = new BlockList()
      blocks.addSubnet(base, mask, family)
      const pattern = compiled(`{"ip":[{"cidr":"${base}/${mask}"}]}`)
      for (const ip of [base, other]) expect(verdict(pattern, `{"ip":"${ip}"}`)).toBe(blocks.check(ip, family))
    }),
    { numRuns: runs(100) },
  )
})

test('a number is comparable exactly when printing it gives back its value', () => {
  const SCALE = 800
  const scaled = (text: string): bigint => {
    const [digits = '', exponent = '0'] = text.toLowerCase().split('e')
    const [whole, fraction = ''] = digits.split('.')
    return BigInt(whole + fraction) * 10n ** BigInt(SCALE + Number(exponent) - fraction.length)
  }
  const digits = joined(['0', '0000000', '1', '9', '9999999', '5'], 5)
  const exponent = fc.constantFrom('', '', 'e0', 'E+2', 'e-7', 'e21', 'e308', 'e-308', 'e-324', 'e-400')
  const number = fc
    .tuple(fc.constantFrom('', '-'), digits, digits, exponent)
    .map(([sign, whole, fraction, power]) => `${sign}${BigInt(whole)}${fraction && `.${fraction}`}${power}`)
  const anyNumber = compiled('{"n":[{"numeric":[">=",0]},{"numeric":["<",0]}]}')
  fc.assert(
    fc.property(number, fc.nat(16), (text, padding) => {
      const isKept = Number.isFinite(Number(text)) && scaled(String(Number(text))) === scaled(text)
      expect(typeof readNumber(text) === 'number').toBe(isKept)
      expect(verdict(anyNumber, `{"n":${' '.repeat(padding)}${text}}`)).toBe(isKept)
    }),
    { numRuns: runs(500) },
  )
})

test('depth is no danger in a pattern or an event', () => {
  const nested = (open: string, middle: string, close: string, depth = 30_000) =>
    open.repeat(depth) + middle + close.repeat(depth)
  for (const text of [
    nested('{"a":', '[1]', '}'),
    nested('{"$or":[{"a":[1]},', '{"a":[1]}', ']}'),
    `{"a":${nested('[', '1', ']')}}`,
    `{"a":[${nested('{"anything-but":', '1', '}')}]}`,
  ]) {
    expect(E.isLeft(compilePattern(text))).toBe(true)
    expect(canonicalPattern(text)).toBe(text)
  }
  const deepest = compiled(nested('{"a":', '[1]', '}', 1000))
  expect(verdict(deepest, nested('{"a":[', '1', ']}', 1000))).toBe(true)
  expect(verdict(deepest, nested('{"a":', '1', '}'))).toBe(false)
  expect(verdict(compiled('{"a":[1]}'), `{"a":0,"a":${nested('[', '1', ']')}}`)).toBe(true)
})
