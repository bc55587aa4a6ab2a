// Runs commands on classic buses and rules, for their operations and for the parts of the server that manage rules.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusDecider, type ClassicBusCommand } from '../../domain/aggregates/classic-bus/decide.js'
import {
  classicBusNotFound,
  DEFAULT_BUS,
  DEFAULT_CLASSIC_RETENTION_DAYS,
  placeholderClassicBus,
  type ClassicBus,
} from '../../domain/aggregates/classic-bus/state.js'
import { ruleDecider, type RuleCommand } from '../../domain/aggregates/rule/decide.js'
import type { PutRuleRequest } from '../../domain/aggregates/rule/requests.js'
import { ruleNotFound, ruleStream, type Rule } from '../../domain/aggregates/rule/state.js'
import { parseResourceArn } from '../../domain/aws/arn.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import type { Result } from '../../domain/event-sourcing/refusal.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { resourceId } from '../support/random.js'
import type { Context } from './context.js'
import { execute } from './execute.js'

type Put = () => Promise<Result<Rule>>

/** The caller must have checked that the bus is its own. */
export const classicCommands = (context: Context) => {
  const { projections, random, settings } = context
  const { classicBuses, rules } = projections

  const newBus = (arn: string) => ({
    home: parseResourceArn(arn),
    id: resourceId(random),
    retentionDays: settings.classicRetentionDays ?? DEFAULT_CLASSIC_RETENTION_DAYS,
  })

  /** Runs a command on a bus's stream, whether or not the bus exists. */
  const onBusStream = (origin: EventMetadata, arn: string, command: () => Result<ClassicBusCommand>) => {
    const { name, ...home } = parseResourceArn(arn)
    const stream = streams.classicBus(home, name)
    const load = () => E.right(classicBuses.byArn(arn))
    return execute(context, origin, { decider: classicBusDecider, stream, load, command })
  }

  /**
   * Finds a bus in order to write to it, and first records it if it is a default bus that has never been written to. A
   * refused call must change nothing, so `tryOn` decides the write on a placeholder before that.
   */
  const recordedBus = async (
    arn: string,
    tryOn?: (placeholder: ClassicBus) => Result<unknown>,
  ): Promise<Result<ClassicBus>> => {
    const bus = classicBuses.byArn(arn)
    if (bus) return E.right(bus)
    const { name } = parseResourceArn(arn)
    if (name !== DEFAULT_BUS) return classicBusNotFound(name)
    const tried = tryOn?.(placeholderClassicBus(arn))
    if (tried && E.isLeft(tried)) return tried
    return onBusStream({ cause: 'server' }, arn, () => E.right({ type: 'RecordDefault', ...newBus(arn) }))
  }

  const onBus = async (origin: EventMetadata, arn: string, command: ClassicBusCommand): Promise<Result<ClassicBus>> => {
    const bus = await recordedBus(arn, (placeholder) => classicBusDecider.decide(command, placeholder))
    if (E.isLeft(bus)) return bus
    const { name } = bus.right
    return onBusStream(origin, arn, () => (classicBuses.byArn(arn) ? E.right(command) : classicBusNotFound(name)))
  }

  const onRule = (origin: EventMetadata, busArn: string, name: string, command: RuleCommand): Promise<Result<Rule>> =>
    execute(context, origin, {
      decider: ruleDecider,
      stream: ruleStream(busArn, name),
      load: () => E.right(rules.byName(busArn, name)),
      command: (_, rule) => (rule || command.type === 'PutRule' ? E.right(command) : ruleNotFound(busArn, name)),
    })

  /** Guards what spans a bus's stream and its rules' streams: the quotas, and that a deleted bus has no rules. */
  const withRulesLocked = <A>(busArn: string, work: () => Promise<A>): Promise<A> =>
    context.withLock(ruleStream(busArn, ''), work)

  /**
   * Works like `withRulesLocked` for puts. Without a quota they cannot affect each other, so all that are waiting take
   * the lock together, and their appends can share a sync.
   */
  const waiting = new Map<string, { readonly puts: Put[]; results?: Promise<Promise<Result<Rule>>[]> }>()
  const withOtherPuts = async (busArn: string, put: Put): Promise<Result<Rule>> => {
    const { rulesPerBus, wildcardRulesPerBus } = settings.quotas
    if (rulesPerBus !== undefined || wildcardRulesPerBus !== undefined) return withRulesLocked(busArn, put)
    const group = waiting.get(busArn) ?? waiting.set(busArn, { puts: [] }).get(busArn)!
    const close = () => waiting.get(busArn) === group && waiting.delete(busArn)
    const place = group.puts.push(put) - 1
    group.results ??= withRulesLocked(busArn, async () => {
      close()
      const results = group.puts.map((each) => each())
      await Promise.allSettled(results)
      return results
    }).finally(close)
    return (await group.results)[place]!
  }

  const putRule = (origin: EventMetadata, busArn: string, request: PutRuleRequest, managedBy?: string) =>
    withOtherPuts(busArn, async () => {
      const commandOn = (bus: ClassicBus, id: string): RuleCommand => ({
        type: 'PutRule',
        request,
        id,
        bus,
        quotas: settings.quotas,
        rulesOnBus: () => rules.onBus(busArn),
        managedBy,
      })
      const bus = await recordedBus(busArn, (placeholder) => ruleDecider.decide(commandOn(placeholder, ''), undefined))
      return E.isLeft(bus) ? bus : onRule(origin, busArn, request.Name, commandOn(bus.right, resourceId(random)))
    })

  return { newBus, onBusStream, recordedBus, onBus, onRule, withRulesLocked, putRule }
}
