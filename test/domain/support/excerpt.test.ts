import { expect, test } from 'vitest'
import { excerptOf, startOf } from '../../../domain/support/excerpt.js'
import { unknownOperation } from '../../../infrastructure/api/apis.js'

test.each(['😀', '👍🏽', '👨‍👩‍👧', '🇫🇷', 'e\u0301'])('no cut splits %s', (character) => {
  const text = character.repeat(5)
  for (let length = 0; length <= text.length; length++) {
    expect(startOf(text, length)).toBe(character.repeat(Math.floor(length / character.length)))
    expect(excerptOf(text, 2 * character.length + 1, length).replaceAll(character, '')).toMatch(/^…{0,2}$/)
  }
})

test('an excerpt says at which ends it was cut', () =>
  expect([
    excerptOf('abcdef', 6),
    excerptOf('abcdef', 2),
    excerptOf('abcdef', 2, 2),
    excerptOf('abcdef', 9, 4),
  ]).toEqual(['abcdef', 'ab…', '…cd…', '…ef']))

test('a letter with endless accents is still cut', () =>
  expect(startOf(`a${'\u0301'.repeat(1000)}`, 100)).toHaveLength(100))

test("an unknown operation's name is cut between characters", () =>
  expect(unknownOperation('v2', `a${'😀'.repeat(100)}`).left.message).toContain(`a${'😀'.repeat(63)}. `))
