// What a Node team would otherwise use to accept events durably and deliver each by HTTP. A peer's module has:
//   startStore()                     starts its server, and gives `pid` and a `config` for the other two
//   consume(config, paths, deliver)  runs in a process of its own, and calls `deliver(path, body)`
//   connect(config, paths)           gives `publish(events)` and `unfinished()`
// Each path is a subscriber, whose deliveries succeed or fail by themselves. In a job queue that takes a job for each.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { NO_POSTGRES } from '../rig/postgres.js'
import { startScript } from '../rig/processes.js'
import { startSink } from '../rig/sink.js'
import { createTrial } from '../rig/trial.js'

const lacks = (program, [leastMajor, leastMinor]) => {
  const [, major, minor] = /v=?(\d+)\.(\d+)/.exec(spawnSync(program, ['-v']).stdout) ?? []
  if (major === undefined) return `${program} is not on PATH`
  if ((major - leastMajor || minor - leastMinor) < 0) return `${program} is older than ${leastMajor}.${leastMinor}`
}

const PEERS = [
  { name: 'graphile-worker', client: 'graphile-worker', store: 'PostgreSQL', obstacle: () => NO_POSTGRES },
  { name: 'pg-boss', client: 'pg-boss', store: 'PostgreSQL', obstacle: () => NO_POSTGRES },
  { name: 'bullmq', client: 'bullmq', store: 'Redis', obstacle: () => lacks('redis-server', [6, 2]) },
  // Before 2.10 it cannot be told to sync before it answers.
  { name: 'nats', client: '@nats-io/jetstream', store: 'NATS', obstacle: () => lacks('nats-server', [2, 10]) },
]

export const PEER_NAMES = PEERS.map(({ name }) => name)

const examine = ({ name, client, store, obstacle }) => {
  const manifest = new URL(`node_modules/${client}/package.json`, import.meta.url)
  if (!existsSync(manifest)) return { name, reason: 'run `npm install` in test/tools/bench/peers' }
  return { name, reason: obstacle(), label: `${client} ${JSON.parse(readFileSync(manifest)).version} on ${store}` }
}

export const choosePeers = (wanted = PEER_NAMES) => {
  const peers = PEERS.filter(({ name }) => wanted && wanted.includes(name)).map(examine)
  return { present: peers.filter(({ reason }) => !reason), absent: peers.filter(({ reason }) => reason) }
}

export const openPeer = async ({ name }, copies) => {
  const peer = await import(`./${name}.js`)
  const paths = Array.from({ length: copies }, (_, copy) => String(copy))
  const sink = await startSink()
  const { config, pid } = await peer.startStore()
  const settings = { name, config, paths, origin: sink.origin }
  const consumer = await startScript(new URL('consumer-script.js', import.meta.url), settings)
  const { publish, unfinished } = await peer.connect(config, paths)
  const isSettled = async () => (await unfinished()) === 0
  return createTrial({ sink, copies, pids: [pid, consumer.pid], publish, isSettled })
}
