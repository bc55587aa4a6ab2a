import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { makeFolder } from '../../infrastructure/folders.js'
import { openPrivateFolder } from '../../infrastructure/secrets/private-folder.js'

test.skipIf(process.platform === 'win32').each([
  ["a ledger's", makeFolder],
  ['a secrets', openPrivateFolder],
])('%s folder is made durable, with every folder that leads to it', (_, make) => {
  const root = fs.mkdtempSync(join(tmpdir(), 'ledgerbus-folders-'))
  const synced = new Set<number>()
  const spy = vi.spyOn(fs, 'fsyncSync').mockImplementation((descriptor) => synced.add(fs.fstatSync(descriptor).ino))
  syncBuiltinESMExports()
  onTestFinished(() => {
    spy.mockRestore()
    syncBuiltinESMExports()
    fs.rmSync(root, { recursive: true })
  })
  make(relative('.', join(root, 'a/b/c')))
  expect(synced).toEqual(new Set(['.', 'a', 'a/b'].map((each) => fs.statSync(join(root, each)).ino)))
})
