import { checkLaws } from '../../queries/laws.js'
import type { EventStore } from '../../storage/event-store/event-store.js'
import { fromRecord } from '../../storage/event-store/record-format.js'
import type { Runtime } from '../../server/runtime.js'
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../../domain/support/time.js'
import { checkAgainstObservations } from './checks/observed.js'
import { CALLER, clientOf, deterministicContextOf, type Client } from './client.js'
import { checkClassic } from './checks/classic.js'
import { checkDestinations } from './checks/destinations.js'
import { isDrained, leftoverIn } from './checks/drained.js'
import { checkFairness } from './checks/fairness.js'
import { Machine } from './machine.js'
import { situationsIn, situationsOf, type Situation } from './situations.js'
import type { Step, Story } from './story.js'
import { checkUndelivered, checkWaits } from './checks/explain.js'
import { User } from './user.js'
import { World, type InjectedBug, type Violation } from './world.js'
import { arePipesDrained, checkPipes } from './checks/pipes.js'
import { checkErased } from './checks/erased.js'

interface RunResult {
  readonly violation: Violation | undefined
  readonly reached: ReadonlySet<Situation>
  readonly ledger: EventStore
}

/** Longer than any story keeps a node down, however its faults follow one another. */
const DOWN_MS_MAX = 120 * DAY_MS

/** Plays one story on the real runtime, lets everything drain, and checks what is left. */
export const play = (story: Story, injectBug: InjectedBug = (ports) => ports): Promise<RunResult> =>
  new Run(story, injectBug).play()

class Run {
  readonly #world: World
  readonly #user: User
  readonly #machines: Machine[]
  #callsOpen = 0

  constructor(
    private readonly story: Story,
    injectBug: InjectedBug,
  ) {
    this.#world = new World(story, injectBug)
    this.#user = new User(this.#world)
    this.#machines = Array.from({ length: story.stage.nodes }, (_, at) => new Machine(this.#world, `node-${at + 1}`))
  }

  async play(): Promise<RunResult> {
    const world = this.#world
    for (const machine of this.#machines) machine.boot()
    await this.#call(0, (client) => this.#user.setUp(client))
    for (const step of this.story.steps) if (!world.violation) await this.#take(step)
    await this.#drain()
    const runtime = this.#machines[0]?.serving?.runtime
    if (runtime && !world.violation) world.violation = await this.#check(runtime)
    for (const machine of this.#machines) machine.switchOff()
    return { violation: world.violation, reached: world.reached, ledger: world.ledger }
  }

  async #take(step: Step): Promise<void> {
    const world = this.#world
    const { clock, stage } = world
    switch (step.do) {
      case 'wait':
        return clock.advance(step.ms)
      case 'leap': {
        const toMs = clock.nowMs() + step.ms
        const mayLeap = () => clock.nowMs() >= toMs || this.#machines.every((machine) => machine.mayLeap(toMs))
        await this.#until('calls-end', 'A leap is not on record', this.#timeoutMs, mayLeap)
        return clock.notBefore(toMs)
      }
      case 'store-away':
        if (stage.nodes > 1 && step.ms > stage.leaseMs) world.reached.add('store away past the lease')
        world.wasDisturbed = true
        return world.takeStoreAway(step.ms)
      case 'answer':
        return void world.answers.set(this.#user.arns.get(step.target) ?? '', [...step.answers])
      case 'sign': {
        const secrets = [`whsec_${Buffer.alloc(32, step.secret).toString('base64')}`]
        world.settings = { ...world.settings, signing: step.secret ? [{ destination: 'hook', secrets }] : [] }
        return this.#machines[step.node % stage.nodes]?.restart(0)
      }
      case 'restart':
        return this.#machines[step.node % stage.nodes]?.restart(step.downMs)
      case 'crash':
      case 'freeze':
      case 'fail':
        return void this.#machines[step.node % stage.nodes]?.faultTriggers.push({ trigger: step, left: step.after })
      default:
        return this.#call(step.node, (client) => this.#user.make(client, step), step.races)
    }
  }

  /** Makes a call. It goes to the next node if that one is down, as with a load balancer, and waits if they all are. */
  async #call(node: number, make: (client: Client) => Promise<unknown>, races = false): Promise<void> {
    const machines = this.#machines
    const ready = () => [...machines.slice(node), ...machines].find((machine) => machine.isReady)
    await this.#until('starts', 'No node takes calls', DOWN_MS_MAX, () => ready() !== undefined)
    const machine = ready()
    if (!machine) return
    let hasEnded = false
    this.#callsOpen++
    void make(clientOf(this.#world, machine)).then(() => {
      this.#callsOpen--
      hasEnded = true
    })
    if (!races) await this.#until('calls-end', 'A call has not been answered', this.#timeoutMs, () => hasEnded)
  }

  /** Stops all faults, and waits for every open delivery to end without help. */
  async #drain(): Promise<void> {
    const world = this.#world
    const { clock } = world
    const machines = this.#machines
    world.answers.clear()
    world.failsBadEvents = false
    for (const machine of machines) machine.faultTriggers = []
    await this.#until('calls-end', 'A call has not been answered', this.#timeoutMs, () => this.#callsOpen === 0)
    await this.#until('starts', 'A node is down', DOWN_MS_MAX, () => machines.every((machine) => machine.isReady))
    if (world.violation) return
    await clock.advance(Math.max(0, world.storeAwayUntilMs - clock.nowMs()))
    await this.#call(0, (client) => this.#user.resumeAll(client))
    await this.#until('drains', 'Work is still open', this.#timeoutMs, () =>
      machines.every(
        ({ serving }) =>
          serving &&
          isDrained(serving.runtime, world) &&
          serving.runtime.context.projections.erasures.unfinishedLogIds().length === 0 &&
          arePipesDrained(this.#user.pipes, serving.runtime.context.projections),
      ),
    )
  }

  get #timeoutMs(): number {
    const { nodes, leaseMs } = this.story.stage
    return HOUR_MS + (nodes > 1 ? 20 * leaseMs : 0)
  }

  async #until(check: string, problem: string, withinMs: number, isMet: () => boolean): Promise<void> {
    const world = this.#world
    const isOver = () => world.violation !== undefined || isMet()
    if (!isOver() && !(await world.clock.advanceUntil(isOver, withinMs)))
      world.violate(check, `${problem} after ${withinMs / SECOND_MS} s.`)
  }

  async #check({ sourcesFor, context }: Runtime): Promise<Violation | undefined> {
    const world = this.#world
    const records = world.appended.map(fromRecord)
    for (const situation of situationsIn(records)) world.reached.add(situation)
    for (const attempt of world.targets.attempts)
      for (const situation of situationsOf(attempt)) world.reached.add(situation)
    const sources = { ...sourcesFor(CALLER), ledger: world.ledger }
    const queryContext = await deterministicContextOf({ ...sources, projections: () => context.projections })
    // The other checks know a bus event's deliveries, and a pipe's record may be read many times.
    const violation = records.some(({ event }) => event.type === 'PipeCreated')
      ? checkPipes(world, this.#user.pipes, context.projections, records)
      : ((await checkAgainstObservations(world, this.#user.acknowledged, records)) ??
        (await checkErased(world, context.projections)) ??
        checkDestinations(world, records) ??
        checkClassic(world, this.story, records) ??
        checkFairness(world, records) ??
        (await checkUndelivered(queryContext, records)) ??
        (await checkWaits(queryContext, records)))
    if (violation) return violation
    const { firstBad } = await checkLaws(sources, {
      received: world.targets.attempts,
      deleted: world.sources.deleted,
      drained: true,
    })
    return firstBad ? { check: firstBad.law, message: firstBad.cause } : leftoverIn(sources.savedTables())
  }
}
