import { LRUCache } from 'lru-cache'
import { hash } from 'node:crypto'

/**
 * Each lane has a process, so that an evaluation waits only behind others that cost about as much.
 *
 * - `quick` takes under a millisecond on average. Every expression starts here.
 * - `slow` takes more, but under a tenth of the time limit. These two lanes allow no longer than that.
 * - `long` takes longer, or has yet to show that it ends.
 * - `large` makes results larger than any bus event.
 * - `runaway` was stopped at a limit.
 */
export const LANES = ['quick', 'slow', 'long', 'large', 'runaway'] as const
export type LaneName = (typeof LANES)[number]

// These four are shares of the time limit.
/** The time that an evaluation is allowed in the quick and slow lanes. */
export const SHORT_LIMIT = 0.1
/** Time beyond this is added to the key's debt. An ordinary evaluation takes a thirtieth of this. */
const ALLOWANCE = 0.001
/** A key is in the slow lane while its debt exceeds this. Debt from a pause of the whole machine is soon paid off. */
const DEBT_ALLOWED = 0.1
/** Debt is capped, so that a key that becomes quick again soon returns to the quick lane. */
const DEBT_MAX = 1

/** Expressions leave the long or the large lane after this many evaluations in a row that did not need it. */
const CHEAP_EVALUATIONS = 20
const REMEMBERED_MAX = 10_000
const KEY_CHARACTERS_MAX = 16 * 1024 * 1024

export interface Job {
  /** Identifies the subscriber, whose evaluations are likely to have similar costs. */
  readonly key: string
  readonly input: string
}

interface CostHistory {
  costly: 'long' | 'large' | 'runaway' | undefined
  cheapInARow: number
  debt: number
  wasStopped: boolean
}

const digestOf = ({ key, input }: Job): string => hash('sha256', key + input, 'base64')

/** Chooses an evaluation's lane from what earlier ones with its key have cost. */
export class LaneChooser {
  /** A key whose evaluations are all quick has no entry. */
  readonly #histories = new LRUCache<string, CostHistory>({
    max: REMEMBERED_MAX,
    maxSize: KEY_CHARACTERS_MAX,
    sizeCalculation: (_, key) => key.length + 1,
  })
  /** The evaluations that were stopped. Their retries stay in the runaway lane even after their key has left it. */
  readonly #stopped = new LRUCache<string, true>({ max: REMEMBERED_MAX })

  constructor(private readonly timeLimitMs: number) {}

  laneOf(job: Job): LaneName {
    return this.#wasStopped(job) ? 'runaway' : this.laneOfKey(job.key)
  }

  laneOfKey(key: string): LaneName {
    const history = this.#histories.get(key)
    return history?.costly ?? (history && history.debt > DEBT_ALLOWED ? 'slow' : 'quick')
  }

  /** Records an evaluation that ended within its limits, with a result or with an error of its own. */
  noteEnded({ key }: Job, tookMs: number, isLarge: boolean): void {
    const share = tookMs / this.timeLimitMs
    if (share <= ALLOWANCE && !isLarge && !this.#histories.has(key)) return
    const history = this.#historyOf(key)
    history.debt = Math.max(0, Math.min(history.debt + share - ALLOWANCE, DEBT_MAX))
    if (isLarge) this.#move(history, 'large')
    else if (history.costly === 'runaway' || (share > SHORT_LIMIT && history.costly !== 'large'))
      this.#move(history, 'long')
    else if (++history.cheapInARow >= CHEAP_EVALUATIONS) history.costly = undefined
    if (!history.costly && history.debt === 0 && !history.wasStopped) this.#histories.delete(key)
  }

  /** Records an evaluation that needed more time than a short lane allows. */
  noteOverran({ key }: Job): void {
    this.#move(this.#historyOf(key), 'long')
  }

  noteStopped(job: Job): void {
    if (this.#wasStopped(job)) return
    const history = this.#historyOf(job.key)
    history.wasStopped = true
    this.#move(history, 'runaway')
    this.#stopped.set(digestOf(job), true)
  }

  #wasStopped(job: Job): boolean {
    return this.#histories.get(job.key)?.wasStopped === true && this.#stopped.has(digestOf(job))
  }

  #move(history: CostHistory, lane: CostHistory['costly']): void {
    history.costly = lane
    history.cheapInARow = 0
  }

  #historyOf(key: string): CostHistory {
    const history = this.#histories.get(key) ?? { costly: undefined, cheapInARow: 0, debt: 0, wasStopped: false }
    this.#histories.set(key, history)
    return history
  }
}
