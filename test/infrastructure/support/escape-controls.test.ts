import { expect, test } from 'vitest'
import { escapeControls } from '../../../infrastructure/support/escape-controls.js'

test.each([
  ['A\u200b-1', 'A\\u200b-1'],
  ['\ufeffso\u00adft\u2060', '\\ufeffso\\u00adft\\u2060'],
  ['1\u200d2\ufe0f', '1\\u200d2\\ufe0f'],
  ['a\u{e0061}', 'a\\udb40\\udc61'],
  ['\ud83d\u202e\u2028\n', '\\ud83d\\u202e\\u2028\\n'],
])('what cannot be seen is spelled out as JSON does: %#', (text, spelled) => {
  expect(escapeControls(text)).toBe(spelled)
  expect(JSON.parse(`"${spelled}"`)).toBe(text)
})

test('emoji stay whole', () => {
  const text = '👨‍👩‍👧 ❤️ 1️⃣ 🏳️‍🌈 👩🏽‍🚀 🏴󠁧󠁢󠁳󠁣󠁴󠁿'
  expect(escapeControls(text)).toBe(text)
})
