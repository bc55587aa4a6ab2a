import { expect, test } from 'vitest'
import { accessThrough } from '../../../../domain/aggregates/api-destination/http/access.js'
import { createMask } from '../../../../domain/targets/http/mask.js'

const secret = 'Zq/"é +😀\\%41<end'
const mask = createMask([secret, ''])

const inJson = (text) => JSON.stringify(text).slice(1, -1)
const SPELLINGS = Object.entries({
  plain: secret,
  JSON: inJson(secret),
  'JSON with escaped slashes': inJson(secret).replaceAll('/', '\\/'),
  'JSON in ASCII': secret.replace(/\W/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  'JSON in JSON': inJson(inJson(secret)),
  URL: encodeURIComponent(secret),
  'URL in lower case': encodeURIComponent(secret).replace(/%../g, (escape) => escape.toLowerCase()),
  'URL in JSON': inJson(encodeURI(secret)).replaceAll('/', '\\/'),
  form: new URLSearchParams({ k: secret }).toString().slice(2),
})

test.each(SPELLINGS)('a secret is masked when spelled as %s', (_, spelling) => {
  expect(mask(`a\\n%20 ${spelling}, again ${spelling}.`)).toBe('a\\n%20 ***, again ***.')
})

test.each(SPELLINGS)('a secret spelled as %s is masked wherever the excerpt cuts it', (_, spelling) => {
  for (let kept = 1; kept <= spelling.length; kept++) {
    const filler = '.'.repeat(1024 - kept)
    expect(mask(`${filler}${spelling}...`).slice(filler.length), `${kept} kept`).toMatch(/^\*{1,3}$/)
  }
})

test('a secret that the target itself shortened is masked', () => {
  expect(createMask(['sk_live_0123456789'])('Bad key sk_live_0123...')).toBe('Bad key ***...')
})

test('overlapping secrets leave nothing of either', () => {
  expect(createMask(['abcd', 'cdef'])('<abcdef>')).toBe('<***>')
})

test('a key is masked without the scheme that it was given with', () => {
  expect(createMask(['Bearer t0k3n'])('t0k3n has expired')).toBe('*** has expired')
})

test('other text is left as it is, even if it ends as a secret begins', () => {
  expect(mask('100% "fine" \\u00e9 Zq')).toBe('100% "fine" \\u00e9 Zq')
})

test("a connection's mask covers Basic's Base64 and secret parameters, and not the user name", () => {
  const credentials = { type: 'BASIC', username: 'ann', secretRef: 'hunter2' }
  const access = accessThrough({ credentials, parameters: { query: [{ key: 'k', secretRef: '4711' }] } }, (ref) => ref)
  expect(access.mask(`ann hunter2 4711 Basic ${btoa('ann:hunter2')}`)).toBe('ann *** *** Basic ***')
})

test('a secret that an HTML page quotes is masked', () => {
  const page = '<p>Bad key ab&#x2F;c&amp;secret&#43;rest</p>'
  expect(createMask(['ab/c&secret+rest'])(page)).toBe('<p>Bad key ***</p>')
})

test.each(['base64', 'base64url'] as const)('a secret is masked wherever it falls in %s', (encoding) => {
  for (const before of ['', 'k', 'k=', 'key'])
    expect(mask(`(${Buffer.from(`${before}${secret}`).toString(encoding)})`)).toMatch(/^\(.{0,4}\*{3}.{0,3}\)$/)
})

test('a secret that has lost its start, or is broken over two lines, is masked', () => {
  const hide = createMask(['sk_live_0123456789'])
  expect([hide('Bad key ...123456789.'), hide('sk_live_0\n123456789')]).toEqual(['Bad key ...***.', '***\n***'])
})

test('a right guess at the next character is masked as a wrong one is', () => {
  expect(createMask(['sk_live_0123456789'])('sk_live_0 sk_live_1 123456789 x23456789')).toBe('*** *** *** ***')
})

test.each([false, true])('at the cut, a right guess at a first character is kept as a wrong one is', (isCut) => {
  const hide = createMask(['sk_live_0123456789'])
  for (const guess of ['s', 'x', 'sk_live', 'sk_livx']) {
    const excerpt = guess.padStart(1024, '.')
    expect(hide(excerpt + '.'.repeat(isCut ? 3000 : 1), isCut)).toBe(excerpt)
  }
})

test('a secret that begins after the cut leaves no mark', () => {
  expect(mask(`${secret}${'.'.repeat(1024 - secret.length)}${secret}`)).toMatch(/^\*{3}\.+$/)
})

test('the start of a secret is masked where the answer itself broke off', () => {
  expect(mask('Bad key Zq', true)).toBe('Bad key ***')
})

test('a secret of a few characters is masked only as a word of its own', () => {
  expect(createMask(['1'])('req_1a21 at 10:31 for ?v=1, v%3D1')).toBe('req_1a21 at 10:31 for ?v=***, v%3D***')
})

test("a key's scheme does not count towards recognising it", () => {
  const hide = createMask(['Bearer t0123456789'])
  expect(hide('Bearer token missing, not Bearer t0123456...')).toBe('Bearer token missing, not ***...')
})
