import * as E from 'fp-ts/lib/Either.js'
import { DEFAULT_REGION } from '../../../domain/aws/arn.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { redrive } from '../../../projections/queries/undelivered/redrive.js'
import type { WritableQueryContext } from '../../../projections/queries/undelivered/choosing.js'
import { dismiss } from '../../../projections/queries/undelivered/dismiss.js'
import type { Api } from '../../api/apis.js'
import { queryContextOf, type QueryPorts } from '../../queries/sources.js'
import { readerOf } from '../../storage/event-store/reading.js'
import type { Runtime } from '../../server/runtime.js'
import { ProcessGone } from '../fakes/process.js'
import { isExpectedError, type Machine } from './machine.js'
import type { World } from './world.js'
import { LOCAL_ACCOUNT } from '../../settings/access.js'
import { erase } from '../../../projections/queries/erasure/erase.js'
import { locate } from '../../../projections/queries/readers/locate.js'

export const CALLER = {
  account: LOCAL_ACCOUNT,
  region: DEFAULT_REGION,
  keyLabel: 'simulator',
  verified: false,
  requestId: 'simulated',
}

/**
 * Creates a client of one node. A call resolves with `undefined` unless it was acknowledged, and calls
 * `onRefused` if it is known to have changed nothing.
 */
export const clientOf = (world: World, machine: Machine) => {
  const callerNow = () => ({ ...CALLER, requestId: world.random.uuid() })
  const ask = async <A>(work: (runtime: Runtime) => Promise<A>): Promise<A | undefined> => {
    const { serving } = machine
    try {
      return await serving?.process.whileAlive(() => work(serving.runtime))
    } catch (error) {
      if (error instanceof ProcessGone) world.reached.add('crash during a call')
      else if (!isExpectedError(error)) world.violate('no-errors-of-its-own', error)
      return undefined
    }
  }

  const call =
    (api: Api) =>
    async <Answer = object>(operation: string, input: object, onRefused?: () => void): Promise<Answer | undefined> => {
      const result = await ask(({ service }): Promise<Result<object>> => service(api, operation, input, callerNow()))
      if (result && E.isLeft(result) && isMalformed(result.left))
        world.violate('takes-valid-requests', `${operation}: ${result.left.message}`)
      if (result && E.isLeft(result) && result.left.code !== 'Internal') onRefused?.()
      return result && E.isRight(result) ? (result.right as Answer) : undefined
    }

  return {
    v2: call('v2'),
    classic: call('classic'),
    pipes: call('pipes'),
    redrive: (subscriber: string, missed?: boolean) =>
      ask(async ({ sourcesFor }) =>
        redrive.ask(await deterministicContextOf(sourcesFor(callerNow())), { subscriber, missed }),
      ),
    erase: (eventId: string) =>
      ask(async ({ sourcesFor }) => {
        const context = await deterministicContextOf(sourcesFor(callerNow()))
        const located = await locate(context, eventId)
        return E.isLeft(located)
          ? located
          : erase.ask(context, { bus: located.right.bus.arn, ids: [eventId], reason: 'Simulated' })
      }),
    dismiss: (subscriber: string) =>
      ask(async ({ sourcesFor }) => dismiss.ask(await deterministicContextOf(sourcesFor(callerNow())), { subscriber })),
  }
}

/** Creates a query context. An inspector's lazy imports and real-time pauses would make a run unrepeatable. */
export const deterministicContextOf = async (sources: QueryPorts): Promise<WritableQueryContext> => ({
  ...(await queryContextOf(sources, {})),
  ...readerOf(sources.ledger),
  pause: () => Promise.resolve(),
})

export type Client = ReturnType<typeof clientOf>

/** These refusals have the code of a malformed request, but it is the state that they refuse. */
const ILL_TIMED = /^ResumePosition|can't be deleted since|Archive \S+ does not exist|Rule must be on the destination/

/** Detects a malformed request. Otherwise an API change could have every step refused, and every run pass. */
const isMalformed = ({ code, message }: { code: string; message: string }): boolean =>
  ['InvalidInput', 'Validation', 'InvalidEventPattern', 'UnknownOperation'].includes(code) && !ILL_TIMED.test(message)
