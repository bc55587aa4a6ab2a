// `ledgerbus serve` as a process of its own, and the clients that a user would point at it.
import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { defer, scratchFolder } from './cleanup.js'
import { startProgram } from './processes.js'
import { nowMs } from './timing.js'

export const ACCOUNT = '000000000000'

const credentials = { accessKeyId: 'bench', secretAccessKey: 'not-a-secret-but-as-long-as-one' }

/** With these in its settings, a server verifies every signature. */
export const accessKeys = [{ id: credentials.accessKeyId, secret: credentials.secretAccessKey, account: ACCOUNT }]

export const clientsOf = (config) => ({ v2: new EventBridgeV2(config), classic: new EventBridge(config) })

export const serve = async (sitting, { ledger = join(scratchFolder(), 'ledger'), settings, env, preload } = {}) => {
  const config = join(scratchFolder(), 'config.json')
  writeFileSync(config, JSON.stringify({ allowLocalTargets: true, keepAlive: true, ...settings }))
  const args = [
    ...(preload ? ['--import', preload] : []),
    ...(sitting.profile ? ['--cpu-prof', '--cpu-prof-dir', sitting.profile] : []),
    ...[sitting.main, 'serve', '--json', '--ledger', ledger, '--port', 0, '--config', config],
  ]
  const startMs = nowMs()
  const { child, says, stop } = startProgram(process.execPath, args, { env })
  const { endpoint } = JSON.parse(await says('{"endpoint"'))
  const readyMs = nowMs() - startMs

  // A retry would hide a failure.
  const clients = clientsOf({ endpoint, region: 'us-east-1', credentials, maxAttempts: 1 })
  defer(() => Object.values(clients).forEach((client) => client.destroy()))
  const { inspectServer } = await sitting.load('infrastructure/index.js')
  return {
    ...clients,
    inspector: inspectServer(endpoint, credentials),
    endpoint,
    ledger,
    pid: child.pid,
    readyMs,
    stop,
  }
}

/** Runs a command to its end, and gives what it printed. Any status but 0 is a failure. */
export const command = async (sitting, ...args) => {
  const { accessKeyId: AWS_ACCESS_KEY_ID, secretAccessKey: AWS_SECRET_ACCESS_KEY } = credentials
  const env = { ...process.env, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION: 'us-east-1' }
  return (await promisify(execFile)(process.execPath, [sitting.main, ...args], { env, maxBuffer: Infinity })).stdout
}

export const rowsOf = async (answer) => {
  const rows = []
  for await (const row of answer) rows.push(row)
  return rows
}
