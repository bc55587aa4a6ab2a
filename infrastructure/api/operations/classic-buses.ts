import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type { ClassicBusCommand } from '../../../domain/aggregates/classic-bus/decide.js'
import {
  busArnIn,
  checkBusName,
  CreateClassicBusRequest,
  DeleteClassicBusRequest,
  DescribeClassicBusRequest,
  ListClassicBusesRequest,
  PutPermissionRequest,
  RemovePermissionRequest,
  UpdateClassicBusRequest,
} from '../../../domain/aggregates/classic-bus/requests.js'
import {
  classicBusArn,
  classicBusNotFound,
  DEFAULT_BUS,
  placeholderClassicBus,
  type ClassicBus,
} from '../../../domain/aggregates/classic-bus/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { authorize } from '../../../domain/policy/authorize.js'
import { describeClassicBus, summarizeClassicBus } from '../../../projections/resources/classic-buses.js'
import { classicCommands } from '../../runtime/classic-commands.js'
import type { Context } from '../../runtime/context.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'

/** Finds the caller's own bus by the name or ARN in a request. */
export const ownedBus = ({ projections }: Context, caller: AccountRegion, nameOrArn?: string): Result<ClassicBus> =>
  E.flatMap(busArnIn(caller, nameOrArn), (arn) => projections.classicBuses.owned(arn, caller))

/** Names the bus of a refused call, from the member of the request that holds its name or ARN. */
export const busIn =
  (member: string): ResourceIn =>
  (textOf, caller) => {
    const nameOrArn = textOf(member) ?? DEFAULT_BUS
    return nameOrArn.startsWith('arn:') ? nameOrArn : classicBusArn(caller, nameOrArn)
  }

export const classicBusOperations = (context: Context) => {
  const { archives, classicBuses, directory, rules } = context.projections
  const { quotas } = context.settings
  const commands = classicCommands(context)

  const run = async (call: Call, nameOrArn: string | undefined, command: ClassicBusCommand) => {
    const bus = ownedBus(context, call.caller, nameOrArn)
    return E.isLeft(bus) ? bus : commands.onBus(call, bus.right.arn, command)
  }

  /** An archive's rule is made just after the archive, and counts from then. */
  const hasRules = (busArn: string): boolean =>
    rules.onBus(busArn).length > 0 ||
    archives.all().some((archive) => archive.busArn === busArn && !directory.byId(archive.ruleId))

  const create = async (request: CreateClassicBusRequest, call: Call): Promise<Result<object>> => {
    const arn = classicBusArn(call.caller, request.Name)
    const bus = await commands.onBusStream(call, arn, () => {
      const busesOwned = classicBuses.named(call.caller, '').filter(({ name }) => name !== DEFAULT_BUS).length
      return E.right({ type: 'Create', request, quotas, busesOwned, ...commands.newBus(arn) })
    })
    return E.map(({ settings }: ClassicBus) => ({ EventBusArn: arn, ...settings }))(bus)
  }

  return {
    // The quota spans streams, so no expected revision can guard it.
    CreateEventBus: classicOperation(
      CreateClassicBusRequest,
      (request, call) => context.withLock(streams.classicBus(call.caller, ''), () => create(request, call)),
      busIn('Name'),
    ),

    UpdateEventBus: classicOperation(
      UpdateClassicBusRequest,
      ({ Name, ...settings }, call) =>
        run(call, Name, { type: 'Update', settings }).then(
          E.map((bus) => ({ Arn: bus.arn, Name: bus.name, ...bus.settings })),
        ),
      busIn('Name'),
    ),

    DeleteEventBus: classicOperation(
      DeleteClassicBusRequest,
      ({ Name }, call) => {
        const arn = classicBusArn(call.caller, Name)
        return commands.withRulesLocked(arn, async () =>
          classicBuses.find(arn)
            ? E.as(await commands.onBus(call, arn, { type: 'Delete', hasRules: hasRules(arn) }), {})
            : E.right({}),
        )
      },
      busIn('Name'),
    ),

    DescribeEventBus: classicOperation(DescribeClassicBusRequest, ({ Name }, { caller }) =>
      pipe(
        busArnIn(caller, Name),
        E.tap((arn) => (parseResourceArn(arn).name.startsWith('aws.') ? checkBusName('aws.') : E.right(arn))),
        // Another account is refused in the same words whether or not the bus exists.
        E.tap((arn) => authorize(classicBuses.find(arn) ?? placeholderClassicBus(arn), caller, 'DescribeEventBus')),
        E.flatMap((arn) => {
          const bus = classicBuses.find(arn)
          return bus ? E.right(describeClassicBus(bus)) : classicBusNotFound(parseResourceArn(arn).name)
        }),
      ),
    ),

    ListEventBuses: classicOperation(ListClassicBusesRequest, (request, { caller }) =>
      pipe(
        classicBuses.list(caller, request),
        E.map(({ rows, nextToken }) => ({ EventBuses: rows.map(summarizeClassicBus), NextToken: nextToken })),
      ),
    ),

    PutPermission: classicOperation(
      PutPermissionRequest,
      (request, call) => run(call, request.EventBusName, { type: 'PutPermission', request, quotas }).then(E.as({})),
      busIn('EventBusName'),
    ),

    RemovePermission: classicOperation(
      RemovePermissionRequest,
      (request, call) => run(call, request.EventBusName, { type: 'RemovePermission', request }).then(E.as({})),
      busIn('EventBusName'),
    ),
  }
}
