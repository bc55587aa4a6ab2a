// The built command, as real processes. Whatever a test starts is ended with it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { onTestFinished } from 'vitest'
import { clientConfig } from '../support/test-bus.js'

const MAIN = fileURLToPath(new URL('../../dist/infrastructure/cli/main.js', import.meta.url))

/** Most processes end before optimized code could pay for its compilation, which takes a fifth of their time. */
const UNOPTIMIZED = ['--no-opt', '--liftoff-only']

export const scratchFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-e2e-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))

export const start = (
  args,
  { env = {}, cwd = tmpdir(), program = [MAIN], detached = false, optimized = false } = {},
) => {
  const { AWS_ACCESS_KEY_ID, AWS_REGION, AWS_DEFAULT_REGION, LEDGERBUS_SECRETS_KEY, ...inherited } = process.env
  const flags = optimized ? [] : UNOPTIMIZED
  const child = spawn(process.execPath, [...flags, ...program, ...args], {
    cwd,
    detached,
    env: { ...inherited, ...env },
  })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
  // A command may rightly finish without reading all of its input.
  child.stdin.on('error', () => undefined)
  const exited = once(child, 'close').then(([status, signal]) => ({ status, signal, ...output }))
  const stop = (signal = 'SIGTERM') => (child.kill(signal), exited)
  onTestFinished(async () => void (await stop('SIGKILL')))

  /** Resolves with the match once the process has printed it. */
  const printed = async (pattern, name = 'stdout', from = 0) => {
    const match = () => pattern.exec(output[name].slice(from))
    while (!match()) {
      const end = await Promise.race([once(child[name], 'data').then(() => undefined), exited])
      if (end && !match()) throw new Error(`It ended without printing ${pattern}: ${end.stderr}`)
    }
    return match()
  }
  const printsNext = (pattern, name) => printed(pattern, name, output[name].length)
  return { child, exited, stop, printed, printsNext }
}

export const run = (args, { input = '', ...options } = {}) => {
  const { child, exited } = start(args, options)
  child.stdin.end(input)
  return exited
}

export const serve = async (ledger, flags = [], options = {}) => {
  const server = start(['serve', '--ledger', ledger, '--port', '0', ...flags], options)
  const [, endpoint] = await server.printed(/listening on (http:\/\/\S+)\n/)
  const v2 = new EventBridgeV2(clientConfig(endpoint))
  const classic = new EventBridge(clientConfig(endpoint))
  onTestFinished(() => [v2, classic].forEach((client) => client.destroy()))
  return { ...server, endpoint, v2, classic }
}
