import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { run, scratchFolder, serve } from './processes.js'

test('verify finds edited projections, and rebuild mends them once the server has stopped', async () => {
  const folder = scratchFolder()
  const [ledger, kept] = [join(folder, 'ledger'), join(folder, 'kept.txt')]
  const rebuild = () => run(['rebuild', '--ledger', ledger])
  expect(await rebuild()).toMatchObject({ status: 1, stderr: expect.stringContaining('There is no ledger') })
  expect(existsSync(ledger)).toBe(false)

  const server = await serve(ledger)
  await server.v2.createEventBus({ Name: 'orders' })
  const [verified, refused] = await Promise.all([run(['verify', '--endpoint', server.endpoint]), rebuild()])
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('in use') })
  writeFileSync(kept, verified.stdout)
  await server.stop()

  new Database(join(ledger, 'projections.db')).exec("UPDATE entries SET value = replace(value, 'orders', 'x')").close()
  rmSync(join(ledger, 'secrets'), { recursive: true })
  const verify = () => run(['verify', '--ledger', ledger, '--digest', `@${kept}`])
  expect(await verify()).toMatchObject({ status: 1, stdout: expect.stringContaining('ledgerbus rebuild') })
  expect(await rebuild()).toMatchObject({ status: 0 })
  expect(await verify()).toMatchObject({ status: 0, stdout: expect.stringContaining('since the digest') })
})
