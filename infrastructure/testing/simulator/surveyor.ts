// A worker thread that surveys each range of seeds that it is sent.
import { parentPort } from 'node:worker_threads'
import { survey, type Seeds } from './survey.js'

parentPort?.on('message', (seeds: Seeds) => void survey(seeds).then((found) => parentPort?.postMessage(found)))
