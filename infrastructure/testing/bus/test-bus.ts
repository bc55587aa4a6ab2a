import { DEFAULT_REGION } from '../../../domain/aws/arn.js'
import { readTime } from '../../../domain/support/iso-time.js'
import { createAuthenticator } from '../../api/access/authentication.js'
import { exchange } from '../../api/aws/exchange.js'
import type { Service } from '../../api/service.js'
import { collect, inspectorOver, rowsFrom, type Inspector } from '../../queries/inspector.js'
import type { LawName } from '../../../projections/laws/laws.js'
import type { ResourceKind } from '../../../projections/resources/kinds.js'
import { checkLaws, type LawCheckResult } from '../../queries/laws.js'
import type { QueryPorts } from '../../queries/sources.js'
import type { StoredRecord } from '../../storage/event-store/event-store.js'
import { pagesAfter } from '../../storage/event-store/reading.js'
import { OperatorError } from '../../support/operator-error.js'
import { settingsFrom, type Settings } from '../../settings/settings.js'
import { createKeyedMutex } from '../../support/keyed-mutex.js'
import { isPlain, optionsOf, shown, wholeNumber } from '../arguments.js'
import type { Answer, Attempt } from '../fakes/answers.js'
import type { LogLine } from '../fakes/ports.js'
import { createSeededRandom } from '../fakes/seeded-random.js'
import type { ServiceFaults } from '../fakes/service-faults.js'
import { createVirtualClock } from '../fakes/virtual-clock.js'
import { START_MS } from '../time.js'
import { createClientConfig, withSeededTokens, type ClientConfig } from './client-config.js'
import { createExternalInputs, type ExternalInputs } from './external-inputs.js'
import { Harness } from './harness.js'
import { scriptFunctions, type LambdaHandler } from './logical-ids.js'
import { createShortcuts, type Shortcuts } from './shortcuts.js'
import type { TestSources } from '../fakes/test-sources.js'

export interface TestBusOptions extends Partial<Omit<Settings, 'quotas'>> {
  /** Decides every id, jitter and `$uuid()`. The default is 1. */
  readonly seed?: number
  /** Where the clock starts. The default is 2027-02-01, at midnight UTC. */
  readonly startAt?: Date | number
  readonly quotas?: Settings['quotas'] | 'aws'
  /** Handlers that take the place of Lambda targets, each under its function's logical id or ARN. */
  readonly functions?: Readonly<Record<string, LambdaHandler>>
}

export interface Downtime {
  readonly downMs?: number
}

export interface TestBus extends Inspector, ExternalInputs, Shortcuts, TestSources {
  /** For the constructor of either EventBridge client, or the Pipes client. It stays good across restarts. */
  readonly clientConfig: ClientConfig
  readonly clock: {
    nowMs(): number
    /** Runs everything that falls due on the way. */
    advance(spanMs: number): Promise<void>
    /** As when the machine's clock is set forward: the time passes, but ages nothing. */
    leap(spanMs: number): Promise<void>
  }
  /** Runs everything that is due now. */
  settle(): Promise<void>
  /** Every request that a target got, oldest first. */
  readonly attempts: readonly Attempt[]
  /** Every request that an OAuth endpoint got. */
  readonly tokenRequests: readonly Attempt[]
  /**
   * Sets the answers of a target, one for each request, and the last from then on. The address is the name or
   * ARN of a subscriber, a rule, a pipe or a target, `BUS/RULE/TARGET-ID`, a URL, or `*` for every target.
   * With no script, the answer is 200.
   */
  script(address: string, ...answers: readonly (Answer | readonly Answer[])[]): void
  /** The ARN of the resource or target with that name or logical id. `kind` chooses among several that have it. */
  arn(name: string, kind?: ResourceKind): string
  readonly faults: ServiceFaults
  /** The server's own log. */
  readonly logged: readonly LogLine[]
  /** What became of an event and why, as text for an assertion's message. */
  why(eventId: string): Promise<string>
  /**
   * Checks the ledger against all the laws, or those that are named, with `attempts` as the record of what targets got.
   * `drained` says that nothing should be left to deliver, unless its subscriber is stopped.
   */
  checkLaws(options?: { readonly drained?: boolean; readonly laws?: readonly LawName[] }): Promise<LawCheckResult>
  /** The ledger, as it is stored. */
  records(): Promise<StoredRecord[]>
  /** Shuts down in good order, which gives slow targets their time, and starts again from the ledger. */
  restart(downtime?: Downtime): Promise<void>
  /** Kills the server, so that work in flight goes unrecorded, and starts again from the ledger. */
  crash(downtime?: Downtime): Promise<void>
  /** Rejects if a script was never used and its address is nothing that the bus calls, which is how a typo shows. */
  close(): Promise<void>
}

const checkOptions = ({ seed = 1, startAt = START_MS, functions = {}, ...chosen }: TestBusOptions) => {
  // Every request is captured, so a template's destinations can be called without anything leaving the process.
  const settings = settingsFrom({ allowDestinations: ['*'], ...chosen }, ['seed', 'startAt', 'functions'])
  if (!isPlain(functions) || Object.values(functions).some((handler) => typeof handler !== 'function'))
    throw new OperatorError('functions must be an object whose values are functions.')
  if (!Number.isSafeInteger(seed)) throw new OperatorError('seed must be a whole number.')
  if (Object.values(settings.routes).some((route) => typeof route === 'function'))
    throw new OperatorError(
      'A test bus captures every route. Give the function to bus.script, or in functions, instead.',
    )
  const startMs = typeof startAt === 'string' ? readTime(startAt) : new Date(startAt).getTime()
  if (!(startMs > 0)) throw new OperatorError('startAt must be a date after 1970.')
  return { seed, startMs, settings, functions }
}

/** Creates a test bus: the real runtime, in memory and on a virtual clock, with every target captured. */
export const createTestBus = async (options: TestBusOptions = {}): Promise<TestBus> => {
  if (!isPlain(options)) throw new TypeError(`createTestBus takes options such as { seed: 1 }, not ${shown(options)}.`)
  const { seed, startMs, settings, functions } = checkOptions(options)
  const authenticate = createAuthenticator(settings)
  const clock = createVirtualClock(undefined, startMs)
  const harness = new Harness(clock, seed, settings)
  harness.settings = harness.targets.capturing(settings)
  await harness.sources.makingMissing(() => harness.start())
  const { names } = harness
  const projections = () => harness.runtime.context.projections
  const script: TestBus['script'] = (address, ...answers) => {
    const addresses = names.addresses(address)
    // A function has an address for each alias, and the rules may call only one of them.
    const isInUse = addresses.some((each) => names.isInUse(each))
    for (const each of addresses) harness.scripts.set(each, answers.flat(), isInUse)
  }
  try {
    scriptFunctions((name) => names.arn(name), functions, script)
  } catch (error) {
    await harness.stop()
    throw error
  }

  const requestIds = createSeededRandom(seed, 'requests')
  const running: Service = (...call) => harness.process.whileAlive(() => harness.runtime.service(...call))
  const service = withSeededTokens(harness.serviceFaults.injectFaults(running), createSeededRandom(seed, 'tokens'))
  // Earlier work goes as far as it can first, so that how long the test took between two calls changes nothing.
  const clientConfig = createClientConfig(settings, (request, body) =>
    clock.quiet().then(() => exchange(service, request, body, requestIds.uuid(), authenticate)),
  )

  const caller = { account: settings.account, region: DEFAULT_REGION, keyLabel: 'tester', verified: false }
  // Queries bypass the process, which answers nothing once it has ended. Only those that write go through it.
  const sourcesFor = (requestId: string): QueryPorts => {
    const { process, runtime, ports } = harness
    const { record, call, ...sources } = runtime.sourcesFor({ ...caller, requestId })
    return {
      ...sources,
      ledger: ports.ledger,
      evaluate: (evaluation) => ports.evaluator.evaluate(evaluation),
      record: record && ((...given) => process.whileAlive(() => record(...given))),
      call: call && ((...given) => process.whileAlive(() => call(...given))),
    }
  }
  const inspector = inspectorOver(async function* (name, request, watch) {
    await clock.quiet()
    // Only a redrive, a dismissal and an update are recorded. Asking anything else must not change the ids that follow.
    const requestId = ['redrive', 'dismiss', 'update', 'erase'].includes(name) ? requestIds.uuid() : name
    yield* rowsFrom(sourcesFor(requestId))(name, request, watch)
  })

  // A test that forgets an `await` would otherwise lose time, or start two servers on one ledger.
  const mutex = createKeyedMutex()
  const withLock = (key: 'clock' | 'process', work: () => Promise<void>) =>
    mutex(key, work).then(() => harness.throwFailure())
  const advance = (spanMs: number) => withLock('clock', () => clock.advance(spanMs))
  let closing: Promise<void> | undefined
  const startAgain = async (end: () => Promise<void>, downtime?: Downtime) => {
    if (closing) throw new OperatorError('The test bus is closed.')
    const downMs = wholeNumber('downMs', optionsOf(downtime, ['downMs']).downMs ?? 0)
    await withLock('process', () => end().then(() => harness.startAgain(downMs)))
  }

  const checkScriptsWereUsed = (): void => {
    const unused = [...harness.scripts.doubtful].filter((address) => !names.isInUse(address))
    if (unused.length === 0) return
    const called = new Set(harness.targets.attempts.map(({ url, targetArn }) => url.split('?', 1)[0] || targetArn))
    const hint = called.size > 0 ? ` It called ${[...called].slice(0, 10).join(', ')}.` : ''
    throw new Error(
      `A script was never used, and nothing that the bus calls has its address: ${unused.join(', ')}.${hint}`,
    )
  }

  const inputs = createExternalInputs(harness, service, () => ({
    ...caller,
    ...names.home,
    requestId: requestIds.uuid(),
  }))
  const call = <Answer>(operation: string, request: object) => inputs.call(operation, request) as Promise<Answer>

  return {
    ...inspector,
    ...inputs,
    ...createShortcuts(call, names, script),
    ...harness.sources.in(names.home, (logicalId) => projections().declarations.arnsOf(logicalId)),
    clientConfig,
    clock: { nowMs: () => clock.nowMs(), advance, leap: (spanMs) => withLock('clock', () => clock.leap(spanMs)) },
    settle: () => advance(0),
    attempts: harness.targets.attempts,
    tokenRequests: harness.targets.tokenRequests,
    script,
    arn: (name, kind) => names.arn(name, kind),
    faults: harness.serviceFaults.faults,
    logged: harness.logged,
    async why(eventId) {
      const { summary, subscribers } = await inspector.explain({ event: eventId })
      const lineOf = ({ name, targetId, verdict, reason }: (typeof subscribers)[number]) =>
        `${name}${targetId === undefined ? '' : `/${targetId}`}: ${verdict}. ${reason}`
      return [summary, ...subscribers.map(lineOf)].join('\n')
    },
    async checkLaws(options) {
      const { drained, laws } = optionsOf(options, ['drained', 'laws'])
      await clock.quiet()
      return checkLaws(
        sourcesFor('checkLaws'),
        { received: harness.targets.attempts, deleted: harness.sources.deleted, drained },
        laws,
      )
    },
    records: async () => (await clock.quiet().then(() => collect(pagesAfter(harness.ports.ledger, 0n)))).flat(),
    restart: (downtime) => startAgain(() => harness.stop(), downtime),
    crash: (downtime) => startAgain(() => clock.quiet().then(() => harness.process.kill()), downtime),
    close: () => (closing ??= withLock('process', () => harness.stop()).then(checkScriptsWereUsed)),
  }
}
