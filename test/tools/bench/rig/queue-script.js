// fauxqs in a process of its own, so that a pipe and a bare loop meet the same queue.
import { buildApp } from 'fauxqs'
import { asScript } from './processes.js'

await asScript(async () => ({ greeting: await buildApp({ logger: false }).listen({ host: '127.0.0.1', port: 0 }) }))
