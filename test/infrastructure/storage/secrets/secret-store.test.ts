import { randomBytes } from 'node:crypto'
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, describe, expect, test } from 'vitest'
import { openFileSecretStore } from '../../../../infrastructure/storage/secrets/file-secret-store.js'
import { createMemorySecretStore } from '../../../../infrastructure/storage/secrets/secret-store.js'

let parent
beforeEach(() => void (parent = mkdtempSync(join(tmpdir(), 'ledgerbus-secrets-'))))
afterEach(() => rmSync(parent, { recursive: true }))

const pathOf = (name = '') => join(parent, 'secrets', name)
const files = () =>
  Object.fromEntries(readdirSync(pathOf()).map((name) => [name, readFileSync(pathOf(name), 'latin1')]))
const newKey = () => randomBytes(32).toString('base64')
const operatorError = (message) => ({ name: 'OperatorError', message: expect.stringMatching(message) })

const filled = async (key) => {
  const store = await openFileSecretStore(parent, key)
  await store.put(new Map(Object.entries({ 'a-0': 'hunter2', 'a-1': 'swordfish' })))
  return store
}

test.each([
  ['memory', async () => createMemorySecretStore()],
  ['file', () => openFileSecretStore(parent, undefined)],
])('the %s store keeps secrets until they are erased', async (_, open) => {
  const store = await open()
  await store.put(new Map(Object.entries({ a: 'zoë 😀', b: '', c: 'doomed' })))
  await store.erase(['c', 'unknown'])
  expect((await store.refs()).sort()).toEqual(['a', 'b'])
  expect(await Promise.all(['a', 'b', 'c'].map(store.get))).toEqual(['zoë 😀', '', undefined])
  await store.close()
})

describe('the file store', () => {
  test.each([undefined, newKey()])('reopens, and shows its secrets to nobody else (case %#)', async (key) => {
    await filled(key)
    expect(await (await openFileSecretStore(parent, key)).get('a-0')).toBe('hunter2')
    expect(Object.keys(files()).sort()).toEqual([
      '.gitignore',
      'a-0.secret',
      'a-1.secret',
      ...(key ? [] : ['secrets.key']),
    ])
    expect(JSON.stringify(files())).not.toMatch(/hunter2|swordfish/)
    for (const name of ['', ...Object.keys(files())]) expect(statSync(pathOf(name)).mode & 0o077).toBe(0)
  })

  test("the operator can take over the folder's own key", async () => {
    await filled(undefined)
    const key = files()['secrets.key']
    rmSync(pathOf('secrets.key'))
    expect(await (await openFileSecretStore(parent, key)).get('a-1')).toBe('swordfish')
  })

  test.each([
    ['malformed', 'c2hvcnQ=', /LEDGERBUS_SECRETS_KEY is not a key.*32 bytes/],
    ['empty', '', /LEDGERBUS_SECRETS_KEY is not a key/],
    ['wrong', newKey(), /LEDGERBUS_SECRETS_KEY opens none.*another key/],
    ['lost', undefined, /key .* is missing. Set LEDGERBUS_SECRETS_KEY/],
  ])('a key that is %s is refused, and nothing is touched', async (_, key, message) => {
    await filled(newKey())
    const before = files()
    await expect(openFileSecretStore(parent, key)).rejects.toMatchObject(operatorError(message))
    expect(files()).toEqual(before)
  })

  test('a damaged key file is refused and not replaced', async () => {
    await filled(undefined)
    writeFileSync(pathOf('secrets.key'), '')
    await expect(openFileSecretStore(parent, undefined)).rejects.toMatchObject(
      operatorError(/secrets.key is not a key/),
    )
    expect(files()['secrets.key']).toBe('')
  })

  test.each([
    ['cut short', () => writeFileSync(pathOf('a-0.secret'), readFileSync(pathOf('a-0.secret')).subarray(0, -1))],
    ['swapped for another', () => copyFileSync(pathOf('a-1.secret'), pathOf('a-0.secret'))],
  ])('a secret that was %s is not read, and the others still are', async (_, damage) => {
    await filled(undefined)
    damage()
    const store = await openFileSecretStore(parent, undefined)
    await expect(store.get('a-0')).rejects.toMatchObject(operatorError(/a-0.secret is damaged/))
    expect(await store.get('a-1')).toBe('swordfish')
  })

  test('what a crash left half-written is removed', async () => {
    await filled(undefined)
    const before = files()
    writeFileSync(pathOf('b-0.secret.unfinished'), 'x')
    await openFileSecretStore(parent, undefined)
    expect(files()).toEqual(before)
  })

  test('a reference is written once, and never names a file elsewhere', async () => {
    const store = await filled(undefined)
    await expect(store.put(new Map([['a-0', 'other']]))).rejects.toThrow('EEXIST')
    await expect(store.erase(['../a-0'])).rejects.toThrow('not a reference')
    expect(await store.get('a-0')).toBe('hunter2')
  })
})
