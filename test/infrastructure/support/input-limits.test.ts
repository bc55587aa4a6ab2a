import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { PassThrough, Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { parseObject } from '../../../infrastructure/support/input/json.js'
import { linesIn, readText, TOO_LONG } from '../../../infrastructure/support/input/text.js'

const linesOf = async (...given) =>
  (await Readable.from(linesIn(...given)).toArray()).map((line) => (line === TOO_LONG ? line : String(line)))

test('lines are the same however the input is cut, up to the first that is too long', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.stringMatching(/^[ab\r\n]{1,5}$/)), fc.nat(8), async (chunks, max) => {
      const lines = chunks.join('').split(/\r\n?|\n/)
      if (lines.at(-1) === '') lines.pop()
      const long = lines.findIndex((line) => line.length > max)
      const expected = long < 0 ? lines : [...lines.slice(0, long), TOO_LONG]
      expect(await linesOf(Readable.from(chunks.map((chunk) => Buffer.from(chunk))), max)).toEqual(expected)
    }),
    { numRuns: 300 },
  ))

test('a line with no end is not read for ever', async () => {
  function* endless() {
    for (;;) yield Buffer.alloc(1000)
  }
  expect(await linesOf(Readable.from(endless()), 10_000)).toEqual([TOO_LONG])
})

test('an interruption ends the input at the last whole line', async () => {
  const [input, interruption] = [new PassThrough(), new AbortController()]
  input.write('whole\npart')
  const lines = linesIn(input, 100, interruption.signal)
  expect(String((await lines.next()).value)).toBe('whole')
  const next = lines.next()
  interruption.abort()
  expect((await next).done).toBe(true)
})

test('a file may nest 32 levels, and brackets in text do not count', () => {
  const nested = (levels) => `${'{"a":'.repeat(levels)}"\\"${'['.repeat(99)}"${'}'.repeat(levels)}`
  expect(parseObject(nested(32), 'f')).toHaveProperty('a')
  expect(() => parseObject(nested(33), 'f')).toThrow('f nests more than 32 levels deep.')
})

test('a file that is read whole may have 64 MiB', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const file = join(folder, 'config.json')
  writeFileSync(file, '')
  truncateSync(file, 2 ** 30)
  await expect(readText(file)).rejects.toThrow('is larger than 67108864 bytes')
})
