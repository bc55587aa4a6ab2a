import type { EventStore, StoredRecord } from '../../storage/event-store/event-store.js'
import { createMemoryStore } from '../../storage/event-store/memory-store.js'
import type { Ports } from '../../server/ports.js'
import { DEFAULT_SETTINGS, type Settings } from '../../settings/settings.js'
import { createMemorySecretStore } from '../../storage/secrets/secret-store.js'
import type { FixedAnswer, TargetRequest } from '../fakes/answers.js'
import { CapturedTargets, TOKEN } from '../fakes/captured-targets.js'
import { createSeededRandom } from '../fakes/seeded-random.js'
import { createServiceFaults } from '../fakes/service-faults.js'
import { createVirtualClock } from '../fakes/virtual-clock.js'
import { createDice, type Dice } from './dice.js'
import { holdsBadEvent } from './requests.js'
import type { Situation } from './situations.js'
import { CLASSIC_RETENTION_DAYS, KEPT_DAYS, type Stage, type Story } from './story.js'
import { serviceOf } from './targets.js'
import { MemorySources, type TestSources } from '../fakes/test-sources.js'
import { DEFAULT_REGION, parseArn } from '../../../domain/aws/arn.js'

export interface Violation {
  /** The name of a law, or of one of the simulator's own checks. */
  readonly check: string
  readonly message: string
  /** An event that shows the problem when it is passed to `explain`. */
  readonly eventId?: string
}

/** Wraps a process's ports with a deliberate bug, to show that the simulator would find it. */
export type InjectedBug = (ports: Ports) => Ports

/** A pipe's enrichment answers with what it was asked, and so for simplicity does its target. */
const echoing = ({ subscriberArn, body }: TargetRequest, answer: FixedAnswer | undefined): FixedAnswer | undefined => {
  if (parseArn(subscriberArn).service !== 'pipes' || typeof answer === 'string') return answer
  return { ...(typeof answer === 'number' ? { status: answer } : answer), body }
}

/** All that outlasts a process: the clock, the stores and the targets, and what the simulator has seen of them. */
export class World {
  readonly clock = createVirtualClock()
  readonly secrets = createMemorySecretStore()
  readonly serviceFaults = createServiceFaults(() => true)
  readonly targets = new CapturedTargets(this.clock, { answer: (request) => echoing(request, this.#answer(request)) })
  readonly ledger: EventStore
  readonly sources: MemorySources
  readonly testSources: TestSources
  /** Every record that was ever appended, whatever retention has dropped since. */
  readonly appended: StoredRecord[] = []
  readonly reached = new Set<Situation>()
  /** By the address of a target: its answers, the next one first. */
  readonly answers = new Map<string, FixedAnswer[]>()
  readonly stage: Stage
  /** What a process starts with. */
  settings: Settings
  readonly random
  readonly dice: Dice
  /** Oldest first. They do not overlap. */
  readonly storeOutages: { readonly fromMs: number; readonly toMs: number }[] = []
  failsBadEvents = true
  /** Whether anything has happened that excuses a request which the ledger does not show. */
  wasDisturbed = false
  /** The first violation that was found. */
  violation: Violation | undefined

  constructor(
    { seed, stage }: Story,
    readonly injectBug: InjectedBug,
  ) {
    this.stage = stage
    this.settings = this.targets.capturing({
      ...DEFAULT_SETTINGS,
      // `capturing` puts its own function in place of the URL.
      routes: stage.hookIsRouted ? { '*api-destination/hook/*': 'https://route.test' } : {},
      leaseMs: stage.leaseMs,
      classicRetentionDays: CLASSIC_RETENTION_DAYS,
      propagationDelayMs: stage.propagationDelayMs,
      stopWhenDeauthorized: stage.stopWhenDeauthorized ?? false,
      ...(stage.keptBytesMax && { keepUndeliveredDays: KEPT_DAYS, undeliveredBytesMax: stage.keptBytesMax }),
    })
    this.random = createSeededRandom(seed, 'runtime')
    this.dice = createDice(seed, 'world')
    const store = createMemoryStore()
    this.sources = new MemorySources(this.clock, createSeededRandom(seed, 'sources'), () => store.lastPosition())
    this.testSources = this.sources.in({ account: this.settings.account, region: DEFAULT_REGION })
    this.ledger = {
      ...store,
      append: async (stream, expectedRevision, records) => {
        const result = await store.append(stream, expectedRevision, records)
        if (result.kind === 'conflict') return result
        for (const [index, record] of records.entries()) {
          const position = result.position - BigInt(records.length - 1 - index)
          this.appended.push({ ...record, stream, revision: expectedRevision + 1 + index, position })
        }
        return result
      },
    }
  }

  get storeAwayUntilMs(): number {
    return this.storeOutages.at(-1)?.toMs ?? 0
  }

  takeStoreAway(spanMs: number): void {
    const nowMs = this.clock.nowMs()
    const current = nowMs < this.storeAwayUntilMs ? this.storeOutages.pop() : undefined
    this.storeOutages.push({ fromMs: current?.fromMs ?? nowMs, toMs: Math.max(current?.toMs ?? 0, nowMs + spanMs) })
  }

  violate(check: string, cause: unknown): void {
    this.violation ??= { check, message: cause instanceof Error ? (cause.stack ?? cause.message) : String(cause) }
  }

  #answer({ targetArn, url, body }: TargetRequest): FixedAnswer | undefined {
    if (this.failsBadEvents && holdsBadEvent(body)) return targetArn === serviceOf(this.stage).arn ? 400 : 503
    const answers = this.answers.get(targetArn || url)
    const answer = answers?.shift()
    if (answer !== undefined) answers?.push(answer)
    // A token endpoint that is only slow still gives a token.
    const isSlowToken = targetArn === '' && typeof answer === 'object' && answer.status === undefined
    return isSlowToken ? { ...TOKEN, afterMs: answer.afterMs } : answer
  }
}
