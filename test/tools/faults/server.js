// The built command, on one folder through any number of starts.
import { execFile, fork } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'

const MAIN = fileURLToPath(new URL('../../../dist/infrastructure/cli/main.js', import.meta.url))
const PRELOADS = ['skipping-clock.js', 'gauges.js'].map((name) => `--import=${new URL(name, import.meta.url)}`)
const CREDENTIALS = { accessKeyId: 'faults', secretAccessKey: 'faults' }

export const startServer = (ledger, skippedMs) => {
  const flags = ['serve', '--json', '--ledger', ledger, '--port', '0', '--allow-local-targets', '--keep-alive']
  const env = { ...process.env, no_proxy: '*', SKIPPED_MS: skippedMs }
  const child = fork(MAIN, flags, { env, execArgv: ['--expose-gc', ...PRELOADS], silent: true })
  const kill = () => child.kill('SIGKILL')
  process.on('exit', kill)
  let log = ''
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text))
  const ended = new Promise((resolve) => child.on('close', (status, signal) => resolve(signal ?? status)))
  const clients = once(child.stdout, 'data').then(([line]) => {
    const config = {
      endpoint: JSON.parse(line).endpoint,
      region: 'us-east-1',
      credentials: CREDENTIALS,
      maxAttempts: 1,
    }
    return { v2: new EventBridgeV2(config), classic: new EventBridge(config) }
  })
  const tell = (message) => child.send(message, () => undefined)

  return {
    /** The clients, or nothing if it ended before it listened. */
    ready: Promise.race([clients, ended.then(() => undefined)]),
    isUp: () => !child.killed && child.exitCode === null && child.signalCode === null,
    skipTo: (skippedMs) => tell({ skippedMs }),
    measure: async () => (tell({ measure: true }), (await once(child, 'message'))[0]),

    /** Fails if it had ended by itself, or has logged an error. */
    async end(signal) {
      child.kill(signal)
      const how = await ended
      process.off('exit', kill)
      if (how !== (signal === 'SIGKILL' ? signal : 0) || log.includes('"level":50'))
        throw new Error(`The server ended with ${how}, and logged:\n${log}`)
    },
  }
}

/** Gives the answer of `verify`, which also holds the ledger to an earlier answer's digest. */
export const verify = async (ledger, earlier) => {
  const flags = ['verify', '--json', '--ledger', ledger, ...(earlier ? ['--digest', earlier.digest] : [])]
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [MAIN, ...flags], (error, stdout, stderr) =>
      error ? reject(new Error(`verify failed: ${stdout}${stderr}`)) : resolve(JSON.parse(stdout)),
    ),
  )
}
