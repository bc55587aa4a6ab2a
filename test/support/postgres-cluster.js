// A throwaway PostgreSQL cluster on loopback. It does not import vitest, so that a benchmark can use it too.
import { execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'

const DEBIAN = '/usr/lib/postgresql'

export const PASSWORD = 'correct-horse'

/** The folder of PostgreSQL's server programs, if there is one. `PG_BIN` names it outright. */
export const POSTGRES_BIN = (
  process.env.PG_BIN !== undefined
    ? [process.env.PG_BIN]
    : [
        ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
          .sort((a, b) => b - a)
          .map((each) => join(DEBIAN, each, 'bin')),
        ...(process.env.PATH ?? '').split(delimiter),
      ]
).find((folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'postgres')))

/** Runs SQL on a connection of its own, and gives the last statement's rows. */
export const sql = async (url, text, values) => {
  const client = new pg.Client(url)
  await client.connect()
  try {
    return [await client.query(text, values)].flat().at(-1).rows
  } finally {
    await client.end()
  }
}

export const freePort = async () => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** PostgreSQL refuses to run as root. */
export const unprivileged = () => {
  if (process.getuid?.() !== 0) return {}
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])))
  return { uid, gid }
}

const SHUTDOWNS = { fast: 'SIGINT', immediate: 'SIGQUIT' }

/** `settings` are the server's. `stop('immediate')` is a crash, and `start` uses the same port and data again. */
export const createCluster = async (settings = {}) => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-postgres-'))
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')]
  const as = { cwd: folder, ...unprivileged() }
  writeFileSync(passwordFile, PASSWORD)
  if (as.uid) for (const path of [folder, passwordFile]) chownSync(path, as.uid, as.gid)
  const layout = ['-D', data, '-U', 'postgres', '--pwfile', passwordFile, '-A', 'password', '-E', 'UTF8']
  await promisify(execFile)(join(POSTGRES_BIN, 'initdb'), [...layout, '--locale=C', '--no-sync'], as)

  const port = await freePort()
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', ...settings }
  const flags = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])
  let server, exited

  const start = () =>
    new Promise((resolve, reject) => {
      server = spawn(join(POSTGRES_BIN, 'postgres'), ['-D', data, ...flags], {
        ...as,
        stdio: ['ignore', 'ignore', 'pipe'],
      })
      let said = ''
      server.stderr.on('data', (text) => {
        said = said.slice(-2000) + text
        if (/ready to accept (read-only )?connections/.test(said)) resolve(undefined)
      })
      exited = once(server, 'close').then(() => reject(new Error(`PostgreSQL did not start: ${said}`)), reject)
    })
  const stop = (mode = 'fast') => (server.kill(SHUTDOWNS[mode]), exited)

  await start()
  return {
    url: `postgres://postgres:${PASSWORD}@127.0.0.1:${port}/postgres`,
    data,
    pid: () => server.pid,
    start,
    stop,
    restart: (mode = 'fast') => stop(mode).then(start),
    remove: () => stop('immediate').then(() => rmSync(folder, { recursive: true, force: true })),
  }
}
