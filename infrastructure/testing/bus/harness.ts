import { DEFAULT_REGION } from '../../../domain/aws/arn.js'
import { createMemoryStore } from '../../storage/event-store/memory-store.js'
import type { Ports } from '../../server/ports.js'
import type { Runtime } from '../../server/runtime.js'
import type { Settings } from '../../settings/settings.js'
import { createMemorySecretStore } from '../../storage/secrets/secret-store.js'
import { createMemoryTables } from '../../storage/tables/memory-tables.js'
import { CapturedTargets } from '../fakes/captured-targets.js'
import { createRepeatableEvaluator, logInto, type LogLine } from '../fakes/ports.js'
import { Process } from '../fakes/process.js'
import { createSeededRandom } from '../fakes/seeded-random.js'
import { createServiceFaults } from '../fakes/service-faults.js'
import type { VirtualClock } from '../fakes/virtual-clock.js'
import { Names } from './names.js'
import { Scripts } from './scripts.js'
import { MemorySources } from '../fakes/test-sources.js'

/** Runs a server on fake ports. The ports outlast each of the server's processes, so it can be restarted. */
export class Harness {
  readonly logged: LogLine[] = []
  readonly serviceFaults = createServiceFaults(
    (name) => this.runtime.operations.includes(name),
    (name) => this.names.arn(name, 'subscriber'),
  )
  readonly names: Names
  readonly scripts: Scripts
  readonly targets: CapturedTargets
  readonly sources: MemorySources
  readonly ports: { -readonly [Name in keyof Ports]: Ports[Name] }
  /** Both are set by `start`. */
  process!: Process
  runtime!: Runtime
  readonly #failures: unknown[] = []

  constructor(
    readonly clock: VirtualClock,
    seed: number,
    public settings: Settings,
    given: Partial<Ports> = {},
  ) {
    const home = {
      account: settings.accessKeys?.[0]?.account ?? settings.account,
      region: settings.resources?.region ?? DEFAULT_REGION,
    }
    this.names = new Names(() => this.runtime.context.projections, home)
    this.scripts = new Scripts(clock, (error) => this.#failures.push(error))
    this.targets = new CapturedTargets(clock, this.scripts)
    this.sources = new MemorySources(clock, createSeededRandom(seed, 'sources'), () => this.ports.ledger.lastPosition())
    this.ports = {
      ledger: createMemoryStore(),
      tables: createMemoryTables(),
      secrets: createMemorySecretStore(),
      transport: this.targets.transport,
      sources: this.sources.port,
      evaluator: createRepeatableEvaluator(clock),
      random: createSeededRandom(seed, 'runtime'),
      log: logInto(this.logged),
      onForward: this.targets.onForward,
      veto: this.serviceFaults.veto,
      clock,
      ...given,
    }
  }

  async start(): Promise<void> {
    this.process = new Process(() => this.ports, this.settings)
    this.runtime = await this.process.started
    void this.runtime.failure.then((error) => this.#failures.push(error))
  }

  /** Stops the server, advancing the clock for as long as the attempts in flight need. */
  async stop(): Promise<void> {
    await this.clock.advance(0)
    await this.clock.runUntil(this.process.stop())
  }

  /** Starts a new process after the downtime, and rebuilds its projections from the ledger. */
  async startAgain(downMs: number): Promise<void> {
    await this.clock.advance(downMs)
    this.ports.tables = createMemoryTables()
    await this.start()
  }

  /** Throws the first background failure, which had no caller to report to, and forgets the others. */
  throwFailure(): void {
    if (this.#failures.length > 0) throw this.#failures.splice(0)[0]
  }
}
