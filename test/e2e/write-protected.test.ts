import { chmodSync, cpSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { rebuildProjections } from '../../infrastructure/transfer/rebuild.js'
import { rawEntry } from '../support/scene.js'
import { run, scratchFolder, serve } from './processes.js'

/**
 * Reads each folder through the code that every reading command uses. Root may write anywhere, so it becomes another
 * user. It first reads a writable folder, which loads all that it needs from a checkout that the user may not see.
 */
const READER = `
  const { exportLedger, inspectLedger } = await import(process.argv[1])
  const read = async (folder, index) => {
    const inspector = await inspectLedger(folder)
    const hasProjections = inspector.sources.savedTables().resident('checkpoint').get('ledger') !== undefined
    const { ok, digest } = await inspector.verify({})
    await inspector.close()
    const { records } = await exportLedger(folder, process.argv[2] + '/' + index)
    return { ok, digest, records, hasProjections }
  }
  const [writable, ...backups] = process.argv.slice(3)
  const results = [await read(writable, 'writable')]
  if (process.getuid() === 0) process.setuid('nobody')
  for (const entry of backups.entries()) results.push(await read(entry[1], entry[0]))
  console.log(JSON.stringify(results))`

const openFolder = () => {
  const folder = scratchFolder()
  chmodSync(folder, 0o777)
  return folder
}

const protect = (folder) => {
  for (const name of readdirSync(folder)) chmodSync(join(folder, name), 0o444)
  chmodSync(folder, 0o555)
  onTestFinished(() => chmodSync(folder, 0o700))
}

test.skipIf(process.platform === 'win32')('a write-protected backup is read whole, and left as it was', async () => {
  const [root, bundles, temporary] = [openFolder(), openFolder(), openFolder()]
  const original = join(root, 'original')
  const backUp = (name) => {
    const filter = (path) => !path.endsWith('secrets')
    cpSync(original, join(root, name), { recursive: true, filter })
    return join(root, name)
  }
  const { v2, stop } = await serve(original)
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  await v2.putRawEvents({ EventBusArn, Entries: [rawEntry(1)] })
  // After a kill, the latest records are only in the log.
  await stop('SIGKILL')
  const [killed, withoutIndex] = [backUp('killed'), backUp('without-index')]
  rmSync(join(withoutIndex, 'ledger.db-shm'))
  await rebuildProjections(original, {})
  const backups = [killed, withoutIndex, backUp('stopped')]
  expect(readdirSync(backups[2])).not.toContain('ledger.db-wal')
  backups.forEach(protect)
  const before = backups.map((folder) => readdirSync(folder))

  const library = new URL('../../dist/infrastructure/index.js', import.meta.url).href
  const program = ['--input-type=module', '--eval', READER]
  const { stdout, stderr } = await run([library, bundles, original, ...backups], {
    program,
    env: { TMPDIR: temporary },
  })
  expect(stderr).toBe('')
  const [expected, ...results] = JSON.parse(stdout)
  expect(expected).toMatchObject({ ok: true, hasProjections: true })
  expect(results).toEqual([...Array(2).fill({ ...expected, hasProjections: expect.any(Boolean) }), expected])
  expect(backups.map((folder) => readdirSync(folder))).toEqual(before)
  expect(readdirSync(temporary)).toEqual([])
})
