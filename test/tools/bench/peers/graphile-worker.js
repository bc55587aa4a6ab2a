import { Logger, makeWorkerUtils, run } from 'graphile-worker'
import { defer } from '../rig/cleanup.js'
import { countOf } from './postgres-store.js'

export { startStore } from './postgres-store.js'

/** Jobs are fetched and completed in batches, as its performance guide advises. */
const TUNING = {
  concurrentJobs: 128,
  maxPoolSize: 10,
  localQueue: { size: 2000 },
  completeJobBatchDelay: 50,
  failJobBatchDelay: 0,
}

const logger = new Logger(() => (level, message) => level === 'error' && console.error(message))

const taskOf = (path) => `deliver${path}`

export const consume = (config, paths, deliver) =>
  run({
    logger,
    noHandleSignals: true,
    taskList: Object.fromEntries(paths.map((path) => [taskOf(path), (event) => deliver(path, JSON.stringify(event))])),
    preset: { worker: { ...config, ...TUNING } },
  })

export const connect = async (config, paths) => {
  const utils = await makeWorkerUtils({ ...config, logger })
  defer(() => utils.release())
  const jobsOf = (payload) => paths.map((path) => ({ identifier: taskOf(path), payload }))
  return {
    publish: (events) => utils.addJobs(events.flatMap(jobsOf)),
    unfinished: () => countOf(config, 'graphile_worker._private_jobs'),
  }
}
