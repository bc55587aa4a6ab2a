import { categoryOf } from '../../../domain/event-sourcing/streams.js'
import type { Ports } from '../../server/ports.js'
import type { EventStore } from '../../storage/event-store/event-store.js'
import { createMemoryTables } from '../../storage/tables/memory-tables.js'
import { NO_TABLES, type TableStore } from '../../storage/tables/table-store.js'
import { waitUntil } from '../../support/clock.js'
import { createRepeatableEvaluator } from '../fakes/ports.js'
import type { World } from './world.js'
import { SourceError } from '../../pipes/sources.js'
import { sourcesThrough } from '../fakes/kill-switch.js'

/** A failure that the story asked for. Any other error is the bus's own. */
export class InjectedFault extends Error {}

/** A process, as its ports see it. */
interface Host {
  isAlive(): boolean
  /** Called as each call goes out and as each answer comes back. Returns whether the call is to fail there. */
  cross(canFail: boolean): boolean
}

const never = <A>(): Promise<A> => new Promise(() => undefined)

/** Returns one process's ports, with the store's delays and the faults that the story triggers. */
export const faultyPorts = (
  world: World,
  host: Host,
): Pick<Ports, 'ledger' | 'secrets' | 'transport' | 'sources' | 'evaluator'> => {
  const { clock, ledger, secrets, stage, reached } = world
  const { transport } = world.targets
  const evaluator = createRepeatableEvaluator(clock)
  const delayMs = () => world.dice.below(stage.storeMs + 1)
  const isAway = () => clock.nowMs() < world.storeAwayUntilMs
  let lastArrivalMs = 0

  const fault = (what: string): never => {
    world.wasDisturbed = true
    if (what === 'append failed' || what === 'append unanswered') reached.add(what)
    throw new InjectedFault(`Simulated: ${what}`)
  }

  const through = async <A>(name: string, call: () => Promise<A>, canFail = true): Promise<A> => {
    if (host.cross(canFail)) fault(`${name} failed`)
    if (!host.isAlive()) return never()
    const answer = await call()
    return host.cross(canFail) ? fault(`${name} unanswered`) : answer
  }

  const stored = <A>(name: string, call: () => Promise<A>): Promise<A> =>
    through(name, () => (isAway() ? fault(`${name} failed`) : call()))

  const append: EventStore['append'] = async (stream, ...rest) => {
    // Appends take effect in the order of the calls.
    lastArrivalMs = Math.max(lastArrivalMs, clock.nowMs() + delayMs())
    if (stage.storeMs > 0) await waitUntil(clock, lastArrivalMs)
    // A file is written by its process, but a request to a shared store outlives its sender.
    if (stage.nodes === 1 && !host.isAlive()) return never()
    const result = await ledger.append(stream, ...rest)
    if (result.kind === 'conflict' && stage.nodes > 1 && categoryOf(stream) === 'deliveries')
      reached.add('nodes raced to record a delivery')
    return result
  }

  const follow: EventStore['follow'] = async function* (...call) {
    for await (const page of ledger.follow(...call)) {
      if (stage.storeMs > 0) await waitUntil(clock, clock.nowMs() + delayMs())
      while (isAway()) await waitUntil(clock, world.storeAwayUntilMs)
      host.cross(false)
      yield page
    }
  }

  return {
    ledger: {
      ...ledger,
      follow,
      append: (...call) => stored('append', () => append(...call)),
      read: (...call) => stored('read', () => ledger.read(...call)),
      readAll: (...call) => stored('read', () => ledger.readAll(...call)),
      lastPosition: () => stored('read', () => ledger.lastPosition()),
      startAt: (...call) => stored('fence', () => ledger.startAt(...call)),
      erasePayloads: (...call) => stored('drop', () => ledger.erasePayloads!(...call)),
      dropPrefix: (...call) => stored('drop', () => ledger.dropPrefix(...call)),
    },
    secrets: {
      ...secrets,
      get: (...call) => through('reading a secret', () => secrets.get(...call)),
      put: (...call) => through('keeping a secret', () => secrets.put(...call)),
      erase: (...call) => through('erasing a secret', () => secrets.erase(...call)),
    },
    transport: { ...transport, exchange: (...call) => through('request', () => transport.exchange(...call), false) },
    sources: sourcesThrough(world.sources.port, (call, canFail) =>
      through('a call to a source', call, canFail).catch((error: unknown) => {
        throw error instanceof InjectedFault ? new SourceError(error.message) : error
      }),
    ),
    evaluator: { ...evaluator, evaluate: (...call) => through('evaluation', () => evaluator.evaluate(...call)) },
  }
}

/** Memory tables that behave like a file: each opening has what was last committed, and nothing since. */
export const createDurableTables = () => {
  let committed = NO_TABLES
  return {
    lose: (): void => void (committed = NO_TABLES),

    open(isAlive: () => boolean): TableStore {
      const tables = createMemoryTables()
      for (const name of committed.names())
        for (const [key, value] of committed.table(name).scan()) tables.resident(name).set(key, value)
      return { ...tables, commit: () => void (isAlive() && (committed = tables.snapshot())) }
    },
  }
}
