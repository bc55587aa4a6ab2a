// A real PgBouncer on loopback. Put the tests that need it in `describe.skipIf(!hasPgBouncer)`.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { temporaryFolder } from './sqlite-fixtures.js'
import { freePort, PASSWORD, unprivileged } from './postgres-cluster.js'

const PROGRAM = ['/usr/sbin', ...(process.env.PATH ?? '').split(delimiter)]
  .map((folder) => join(folder, 'pgbouncer'))
  .find(existsSync)

export const hasPgBouncer = PROGRAM !== undefined

/** Gives the same URL through a pooler with those settings, which ends with the test. */
export const pooled = async (url, settings) => {
  const [folder, port, upstream] = [temporaryFolder(), await freePort(), new URL(url)]
  const all = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings }
  const file = join(folder, 'pgbouncer.ini')
  const lines = [
    '[databases]',
    `* = host=${upstream.hostname} port=${upstream.port} user=postgres password=${PASSWORD}`,
    '[pgbouncer]',
    ...Object.entries(all).map(([name, value]) => `${name} = ${value}`),
  ]
  writeFileSync(file, lines.join('\n'), { mode: 0o644 })
  chmodSync(folder, 0o755)

  const pooler = spawn(PROGRAM, [file], { ...unprivileged(), stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(pooler, 'close')
  onTestFinished(async () => void (pooler.kill('SIGKILL'), await exited))
  await new Promise((resolve, reject) => {
    let said = ''
    pooler.stderr.on('data', (text) => (said += text).includes('process up') && resolve(undefined))
    exited.then(() => reject(new Error(`PgBouncer did not start: ${said}`)), reject)
  })
  return url.replace(`:${upstream.port}/`, `:${port}/`)
}
