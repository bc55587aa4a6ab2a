import type { Ports } from '../../server/ports.js'
import { startRuntime, type Runtime } from '../../server/runtime.js'
import type { Settings } from '../../settings/settings.js'
import { KillSwitch } from './kill-switch.js'

/** A simulated server process: the real runtime, which can be stopped, frozen or killed at any point, even at start. */
export class Process {
  readonly killSwitch = new KillSwitch()
  /** Rejects, like every call, if the process is killed first. */
  readonly started: Promise<Runtime>
  readonly #calls = new Set<(error: Error) => void>()

  constructor(ports: (self: Process) => Ports, settings: Settings) {
    this.started = this.whileAlive(() => startRuntime(this.killSwitch.around(ports(this)), settings))
  }

  get isAlive(): boolean {
    return !this.killSwitch.signal.aborted
  }

  /** Makes a call that rejects if the process dies, like a lost connection: the caller cannot know what was done. */
  whileAlive<A>(call: () => Promise<A>): Promise<A> {
    return new Promise((resolve, reject) => {
      if (!this.isAlive) return reject(new ProcessGone())
      this.#calls.add(reject)
      void call()
        .then(resolve, reject)
        .then(() => this.#calls.delete(reject))
    })
  }

  kill(): void {
    this.killSwitch.cut()
    for (const reject of this.#calls) reject(new ProcessGone())
  }

  /** Attempts in flight are finished first, so the clock has to run. */
  async stop(): Promise<void> {
    const runtime = await this.started
    await this.whileAlive(() => runtime.close()).finally(() => this.kill())
  }
}

export class ProcessGone extends Error {
  constructor() {
    super('The bus is not running: it crashed, is restarting or was closed.')
  }
}
