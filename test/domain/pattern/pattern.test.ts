import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test, vi } from 'vitest'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import { filterVerdict, matches } from './fixtures.js'

const raw = String.raw

/** Checks the pattern by itself and, where subscribers may use it, as a filter and through an index. */
function rule(name: string, pattern: string, matching: string[], missing: string[]) {
  test(name, () => {
    for (const event of [...matching, ...missing]) {
      const expected = matching.includes(event)
      const label = event.slice(0, 200)
      expect(matches(pattern, event), label).toBe(expected)
      if (!pattern.includes('wildcard')) expect(filterVerdict('DATA', pattern, { data: event }), label).toBe(expected)
    }
  })
}

/** A rule about the matchers and values of one field. */
function valueRule(name: string, matchers: string, matching: string[], missing: string[]) {
  const event = (value: string) => `{"a":${value}}`
  rule(name, `{"a":[${matchers}]}`, matching.map(event), missing.map(event))
}

describe('structure', () => {
  rule('every field must match, by any of its matchers', '{"a":[1,2],"b":[3]}', ['{"a":2,"b":3,"c":0}'], ['{"a":1}'])
  rule('keys are case-sensitive', '{"a":[1]}', ['{"a":1}'], ['{"A":1}'])
  rule('JSON inside a string is not entered', '{"a":{"b":[1]}}', [], [raw`{"a":"{\"b\":1}"}`])
  for (const pattern of ['{"a.b.c":[1]}', '{"a":{"b":{"c":[1]}}}']) {
    rule(
      `dots and nesting are interchangeable in ${pattern}`,
      pattern,
      ['{"a":{"b":{"c":1}}}', '{"a.b":{"c":1}}', '{"a":{"b.c":1}}', '{"a.b.c" :1}', raw`{"a":{"b\u002ec":1}}`],
      ['{"a.b":1}', '{"a.b.c.d":1}', '{"b.c":1}'],
    )
  }
  rule('a dotted key may contain a quote', raw`{"a":{"b\"c":[1]}}`, [raw`{"a.b\"c":1}`], ['{"a.b":1}'])
  rule('the empty key is a key', '{"":{"":[1]}}', ['{"":{"":1}}', '{".":1}'], ['{"":1}'])
  rule('the last list on a path wins', '{"a":{"b":[1]},"a.b":[2]}', ['{"a":{"b":2}}'], ['{"a":{"b":1}}'])
  rule('repeated parents merge', '{"a":{"b":[1]},"a":{"c":[2]}}', ['{"a":{"b":1,"c":2}}'], ['{"a":{"c":2}}'])
  rule(
    'every value of a key that the event repeats is a candidate',
    '{"a":[1]}',
    ['{"a":1,"a":2}', '{"a":2,"a":1}', raw`{"\u0061":1,"a":2}`, '{"a" : 1, "a" : {}}'],
    ['{"a":2,"a":3}', '{"b":{"a":1},"a":2}'],
  )
  for (const key of ['__proto__', 'constructor', 'toString', 'length']) {
    const others = ['{}', '{"a":{}}', '{"a":[]}', '{"a":"x"}', '{"a":{},"a":{}}']
    const holders = [`{"a":{"${key}":1}}`, `{"a":{"${key}":1,"${key}":{}}}`, `{"a.${key}":1}`]
    rule(`${key} is an ordinary key`, `{"a":{"${key}":[{"exists":true}]}}`, holders, others)
  }
  rule('nothing is inherited', '{"__proto__":{"__proto__":[null]}}', ['{"__proto__":{"__proto__":null}}'], ['{}'])
  test('text that is not JSON matches nothing', () => expect(matches('{"a":[{"exists":false}]}', '{')).toBe(false))
})

describe('exact values', () => {
  valueRule('strings compare after unescaping only', '"é*"', [raw`"\u00e9*"`], ['"É*"', '"é* "', '"éx"', '"e\u0301*"'])
  valueRule('types never convert', '5,true,"null"', ['5', 'true', '"null"'], ['"5"', '"true"', 'null', '1'])
  rule('null needs a null leaf', '{"a":[null]}', ['{"a":null}'], ['{}', '{"a":""}', '{"a":[]}'])
  valueRule('numbers compare by value', '300,0', ['300.0', '3.0e2', '-0.0', '0e999', '300.00000000000000000'], ['301'])
  valueRule(
    'an incomparable number equals only the same text',
    '9007199254740993,1e400',
    ['9007199254740993', '1e400'],
    ['9007199254740992', '9007199254740993.0', '"9007199254740993"', '1e401'],
  )
  valueRule(
    'a number does not equal its incomparable neighbours',
    '9007199254740992,-0.1,0,5e-324',
    ['9007199254740992', '-0.1', '5e-324'],
    ['9007199254740993', '-0.10000000000000000001', '1e-400', '4e-324', `0.${'0'.repeat(400)}1`],
  )
  test('an incomparable number is noticed wherever it falls in the text', () => {
    for (let padding = 0; padding < 40; padding++) {
      for (const number of ['9007199254740993', '1e-400', '1E400']) {
        const event = `{"p":[1,${' '.repeat(padding)}2],"a":${number}}`
        expect(matches('{"a":[{"numeric":[">=",0]}]}', event), event).toBe(false)
      }
    }
  })
})

describe('arrays in events', () => {
  valueRule('one element is enough, at any depth', '1', ['[2,1]', '[[2],[[1]]]'], ['[]', '[2]', '[{"a":1}]'])
  rule(
    'fields must be satisfied from the same element',
    '{"a":{"b":[1],"c":[2]}}',
    ['{"a":[{},{"b":1,"c":2}]}', '{"a":[{"b":[0,1],"c":[2]}]}'],
    ['{"a":[{"b":1},{"c":2}]}', '{"a":[[{"b":1},{"c":2}]]}', '{"a":[{"b":1},{"c":2}],"a":0}'],
  )
  rule(
    'the arrays of a repeated key are separate arrays',
    '{"a":{"b":[1],"c":[2]}}',
    ['{"a":[{},{"b":1}],"a":[{"c":2},{}]}', '{"a":[{},{"b":1}],"a.c":2}', '{"a":{"b":1},"a":{"c":2}}'],
    ['{"a":[{"b":1},{"c":2}],"a":[{"b":0},{}]}', `{"a":[${'{"b":1},'.repeat(2000)}{"c":2}],"a.z":0}`],
  )
})

describe('operators', () => {
  valueRule('prefix takes strings only', '{"prefix":"1"}', ['"1"', '"12"'], ['12', '"21"', '""'])
  valueRule('suffix is case-sensitive', '{"suffix":".png"}', ['"a.png"'], ['"a.PNG"', '".pngx"', '"png"'])
  valueRule('an empty prefix matches every string', '{"prefix":""}', ['""', '"x"'], ['1', 'null'])
  valueRule('case is ignored over a whole string', '{"equals-ignore-case":"é𐐨"}', ['"É𐐀"', '"é𐐨"'], ['"é𐐨x"', '"é"'])
  valueRule('ß accepts SS', '{"equals-ignore-case":"ß"}', ['"ß"', '"SS"'], ['"ss"'])
  valueRule('SS does not accept ß', '{"equals-ignore-case":"SS"}', ['"sS"'], ['"ß"'])
  valueRule('a prefix may ignore case', '{"prefix":{"equals-ignore-case":"aσ"}}', ['"AΣ"', '"aΣb"'], ['"baσ"'])
  valueRule('a suffix may ignore case', '{"suffix":{"equals-ignore-case":"aß"}}', ['"xASS"'], ['"aßx"', '"SS"'])
  valueRule('a suffix may be half a character', raw`{"suffix":{"equals-ignore-case":"\udc28"}}`, ['"𐐨"'], ['"𐐀"'])
  valueRule('numeric ranges honour their ends', '{"numeric":[">",0,"<=",5]}', ['0.1', '5'], ['0', '5.1', '"3"', 'null'])
  valueRule('and the other way round', '{"numeric":[">=",0,"<",5]}', ['0', '4.9'], ['-1', '5'])
  valueRule('numeric takes one bound', '{"numeric":["<",0]},{"numeric":["=",7]}', ['-1e300', '7.0'], ['0', '8'])
  valueRule('numeric skips incomparable numbers', '{"numeric":[">",0]}', ['6e9'], ['9007199254740993', '1e400'])
  valueRule(
    'anything-but needs one leaf that is not excluded',
    '{"anything-but":["x","y"]}',
    ['"z"', 'null', '1', '["x","z"]'],
    ['"x"', '["x","y"]', '[]', '{}'],
  )
  valueRule('anything-but compares numbers by value', '{"anything-but":5}', ['"5"', '5.00000000000000000001'], ['5.0'])
  valueRule('anything-but takes prefixes', '{"anything-but":{"prefix":["a","1"]}}', ['"ba"', '1'], ['"ab"', '"12"'])
  valueRule('anything-but takes a suffix', '{"anything-but":{"suffix":"a"}}', ['"ab"'], ['"ba"'])
  valueRule('anything-but may ignore case', '{"anything-but":{"equals-ignore-case":"a"}}', ['"b"'], ['"A"'])
  valueRule('anything-but takes a wildcard', '{"anything-but":{"wildcard":"a*c"}}', ['"ab"', 'true'], ['"abc"'])
  valueRule('only a leaf exists', '{"exists":true}', ['null', '[0]'], ['{"b":1}', '[]'])
  rule(
    'a path without a leaf does not exist',
    '{"a":{"b":[{"exists":false}]}}',
    ['{}', '{"a":1}', '{"a":{"b":{}}}', '{"a":{"b":[]}}', '{"a":[{},{}]}'],
    ['{"a":{"b":null}}', '{"a":[{},{"b":1}]}', '{"a":{"b":1},"a":{}}', '{"a.b":1}'],
  )
  rule('absence can be one more alternative', '{"a":[1,{"exists":false}]}', ['{}', '{"a":[2,1]}'], ['{"a":2}'])
  rule(
    'beside another field, absence is evaluated in the element that it matched',
    '{"a":{"b":[{"exists":false}],"c":[1]}}',
    ['{"a":[{"b":1},{"c":1}]}'],
    ['{"a":[{"b":1,"c":1},{}]}'],
  )
  valueRule(
    'an IPv4 block includes both ends, whatever its host bits',
    '{"cidr":"10.0.0.77/24"}',
    ['"10.0.0.0"', '"10.0.0.255"'],
    ['"10.0.1.0"', '"10.0.0.256"', '"10.1"', '"012.0.0.1"', '"::ffff:10.0.0.1"', '167772161'],
  )
  valueRule(
    'an IPv6 block takes any spelling',
    '{"cidr":"2001:DB8::/32"},{"cidr":"::102:300/120"}',
    ['"2001:db8::1"', '"2001:0db8:0:0:0:0:0:FFFF"', '"::1.2.3.4"'],
    ['"2001:db9::"', '"2001:db8::1%eth0"', '"2001:db8:::1"', '"::ffff:1.2.3.4"'],
  )
  valueRule('address families never mix', '{"cidr":"::/0"}', ['"::"'], ['"0.0.0.0"'])
  valueRule('a star is any run', '{"wildcard":"ab*b*ba"}', ['"abbba"', '"ab-b-ba"'], ['"abba"', '"aba"', '"abbbax"'])
  valueRule('stars and backslashes can be escaped', raw`{"wildcard":"\\**\\\\"}`, [raw`"*x\\"`], [raw`"x\\"`, '"*x"'])
  valueRule('a wildcard without a star is exact', '{"wildcard":""}', ['""'], ['"x"'])
})

describe('$or', () => {
  rule(
    'it nests, adds nothing to the path, and its siblings must hold too',
    '{"d":{"$or":[{"a":[1]},{"$or":[{"b":[1]},{"c":[1]}]}],"e":[1]}}',
    ['{"d":{"a":1,"e":1}}', '{"d":{"c":1,"e":1}}'],
    ['{"d":{"a":1}}', '{"d":{"e":1}}'],
  )
  rule(
    'two must both hold',
    '{"$or":[{"a":[1]},{"b":[1]}],"$or":[{"c":[1]},{"d":[1]}]}',
    ['{"b":1,"c":1}'],
    ['{"c":1}'],
  )
  rule('a branch overrides an earlier sibling', '{"a":[1],"$or":[{"a":[2]},{"b":[3]}]}', ['{"a":2}'], ['{"b":3}'])
  rule('a later sibling overrides a branch', '{"$or":[{"a":[2]},{"b":[3]}],"a":[1]}', ['{"a":1}'], ['{"a":2}'])
  rule('reserved words are ordinary keys outside it', '{"prefix":[1]}', ['{"prefix":1}'], ['{}'])
})

describe('extreme input', () => {
  const nested = (open: string, inner: string, close: string, depth = 100_000) =>
    open.repeat(depth) + inner + close.repeat(depth)

  valueRule('arrays may nest 100,000 deep', '1', [nested('[', '1', ']')], [nested('[', '2', ']')])
  rule(
    'a repeated key is found beside 100,000 nested objects, or a key of as many dots',
    '{"a":[1]}',
    [`{"a":1,"a":${nested('{"a":', '2', '}')}}`, `{"a":1,"a":2,"${'.'.repeat(100_000)}":0}`],
    [],
  )
  rule(
    'a pattern may be 1,000 keys deep',
    nested('{"a":', '[1]', '}', 1000),
    [nested('{"a":[0,', '1', ']}', 1000), nested('{"a":0,"a":[', '1', ']}', 1000)],
    [nested('{"a":', '2', '}', 1000)],
  )
  test('deeper patterns are refused', () => {
    const lists = `{"a":${nested('[', '', ']')}}`
    const ors = nested('{"$or":[{"a":[1]},', '{"a":[1]}', ']}')
    for (const pattern of [nested('{"a":', '[1]', '}'), `{"${'.'.repeat(1000)}":[1]}`, lists, ors]) {
      expect(E.isLeft(compilePattern(pattern))).toBe(true)
    }
  })
  rule(
    'a key repeated with 200 arrays does not set off a search of every combination',
    '{"a":{"b":[1],"c":[3]}}',
    [`{${'"a":[{"b":1},{"c":2}],'.repeat(200)}"a.c":3}`],
    [`{${'"a":[{"b":1},{"c":2}],'.repeat(200)}"z":0}`],
  )
  valueRule('wildcards do not backtrack', '{"wildcard":"*a*a*a*a*b"}', [], [`"${'a'.repeat(100_000)}"`])

  test('an ordinary event is parsed once', () => {
    const pattern = compilePattern('{"id":["x"],"d":{"id":[0.1]}}')
    // The exact parse would call JSON.parse again for the escape.
    const event = raw`{"id":"x","d":{"id":0.1,"big":9007199254740993,"k8s.pod":"{\"id\":1}"}}`
    const parse = vi.spyOn(JSON, 'parse')
    const verdict = E.isRight(pattern) && pattern.right.matches(event)
    const parses = parse.mock.calls.length
    parse.mockRestore()
    expect({ verdict, parses }).toEqual({ verdict: true, parses: 1 })
  })
})
