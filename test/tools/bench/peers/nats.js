import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { jetstream, jetstreamManager } from '@nats-io/jetstream'
import { connect as connectTo } from '@nats-io/transport-node'
import { freePort } from '../../../support/postgres-cluster.js'
import { defer, scratchFolder } from '../rig/cleanup.js'
import { startProgram } from '../rig/processes.js'
import { sum } from '../rig/usage.js'

/** A stream syncs once for each message, so several let the syncs overlap. */
const STREAMS = ['events0', 'events1', 'events2', 'events3']

export const startStore = async () => {
  const [folder, address] = [scratchFolder(), `127.0.0.1:${await freePort()}`]
  const file = join(folder, 'nats.conf')
  writeFileSync(file, `listen: "${address}"\njetstream { store_dir: "${folder}", sync_interval: "always" }\n`)
  const { child, says } = startProgram('nats-server', ['-c', file])
  await says('Server is ready')
  return { pid: child.pid, config: { servers: address, noAsyncTraces: true } }
}

/** An event is stored once, and each path is a durable consumer. */
export const consume = async (config, paths, deliver) => {
  const connection = await connectTo(config)
  const manager = await jetstreamManager(connection)
  for (const name of STREAMS) {
    await manager.streams.add({ name, subjects: [name], storage: 'file' })
    for (const path of paths) {
      await manager.consumers.add(name, { durable_name: path, ack_policy: 'explicit', max_ack_pending: 1000 })
      const consumer = await jetstream(connection).consumers.get(name, path)
      const callback = (message) => void deliver(path, message.data).then(() => message.ack())
      await consumer.consume({ max_messages: 500, callback })
    }
  }
}

export const connect = async (config, paths) => {
  const connection = await connectTo(config)
  defer(() => connection.close())
  const [client, manager] = [jetstream(connection, { timeout: 30_000 }), await jetstreamManager(connection)]
  const publish = (event) => client.publish(STREAMS[event.seq % STREAMS.length], JSON.stringify(event))
  return {
    publish: (events) => Promise.all(events.map(publish)),
    async unfinished() {
      const states = await Promise.all(
        STREAMS.flatMap((name) => paths.map((path) => manager.consumers.info(name, path))),
      )
      return sum(states.map((state) => state.num_pending + state.num_ack_pending))
    },
  }
}
