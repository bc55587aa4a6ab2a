import { once } from 'node:events'
import { tmpdir } from 'node:os'
import { Worker } from 'node:worker_threads'
import type { Watch } from '../../queries/sources.js'
import { generateStory } from './generate.js'
import { play } from './run.js'
import { shrink } from './shrink.js'
import { missedIn, SITUATIONS, type Situation } from './situations.js'
import type { Story } from './story.js'
import { runSeedRange, type Seeds, type SeedRangeResult } from './seed-range.js'
import { formatStory } from './format.js'
import type { InjectedBug, Violation } from './world.js'

const SEEDS_PER_RANGE_MAX = 20

export interface SimulateOptions extends Seeds {
  /** How many threads share the seeds. The answer does not depend on it. */
  readonly jobs?: number
  /** Where the ledgers of failures are saved. */
  readonly out?: string
  /** If a bug is injected, every run is on this thread. */
  readonly injectBug?: InjectedBug
}

export interface Example extends Violation {
  readonly seed: number
  /** The shrunk story. `told` is its description, and `ledger` is the folder of its ledger. */
  readonly story: Story
  readonly told: readonly string[]
  readonly ledger: string
}

export interface Simulation extends Seeds {
  readonly ok: boolean
  readonly failures: number
  readonly failed: SeedRangeResult['failed']
  /** The first failure of each check. */
  readonly examples: readonly Example[]
  readonly situations: Readonly<Record<string, number>>
  /** Empty if there were too few runs to expect them all. */
  readonly neverReached: readonly Situation[]
}

const runAllRanges = async (
  { seed, runs, jobs = 1, injectBug }: SimulateOptions,
  watch: Watch,
): Promise<SeedRangeResult[]> => {
  const results: SeedRangeResult[] = []
  const rangeSize = Math.min(SEEDS_PER_RANGE_MAX, Math.ceil(runs / jobs))
  let [begun, done] = [0, 0]
  const work = async (ask: (seeds: Seeds) => Promise<SeedRangeResult>): Promise<void> => {
    while (begun < runs) {
      const range = { seed: seed + begun, runs: Math.min(rangeSize, runs - begun) }
      begun += range.runs
      results.push(await ask(range))
      watch.onProgress?.((done += range.runs), runs)
    }
  }
  const inThread = async (): Promise<void> => {
    const worker = new Worker(new URL('seed-range-thread.js', import.meta.url))
    await work(async (range) => {
      worker.postMessage(range)
      return (await once(worker, 'message'))[0] as SeedRangeResult
    }).finally(() => ((begun = runs), worker.terminate()))
  }
  const threads = injectBug ? 1 : Math.min(jobs, Math.ceil(runs / rangeSize))
  await (threads > 1
    ? Promise.all(Array.from({ length: threads }, inThread))
    : work((range) => runSeedRange(range, injectBug)))
  return results
}

const exampleOf = async (
  seed: number,
  check: string,
  { out = tmpdir(), injectBug }: SimulateOptions,
): Promise<Example> => {
  const story = await shrink(
    generateStory(seed),
    async (simpler) => (await play(simpler, injectBug)).violation?.check === check,
  )
  const { violation, ledger } = await play(story, injectBug)
  if (!violation)
    throw new Error(`Seed ${seed} failed ${check} once and then passed: a run has read real time or chance`)
  const { saveLedger } = await import('./save.js')
  return {
    seed,
    ...violation,
    told: formatStory(story),
    story,
    ledger: await saveLedger(ledger, out, `ledgerbus-seed-${seed}`),
  }
}

/** Plays the story of each seed from `seed` on. */
export const simulate = async (options: SimulateOptions, watch: Watch = {}): Promise<Simulation> => {
  const { seed, runs } = options
  const results = await runAllRanges(options, watch)
  const failed = results.flatMap((each) => each.failed).sort((a, b) => a.seed - b.seed)
  const examples: Example[] = []
  for (const { seed, check } of failed)
    if (!examples.some((example) => example.check === check)) examples.push(await exampleOf(seed, check, options))
  const countOf = (situation: Situation) => results.reduce((sum, { reached }) => sum + (reached[situation] ?? 0), 0)
  const neverReached = missedIn(runs, countOf)
  return {
    ok: failed.length + neverReached.length === 0,
    seed,
    runs,
    failures: failed.length,
    failed,
    examples,
    situations: Object.fromEntries(SITUATIONS.map((situation) => [situation, countOf(situation)])),
    neverReached,
  }
}
