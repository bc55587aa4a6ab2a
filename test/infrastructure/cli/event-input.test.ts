import { Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readEvents } from '../../../infrastructure/cli/publishing/event-input.js'

/** A byte at a time, so that characters and line ends are split across chunks. */
const read = (input) => {
  const chunks = [...Buffer.from(input)].map((byte) => Buffer.of(byte))
  return Readable.from(readEvents(Readable.from(chunks, { objectMode: false }))).toArray()
}
const textsIn = async (input) => (await read(input)).map(({ text }) => text)

const A = '{"z":"😀 ,]\\"","id":9007199254740993}'
const B = '{"n": [1.50, {}]}'

test.each([
  ['JSON Lines', `${A}\n${B}\n`],
  ['no last line end', `${A}\n${B}`],
  ['a byte order mark, CRLF and blank lines', `\uFEFF\r\n${A}\r\n  \r\n${B} \r\n\r\n`],
  ['an array on one line', `[${A},${B}]\n\n`],
  ['an array on several', `\uFEFF[\r\n  ${A},\r\n  ${B}\r\n]\r\n`],
])('%s gives the events as they were written', async (_, input) => {
  expect(await textsIn(input)).toEqual([A, B])
})

test('a pretty-printed object is one event, whatever its line ends', async () => {
  expect(await textsIn('{\r\n  "a": 1\r\n}\r\n')).toEqual(['{\n  "a": 1\n}'])
})

test('arrays on lines of their own are each an event', async () => {
  expect(await textsIn('[1,2]\n[3]\n')).toEqual(['[1,2]', '[3]'])
})

test.each(['', ' \n', '[]', '[\n]'])('%j has no events', async (input) => {
  expect(await read(input)).toEqual([])
})

test('any array gives its items', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.jsonValue({ stringUnit: 'binary' }), { maxLength: 4 }),
      fc.nat(2),
      async (items, indent) => {
        const texts = await textsIn(JSON.stringify(items, null, indent))
        expect(texts.map((text) => JSON.stringify(JSON.parse(text)))).toEqual(items.map((item) => JSON.stringify(item)))
      },
    ),
  ))

test("an array's items know their number and their line", async () => {
  expect(await read('\n[1, 2,\n3]')).toMatchObject([
    { item: 1, line: 2 },
    { item: 2, line: 2 },
    { item: 3, line: 3 },
  ])
})

test.each([
  ['a bad line among good ones', '{}\n\n{"a":}\n{}', 3, /value expected at column 6$/],
  ['a first line that is cut short', '{"a":1\n{"a":2}', 2, /starts on line 1$/],
  ['a mistake inside an array', '[\n1,\n2 3\n]', 3, /comma expected/],
  ['bytes that are not UTF-8', Buffer.from('{}\n"é"', 'latin1'), 2, /UTF-8/],
  ['nesting too deep to place', '['.repeat(20_000), 1, /not valid JSON/],
])('%s is named by its line', async (_, input, line, problem) => {
  expect((await read(input)).filter((each) => each.problem)).toEqual([
    { line, problem: expect.stringMatching(problem) },
  ])
})

test('endless JSON Lines after a broken first line are not gathered for ever', async () => {
  function* endless() {
    yield '{"a":\n'
    for (;;) yield '{"a":1}\n'.repeat(1000)
  }
  const input = Readable.from(endless(), { objectMode: false })
  expect(await Readable.from(readEvents(input)).toArray()).toMatchObject([{ line: 1, problem: expect.any(String) }])
  input.destroy()
})
