import * as E from 'fp-ts/lib/Either.js'
import { waitUntil, type Clock } from '../../support/clock.js'
import type { Log } from '../../support/log.js'
import type { Ports } from '../../server/ports.js'
import type { Runtime } from '../../server/runtime.js'
import { Process, ProcessGone } from '../fakes/process.js'
import { SECOND_MS } from '../../../domain/support/time.js'
import { createDurableTables, faultyPorts, InjectedFault } from './faulty-ports.js'
import type { FaultTrigger } from './story.js'
import type { World } from './world.js'

/** The most port calls and answers that a node may make. It is a hundred times what a long story takes. */
const CROSSINGS_MAX = 500_000

/** Matches the errors that a slow or absent store, or a lapsed lease, is expected to cause. */
const EXPECTED_MESSAGE =
  /^The ledger did not bring what was awaited|lease has lapsed|^Other changes to this resource kept/

export const isExpectedError = (error: unknown): boolean =>
  error instanceof InjectedFault ||
  error instanceof ProcessGone ||
  (error instanceof Error && EXPECTED_MESSAGE.test(error.message))

/** One node's computer. Whenever its process ends it starts another, as a supervisor would. */
export class Machine {
  /** The process, while it takes calls. */
  serving: { readonly process: Process; readonly runtime: Runtime } | undefined
  faultTriggers: { readonly trigger: FaultTrigger; left: number }[] = []
  #process: Process | undefined
  /** Set as the process finishes starting. */
  #leap: { readonly record: Parameters<Clock['onLeap']>[0]; isRecording?: boolean; recordedToMs?: number } | undefined
  #crossings = 0
  readonly #tables = createDurableTables()

  constructor(
    private readonly world: World,
    private readonly name: string,
  ) {}

  get isReady(): boolean {
    return this.serving !== undefined && !this.serving.process.killSwitch.isFrozen
  }

  boot(): void {
    const { world } = this
    this.#leap = undefined
    const process = (this.#process = new Process((self) => world.injectBug(this.#portsOf(self)), world.settings))
    process.started.then(
      (runtime) => {
        if (process.isAlive) this.serving = { process, runtime }
        void runtime.failure.then((error) => process.isAlive && world.violate('keeps-running', error))
      },
      (error: unknown) => {
        if (!isExpectedError(error)) world.violate('keeps-running', error)
        this.#end(process, SECOND_MS)
      },
    )
  }

  restart(downMs: number): void {
    const process = this.isReady && this.serving?.process
    if (!process) return
    this.serving = undefined
    void process
      .stop()
      .catch((error: unknown) => isExpectedError(error) || this.world.violate('keeps-running', error))
      .then(() => this.#end(process, downMs))
  }

  /** As with the system's clock, a live process must have a leap on record first. Asking starts the recording. */
  mayLeap(toMs: number): boolean {
    const { clock } = this.world
    const leap = this.#leap
    if (!this.#process || leap?.recordedToMs === toMs) return true
    if (!leap || leap.isRecording) return false
    leap.isRecording = true
    const record = () =>
      leap.record(clock.nowMs(), toMs).then(
        () => (leap.recordedToMs = toMs),
        () => waitUntil(clock, clock.nowMs() + SECOND_MS),
      )
    clock.at(clock.nowMs(), () => void record().then(() => (leap.isRecording = false)))
    return false
  }

  switchOff(): void {
    this.#process?.kill()
    this.#process = this.serving = undefined
  }

  #end(process: Process, downMs: number): void {
    if (process !== this.#process) return
    this.switchOff()
    const { clock } = this.world
    clock.at(clock.nowMs() + downMs, () => this.boot())
  }

  #portsOf(process: Process): Ports {
    const { world } = this
    const isAlive = () => process.isAlive
    const error: Log['error'] = ({ err }: { err?: unknown }, message) => {
      if (isAlive() && !isExpectedError(err)) world.violate('no-errors-of-its-own', err ?? message)
    }
    return {
      ...faultyPorts(world, { isAlive, cross: (canFail) => isAlive() && this.#cross(process, canFail) }),
      tables: this.#tables.open(isAlive),
      clock: { ...world.clock, onLeap: (record) => void (this.#leap = { record }) },
      random: world.random,
      log: { info() {}, warn() {}, error },
      veto(stream, events) {
        const result = world.serviceFaults.veto(stream, events)
        if (E.isLeft(result)) world.reached.add('failed resume step')
        return result
      },
      onForward: world.targets.onForward,
      nodeName: world.stage.nodes > 1 ? this.name : undefined,
    }
  }

  #cross(process: Process, canFail: boolean): boolean {
    if (++this.#crossings > CROSSINGS_MAX) {
      this.world.violate('comes-to-rest', `${this.name} has crossed its ports ${CROSSINGS_MAX} times.`)
      this.switchOff()
    }
    for (const each of this.faultTriggers) each.left--
    const due = this.faultTriggers.findIndex(({ trigger, left }) => left < 0 && (canFail || trigger.do !== 'fail'))
    const trigger = due < 0 ? undefined : this.faultTriggers.splice(due, 1)[0]?.trigger
    if (trigger?.do === 'crash') this.#crash(process, trigger)
    if (trigger?.do === 'freeze') this.#freeze(process, trigger.ms)
    return trigger?.do === 'fail'
  }

  #crash(process: Process, { downMs, losesTables }: FaultTrigger & { do: 'crash' }): void {
    const { reached, targets } = this.world
    if (!this.#leap) reached.add('crash while starting')
    if (targets.attempts.some(({ outcome }) => outcome === 'pending')) reached.add('crash during an attempt')
    this.world.wasDisturbed = true
    if (losesTables) this.#tables.lose()
    this.#end(process, downMs)
  }

  #freeze({ killSwitch }: Process, spanMs: number): void {
    const { clock, reached, stage } = this.world
    if (killSwitch.isFrozen) return
    if (spanMs > stage.leaseMs) reached.add('frozen past the lease')
    this.world.wasDisturbed = true
    killSwitch.freeze()
    clock.at(clock.nowMs() + spanMs, () => killSwitch.thaw((action) => clock.soon(action)))
  }
}
