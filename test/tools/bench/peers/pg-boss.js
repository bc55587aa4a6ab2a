import { setTimeout as sleep } from 'node:timers/promises'
import PgBoss from 'pg-boss'
import { defer } from '../rig/cleanup.js'
import { countOf } from './postgres-store.js'

export { startStore } from './postgres-store.js'

// Its own `work` polls at most twice a second, so these loops fetch and complete jobs themselves.
const [LOOPS, FETCH, IDLE_MS] = [2, 4000, 10]
const QUEUE = 'events'

const start = (config) => new PgBoss({ ...config, supervise: false, schedule: false }).start()

export const consume = async (config, _paths, deliver) => {
  const boss = await start(config)
  await boss.createQueue(QUEUE)
  // jsonb reorders keys, and the sink wants these two first.
  const send = ({ data: { path, event } }) => deliver(path, JSON.stringify({ seq: event.seq, t: event.t, ...event }))
  const loop = async () => {
    for (;;) {
      const jobs = await boss.fetch(QUEUE, { batchSize: FETCH, priority: false })
      await Promise.all(jobs.map(send))
      const ids = jobs.map(({ id }) => id)
      await (ids.length > 0 ? boss.complete(QUEUE, ids) : sleep(IDLE_MS))
    }
  }
  for (let started = 0; started < LOOPS; started++) void loop()
}

export const connect = async (config, paths) => {
  const boss = await start(config)
  defer(() => boss.stop({ graceful: false }))
  const jobsOf = (event) => paths.map((path) => ({ name: QUEUE, data: { path, event } }))
  return {
    publish: (events) => boss.insert(events.flatMap(jobsOf)),
    unfinished: () => countOf(config, "pgboss.job WHERE state < 'completed'"),
  }
}
