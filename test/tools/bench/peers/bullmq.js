import { Queue, Worker } from 'bullmq'
import { freePort } from '../../../support/postgres-cluster.js'
import { defer, scratchFolder } from '../rig/cleanup.js'
import { startProgram } from '../rig/processes.js'

/** 128, 256 and 1,024 were no faster. */
const SLOTS = 64
const QUEUE = 'events'

export const startStore = async () => {
  const config = { host: '127.0.0.1', port: await freePort() }
  const durable = { appendonly: 'yes', appendfsync: 'always', save: '', 'auto-aof-rewrite-percentage': 0 }
  const settings = { bind: config.host, port: config.port, dir: scratchFolder(), ...durable }
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value])
  const { child, says } = startProgram('redis-server', flags)
  await says('Ready to accept connections')
  return { pid: child.pid, config }
}

export const consume = (connection, _paths, deliver) => {
  const send = ({ name, data }) => deliver(name, JSON.stringify(data))
  return new Worker(QUEUE, send, { connection, concurrency: SLOTS }).waitUntilReady()
}

export const connect = (connection, paths) => {
  const queue = new Queue(QUEUE, { connection, defaultJobOptions: { removeOnComplete: true } })
  defer(() => queue.close())
  return {
    publish: (events) => queue.addBulk(events.flatMap((data) => paths.map((name) => ({ name, data })))),
    unfinished: () => queue.getJobCountByTypes('waiting', 'active'),
  }
}
