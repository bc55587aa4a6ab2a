import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { expressionSyntaxError, isExpression } from '../../../../domain/targets/transform/expression.js'

const errorIn = (source: string) => expressionSyntaxError(`{%${source}%}`)

test.each([
  ['{% $events.Data %}', true],
  ['{%\n1\n%}', true],
  ['id-{% 1 %}', false],
  ['{% 1 %} ', false],
  ['{%}', false],
  ['', false],
])('%j is an expression: %s', (text, expected) => {
  expect(isExpression(text)).toBe(expected)
})

describe('checking syntax', () => {
  test.each([
    '$events.SystemMetadata."aws:EventId"',
    '$error("nothing is evaluated")',
    '$eval("1")',
    String.raw`$match("a", /(?<=x)(?<name>\w+?)(?:\u0041)/im)`,
  ])('accepts %s', (source) => {
    expect(errorIn(source)).toBeUndefined()
  })

  test('refuses text without its delimiters, and delimiters with no text', () => {
    expect(expressionSyntaxError('$events')).toBe('An expression must start with {% and end with %}')
    expect(errorIn(' ')).toContain('Unexpected end')
  })

  test('says where the error is, counting the opening delimiter', () => {
    expect(errorIn('(1]')).toBe('Expected ")", got "]" (S0202 at character 5)')
  })

  test.each([String.raw`/(a)\1/`, '/a(?=b)/', '/a{1001}/'])('refuses %s, which RE2 cannot run', (regex) => {
    expect(errorIn(`function($x) { {"a": [$match($x, ${regex})]} }`)).toContain('not supported by RE2')
  })

  test('refuses more regex than can be checked quickly', () => {
    expect(errorIn(`[/${'a'.repeat(5000)}/, /${'b'.repeat(5000)}/]`)).toContain('exceed 8192 characters')
  })

  test('survives nesting deeper than the stack', () => {
    expect(errorIn('('.repeat(200_000))).toContain('nests too deeply')
  })

  test('shortens a message that quotes a long token, between characters', () => {
    for (const lead of ['', 'x']) {
      const message = errorIn(`1 "${lead}${'😀'.repeat(5000)}"`)
      expect(message?.length).toBeLessThan(450)
      expect(message).not.toMatch(/\p{Surrogate}/u)
    }
  })

  test('never throws', () => {
    const token = fc.constantFrom(...'()[]{}|/"`$.,:;?%@#^<>*a1 ', '??', '?:', ':=', '~>', 'function')
    fc.assert(
      fc.property(fc.array(token, { maxLength: 30 }), (tokens) => {
        expect(errorIn(tokens.join(''))).not.toBe('')
      }),
      { numRuns: 2000 },
    )
  })
})

describe('default operators, whose left side the parser copies', () => {
  const manyFields = Array.from({ length: 200 }, (_, n) => `"f${n}": ($events.a ?? $events.b) ?: "??"`).join()

  test.each(['??', '?:'])('%s nested until the heap would fill is refused', (operator) => {
    expect(errorIn(`${'('.repeat(40)}a${` ${operator} b)`.repeat(40)}`)).toContain('Too much is nested')
  })

  test('so is a long text copied a few thousand times', () => {
    expect(errorIn(`${'('.repeat(12)}"${'x'.repeat(200_000)}"${' ?? b)'.repeat(12)}`)).toContain('Too much is nested')
  })

  test('any number may stand side by side or in a chain, beside look-alikes', () => {
    const lookAlikes = '"r": /(?:a??)b?:/, "f": function($x)<s?:s> { $x }'
    expect(errorIn(`{${manyFields}, ${lookAlikes}, "chain": a${' ?? a'.repeat(100)}}`)).toBeUndefined()
  })

  test('an error among them keeps its position', () => {
    const source = `{${manyFields}]`
    expect(errorIn(source)).toContain(`at character ${source.length + 2})`)
  })
})
