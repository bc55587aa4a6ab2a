// ledgerbus as a system for a trial: a server, a bus, and a subscriber for each copy.
import { createBus, putRaw } from './bus.js'
import { jsonEntry } from './events.js'
import { rowsOf, serve } from './server.js'
import { startSink } from './sink.js'
import { createTrial } from './trial.js'
import { sum } from './usage.js'

export const subscribersOf = async ({ inspector }) =>
  (await rowsOf(inspector.resources({}))).filter(({ kind }) => kind === 'subscriber')

/** Counts the deliveries of every subscriber, and of every rule's targets. */
export const deliveredBy = async ({ inspector }) =>
  sum((await rowsOf(inspector.resources({}))).map(({ ends }) => ends?.delivered ?? 0))

export const putEach = (entryOf) => (server, bus, events) => putRaw(server, bus, events.map(entryOf))

export const putJson = putEach((event) => jsonEntry(event))

export const trialOf = ({ server, bus, sink, copies, put = putJson, deliveredBefore = 0 }) =>
  createTrial({
    sink,
    copies,
    pids: [server.pid],
    publish: (events) => put(server, bus, events),
    isSettled: async (deliveries) => (await deliveredBy(server)) === deliveredBefore + deliveries,
  })

/** `server`, `sink` and `subscriber` are the options of each, and `put` publishes a batch. */
export const openShop = async (sitting, { copies = 1, put, ...options } = {}) => {
  const sink = await startSink(options.sink)
  const server = await serve(sitting, options.server)
  const bus = await createBus(server)
  const arns = []
  for (let copy = 0; copy < copies; copy++)
    arns.push(
      await bus.subscribe(`warehouse-${copy}`, await bus.destination(`${sink.origin}/${copy}`), options.subscriber),
    )
  return { server, bus, sink, SubscriberArn: arns[0], ...trialOf({ server, bus, sink, copies, put }) }
}
