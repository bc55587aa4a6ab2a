import { spawn } from 'node:child_process'
import { on, once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { defer } from './cleanup.js'

/** Runs a program until its scope ends. `unlessEnded` fails with its last words if it ends before the promise does. */
export const startProgram = (file, args, { env, channel = false } = {}) => {
  const stdio = ['ignore', 'pipe', 'pipe', ...(channel ? ['ipc'] : [])]
  const child = spawn(file, args.map(String), { stdio, env: { ...process.env, ...env } })
  let said = ''
  child.stderr.on('data', (text) => (said = said.slice(-1000) + text))
  const ended = once(child, 'close').catch((error) => (said = error.message))
  const stop = (signal = 'SIGTERM') => (child.kill(signal), ended)
  defer(stop)
  const unlessEnded = (promise) =>
    Promise.race([promise, ended.then(() => Promise.reject(new Error(`${[file, ...args].join(' ')} ended: ${said}`)))])

  return {
    child,
    stop,
    unlessEnded,
    /** The first line of its output that has this text. */
    says: (text) =>
      unlessEnded(
        new Promise((resolve) => {
          for (const output of [child.stdout, child.stderr])
            createInterface(output).on('line', (line) => line.includes(text) && resolve(line))
        }),
      ),
  }
}

/** Runs a script that takes its settings as JSON, and sends a greeting once it is ready. */
export const startScript = async (url, settings, env) => {
  const args = [fileURLToPath(url), JSON.stringify(settings)]
  const { child, unlessEnded } = startProgram(process.execPath, args, { env, channel: true })
  const messages = on(child, 'message')
  const next = async () => (await unlessEnded(messages.next())).value[0]
  return { pid: child.pid, greeting: await next(), next, ask: (message) => (child.send(message), next()) }
}

/** The other side of `startScript`. */
export const asScript = async (start) => {
  process.on('disconnect', () => process.exit())
  const { greeting = 'ready', answer } = await start(JSON.parse(process.argv[2]))
  process.on('message', async (message) => process.send(await answer(message)))
  process.send(greeting)
}
