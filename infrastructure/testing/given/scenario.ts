import * as E from 'fp-ts/lib/Either.js'
import { DEFAULT_REGION } from '../../../domain/aws/arn.js'
import type { AccountRegion } from '../../../domain/event-sourcing/streams.js'
import type { Shape } from '../../../domain/aws/shape.js'
import { refuseUnknownMembers } from '../../../domain/aws/unknown-members.js'
import { decodeRequest } from '../../../domain/aws/violations.js'
import { readTime } from '../../../domain/support/iso-time.js'
import type { ResourceDecider } from '../../../domain/event-sourcing/decider.js'
import type { Decision, Refusal, Result } from '../../../domain/event-sourcing/refusal.js'
import { START_MS } from '../time.js'

export const HOME: AccountRegion = { account: '000000000000', region: DEFAULT_REGION }

/**
 * A request in which any member may be missing, and an enumerated one may be any text, so that a helper's request needs
 * no `as const`. Validation decides what is allowed.
 */
export type PartialRequest<A> = A extends Date
  ? A
  : A extends readonly (infer Item)[]
    ? readonly PartialRequest<Item>[]
    : A extends object
      ? { readonly [Member in keyof A]?: PartialRequest<A[Member]> }
      : A extends string
        ? A | (string & {})
        : A

export interface Timed {
  /** By default, the time of the step before. */
  readonly at?: Date | string | number
}

/** What the server would look up before deciding such a command. */
export type FactsOf<Command, Type> = Partial<Omit<Extract<Command, { type: Type }>, 'type' | 'request' | 'nowMs'>>

/** What an operation knows at one step. The step's `facts` override what it would assume. */
export interface StepContext<State, Facts> {
  readonly state: State | undefined
  readonly nowMs: number
  readonly eventCount: number
  readonly facts?: Facts
}

/** Makes a command of an API request. */
type Operation<State, Command> = (request: never, now: StepContext<State, never>) => Result<Command>

/** One operation's name with its request, such as `{ UpdateSubscriber: { State: 'STOPPED' } }`. */
export type Call<Operations> = {
  [Name in keyof Operations]: Operations[Name] extends (request: infer Request, now: infer Now) => unknown
    ? Timed & Readonly<Record<Name, Request>> & Pick<Now, keyof Now & 'facts'>
    : never
}[keyof Operations]

export interface Scenario<Request, Command, Event, State, Description> {
  /** The domain events so far. */
  readonly events: readonly Event[]
  readonly state: State | undefined
  /** What Describe would answer, or undefined if there is nothing to describe. */
  describe(): Description | undefined
  /** A longer history. A request that is refused cannot be part of one, and throws. */
  and(...history: readonly (Request | (Event & Timed))[]): Scenario<Request, Command, Event, State, Description>
  /** The refusal, or the domain events that would be recorded. The scenario itself does not change. */
  when(step: Request | Command): Decision<Event> & { readonly left?: Refusal; readonly right?: readonly Event[] }
}

interface Aggregate<Operations, Command, Event, State, Description> {
  readonly operations: Operations
  readonly decider: ResourceDecider<Command, State, Event>
  /** What the server does by itself once it has accepted a request. */
  afterwards?(nowMs: number): Command
  describe(state: State, nowMs: number): Description | undefined
}

/** Validates a request as `ledgerbus call` does, and makes a command. `defaults` supplies omitted names and ARNs. */
export const requestReader =
  (code: 'InvalidInput' | 'Validation') =>
  <Request, Command>(
    shape: Shape<Request>,
    defaults: NoInfer<PartialRequest<Request>>,
    request: NoInfer<PartialRequest<Request>>,
    commandOf: (request: Request) => Command,
  ): Result<Command> =>
    E.flatMap(refuseUnknownMembers(shape, request, code), () =>
      E.map(commandOf)(decodeRequest(shape, { ...defaults, ...request }, code)),
    )

const timeOf = ({ at }: Timed, previousMs: number | undefined): number => {
  const timeMs = typeof at === 'string' ? readTime(at) : new Date(at ?? previousMs ?? START_MS).getTime()
  if (Number.isNaN(timeMs)) throw new Error(`${String(at)} is not a time`)
  if (previousMs !== undefined && timeMs < previousMs)
    throw new Error(`A step at ${new Date(timeMs).toISOString()} follows one at ${new Date(previousMs).toISOString()}`)
  return timeMs
}

export const scenariosOf = <
  Command extends { readonly type: string },
  Event extends { readonly type: string },
  State,
  Description,
  Operations extends Record<string, Operation<State, Command>>,
>(
  aggregate: Aggregate<Operations, Command, Event, State, Description>,
) => {
  type Story = Scenario<Call<Operations>, Command, Event, State, Description>

  const decideCall = (call: object, state: State | undefined, nowMs: number, eventCount: number): Decision<Event> => {
    const { at, facts, ...requests } = call as Record<string, never>
    const [name = '', ...others] = Object.keys(requests)
    const operation = Object.hasOwn(aggregate.operations, name) ? aggregate.operations[name] : undefined
    if (operation === undefined || others.length > 0) {
      const known = Object.keys(aggregate.operations).join(', ')
      throw new Error(`A step names one of ${known}, but this has: ${Object.keys(requests).join(', ') || 'nothing'}`)
    }
    return E.flatMap(operation(requests[name] as never, { state, nowMs, eventCount, facts }), (command) =>
      aggregate.decider.decide(command, state),
    )
  }

  const after = (events: readonly Event[], state: State | undefined, lastMs: number | undefined): Story => ({
    events,
    state,
    describe: () => (state === undefined ? undefined : aggregate.describe(state, lastMs ?? START_MS)),

    when: (step) =>
      'type' in step
        ? aggregate.decider.decide(step as Command, state)
        : decideCall(step, state, timeOf(step, lastMs), events.length),

    and(...history) {
      const recorded = [...events]
      let [next, nowMs] = [state, lastMs]
      for (const [index, step] of history.entries()) {
        const timeMs = (nowMs = timeOf(step, nowMs))
        const record = (decision: Decision<Event>) => {
          if (E.isLeft(decision))
            throw new Error(
              `Step ${index + 1} of the history is refused. ${decision.left.code}: ${decision.left.message}`,
            )
          for (const event of decision.right) next = aggregate.decider.evolve(next, event, timeMs)
          recorded.push(...decision.right)
        }
        if ('type' in step) {
          const { at, ...event } = step
          record(E.right([event as unknown as Event]))
        } else {
          record(decideCall(step, next, timeMs, recorded.length))
          if (aggregate.afterwards) record(aggregate.decider.decide(aggregate.afterwards(timeMs), next))
        }
      }
      return after(recorded, next, nowMs)
    },
  })

  return (...history: readonly (Call<Operations> | (Event & Timed))[]): Story =>
    after([], aggregate.decider.initialState, undefined).and(...history)
}
