import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { makeFolder } from '../../../infrastructure/support/folders.js'
import { openPrivateFolder } from '../../../infrastructure/storage/secrets/private-folder.js'
import { openSharedFolderSecretStore } from '../../../infrastructure/storage/secrets/shared-folder-secret-store.js'
import { closeStorage, openStorage } from '../../../infrastructure/storage/open-storage.js'
import { claimNodeFolder } from '../../../infrastructure/storage/tables/node-folders.js'
import { temporaryFolder } from '../../support/sqlite-fixtures.js'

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

describe('in a git repository', () => {
  const newRepository = () => {
    const root = temporaryFolder()
    const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8', stdio: 'pipe' })
    git('init')
    const unignored = () =>
      git('ls-files', '--others', '--exclude-per-directory=.gitignore').split('\n').filter(Boolean)
    return { root, unignored }
  }

  const secret = new Map([['a', 'hunter2']])
  const uses = {
    'a ledger': async (folder) => {
      const storage = await openStorage(folder)
      let closing
      const close = () => (closing ??= closeStorage(storage))
      onTestFinished(close)
      await storage.secrets.put(secret)
      return close
    },
    'shared secrets': async (folder) => {
      const store = await openSharedFolderSecretStore(folder, Buffer.alloc(32), async () => ({
        ledger: 'a',
        copy: 'a',
      }))
      await store.erase(['a'])
      await store.put(secret)
    },
  }

  describe.each(Object.keys(uses))('a folder for %s', (name) => {
    const use = uses[name]

    test('that we make is ignored, and the folders that lead to it are not', async () => {
      const { root, unignored } = newRepository()
      await use(join(root, 'data/bus'))
      fs.writeFileSync(join(root, 'data/mine'), '')
      expect(unignored()).toEqual(['data/mine'])
    })

    test("that was empty has our files ignored, and not the user's later ones", async () => {
      const { root, unignored } = newRepository()
      fs.mkdirSync(join(root, 'bus'))
      await use(join(root, 'bus'))
      fs.writeFileSync(join(root, 'bus/mine'), '')
      expect(unignored()).toEqual(['bus/mine'])
    })

    test('that an earlier release made is ignored from the next start', async () => {
      const { root, unignored } = newRepository()
      const folder = join(root, 'bus')
      await (
        await use(folder)
      )?.()
      for (const file of ['.gitignore', 'secrets/.gitignore', 'secrets/a.secret'])
        fs.rmSync(join(folder, file), { force: true })
      expect(unignored()).not.toEqual([])
      await use(folder)
      expect(unignored()).toEqual([])
    })

    test.each(['mine', '.gitignore'])("that holds the user's file %s is given no rules", async (file) => {
      const folder = temporaryFolder()
      fs.writeFileSync(join(folder, file), 'kept')
      await use(folder)
      expect(fs.readdirSync(folder).filter((each) => ['mine', '.gitignore'].includes(each))).toEqual([file])
      expect(fs.readFileSync(join(folder, file), 'utf8')).toBe('kept')
    })
  })

  test("the secrets of a ledger in the repository's own folder are ignored", async () => {
    const { root, unignored } = newRepository()
    await uses['a ledger'](root)
    expect(unignored()).toContain('ledger.db')
    expect(unignored().filter((file) => file.includes('secret'))).toEqual([])
  })

  test("a node's projections are ignored", () => {
    const { root, unignored } = newRepository()
    vi.stubEnv('LEDGERBUS_PROJECTIONS', root)
    const { folder, release } = claimNodeFolder({ kind: 'kurrentdb', url: '', shown: '' })
    release()
    expect(fs.readdirSync(folder)).toContain('node.lock')
    expect(unignored()).toEqual([])
  })
})
