// What a user does with the package, in the project that has installed it.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'

/** Gives what the program printed, and throws with that if it fails. */
export const runIn = (cwd, program, args, env = {}) => {
  try {
    return execFileSync(program, args, { cwd, env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' })
  } catch (cause) {
    throw new Error(`${program} ${args.join(' ')} failed:\n${cause.stdout}${cause.stderr}`)
  }
}

const commandIn = (project) => join(project, 'node_modules/.bin/ledgerbus')

export const useCommand = (project, version) => {
  const ledgerbus = (...args) => runIn(project, commandIn(project), args)
  assert.equal(ledgerbus('--version').trim(), version)
  // Between them these start the expression sandbox and the simulator's workers, which are found by path.
  ledgerbus('demo')
  assert.equal(JSON.parse(ledgerbus('simulate', '--seed', '1', '--runs', '2', '--json')).failures, 0)
}

export const useConsole = async (project) => {
  const server = spawn(commandIn(project), ['serve', '--json', '--port', '0'], {
    cwd: project,
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  const exited = once(server, 'exit')
  try {
    const [line] = await Promise.race([once(server.stdout, 'data'), exited])
    const page = await fetch(JSON.parse(line).endpoint)
    const assets = [...(await page.text()).matchAll(/(?:href|src)="(.+?)"/g)].map(([, name]) => name)
    assert(assets.includes('console.js'))
    for (const name of assets) assert.equal((await fetch(new URL(name, page.url))).status, 200, name)
  } finally {
    server.kill()
    await exited
  }
}

export const useLibrary = (project, tsc) => {
  const compile = (...args) =>
    runIn(project, tsc, ['--strict', '--skipLibCheck', 'false', '--target', 'es2023', ...args])
  for (const name of ['consumer.mts', 'consumer.cts'])
    copyFileSync(new URL('consumer.ts', import.meta.url), join(project, name))
  compile('--module', 'nodenext', 'consumer.mts', 'consumer.cts')
  // node16 describes a Node that cannot require an ES module.
  compile('--module', 'node16', '--noEmit', 'consumer.mts')
  compile('--module', 'preserve', '--moduleResolution', 'bundler', '--noEmit', 'consumer.mts')
  for (const name of ['consumer.mjs', 'consumer.cjs']) runIn(project, process.execPath, [name])
}
