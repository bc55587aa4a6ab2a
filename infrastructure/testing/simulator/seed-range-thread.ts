// A worker thread that runs each range of seeds that it is sent.
import { parentPort } from 'node:worker_threads'
import { runSeedRange, type Seeds } from './seed-range.js'

parentPort?.on('message', (seeds: Seeds) => void runSeedRange(seeds).then((found) => parentPort?.postMessage(found)))
