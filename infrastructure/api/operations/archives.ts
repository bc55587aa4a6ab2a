import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { archiveDecider, archiveNotFound, type ArchiveCommand } from '../../../domain/aggregates/archive/decide.js'
import {
  ArchiveRequest,
  CreateArchiveRequest,
  ListArchivesRequest,
  UpdateArchiveRequest,
} from '../../../domain/aggregates/archive/requests.js'
import type { Archive } from '../../../domain/aggregates/archive/state.js'
import { replayNotFound } from '../../../domain/aggregates/replay/decide.js'
import { ListReplaysRequest, ReplayRequest, StartReplayRequest } from '../../../domain/aggregates/replay/requests.js'
import { managedRuleName } from '../../../domain/aggregates/rule/archive-feed.js'
import { classicArn, parseResourceArn } from '../../../domain/aws/arn.js'
import { checkArn, invalidParameter } from '../../../domain/aws/classic-api.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams, type AccountRegion } from '../../../domain/event-sourcing/streams.js'
import {
  archiveReceipt,
  describeArchive,
  describeReplay,
  summarizeArchive,
  summarizeReplay,
} from '../../../projections/resources/archives.js'
import { pageOf } from '../../../projections/tables/page.js'
import { alignManagedRule } from '../../runtime/archives.js'
import { classicCommands } from '../../runtime/classic-commands.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import { onReplay } from '../../runtime/replays.js'
import { resourceId } from '../../support/random.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'
import { ownedBus } from './classic-buses.js'

const named =
  (kind: string, member: string): ResourceIn =>
  (textOf, caller) =>
    classicArn(caller, kind, textOf(member) ?? '')

const archiveIn = named('archive', 'ArchiveName')
const replayIn = named('replay', 'ReplayName')

/** Finds the caller's own bus by a member that takes an ARN and not a name. */
const busWithArn = (context: Context, caller: AccountRegion, member: string, arn: string) =>
  E.flatMap(checkArn(arn), () =>
    parseResourceArn(arn).kind === 'event-bus'
      ? ownedBus(context, caller, arn)
      : invalidParameter(member, 'It must be the ARN of a classic event bus.'),
  )

interface ListRequest {
  readonly NamePrefix?: string
  readonly EventSourceArn?: string
  readonly State?: string
  readonly NextToken?: string
  readonly Limit?: number
}

/** Pages resources that are in order of name, after applying the request's other filters. */
const listed = <Resource extends { readonly name: string }>(
  resources: readonly Resource[],
  { NamePrefix, EventSourceArn, State, NextToken, Limit }: ListRequest,
  filteredBy: (resource: Resource) => { readonly EventSourceArn: string; readonly State: string },
) => {
  const rows = resources.filter((resource) => {
    const row = filteredBy(resource)
    return (EventSourceArn ?? row.EventSourceArn) === row.EventSourceArn && (State ?? row.State) === row.State
  })
  return pageOf(rows, ({ name }) => name, { query: [NamePrefix, EventSourceArn, State], token: NextToken, size: Limit })
}

export const archiveOperations = (context: Context) => {
  const { clock, projections, random, settings } = context
  const { archives, rules } = projections
  const commands = classicCommands(context)

  const sizeOf = ({ id }: Archive) =>
    projections.archiveContents.sizeOf(id, projections.retentionWindowStartMs(id, clock.nowMs()))

  const run = (call: Call, name: string, command: ArchiveCommand) =>
    execute(context, call, {
      decider: archiveDecider,
      stream: streams.archive(call.caller, name),
      load: () => E.right(archives.byName(call.caller, name)),
      command: () => E.right(command),
    })

  /** If the rule cannot be written now, it is finished later and the call fails, since events would miss the archive. */
  const thenAlignRule = (call: Call) => async (result: Result<Archive>) => {
    if (E.isLeft(result)) return result
    const align = () => alignManagedRule(context, call, result.right)
    await align().catch((error: unknown) => {
      context.inBackground(`managing the rule of ${result.right.arn}`, align)
      throw error
    })
    return result
  }

  const create = async (request: CreateArchiveRequest, call: Call): Promise<Result<Archive>> => {
    const owned = busWithArn(context, call.caller, 'EventSourceArn', request.EventSourceArn)
    if (E.isLeft(owned)) return owned
    const { arn } = owned.right
    const { rulesPerBus } = settings.quotas
    return commands.withRulesLocked(arn, async () => {
      const namesake = rules.byName(arn, managedRuleName(request.ArchiveName))
      const commandOn = (busId: string, newId: () => string): ArchiveCommand => ({
        type: 'CreateArchive',
        request: { ...request, EventSourceArn: arn },
        home: call.caller,
        ids: { id: newId(), busId, ruleId: newId(), subscriptionId: newId() },
        ruleNameIsTaken: namesake !== undefined && namesake.managedBy === undefined,
        busIsFull: rulesPerBus !== undefined && rules.onBus(arn).length >= rulesPerBus,
      })
      const bus = await commands.recordedBus(arn, ({ id }) =>
        archiveDecider.decide(
          commandOn(id, () => ''),
          archives.byName(call.caller, request.ArchiveName),
        ),
      )
      return E.isLeft(bus)
        ? bus
        : run(
            call,
            request.ArchiveName,
            commandOn(bus.right.id, () => resourceId(random)),
          )
    })
  }

  return {
    CreateArchive: classicOperation(
      CreateArchiveRequest,
      (request, call) => create(request, call).then(thenAlignRule(call)).then(E.map(archiveReceipt)),
      archiveIn,
    ),

    UpdateArchive: classicOperation(
      UpdateArchiveRequest,
      (request, call) =>
        run(call, request.ArchiveName, { type: 'UpdateArchive', request })
          .then(thenAlignRule(call))
          .then(E.map(archiveReceipt)),
      archiveIn,
    ),

    DeleteArchive: classicOperation(
      ArchiveRequest,
      ({ ArchiveName: name }, call) =>
        run(call, name, { type: 'DeleteArchive', name }).then(thenAlignRule(call)).then(E.as({})),
      archiveIn,
    ),

    DescribeArchive: classicOperation(ArchiveRequest, ({ ArchiveName }, { caller }) => {
      const archive = archives.byName(caller, ArchiveName)
      return archive ? E.right(describeArchive(archive, sizeOf(archive))) : archiveNotFound(ArchiveName)
    }),

    ListArchives: classicOperation(ListArchivesRequest, (request, { caller }) => {
      const { EventSourceArn, NamePrefix = '' } = request
      const bus = EventSourceArn && busWithArn(context, caller, 'EventSourceArn', EventSourceArn)
      if (bus && E.isLeft(bus)) return bus
      return pipe(
        listed(archives.named(caller, NamePrefix), request, summarizeArchive),
        E.map(({ rows, nextToken }) => ({
          Archives: rows.map((archive) => summarizeArchive(archive, sizeOf(archive))),
          NextToken: nextToken,
        })),
      )
    }),
  }
}

export const replayOperations = (context: Context) => {
  const { projections, random } = context
  const { archives, replays, rules, sourcePositions } = projections

  const start = async (request: StartReplayRequest, call: Call) => {
    const { caller } = call
    const { ReplayName, EventSourceArn, Destination } = request
    const isOwn = ({ arn, name }: { arn: string; name: string }) => arn === classicArn(caller, 'replay', name)
    return onReplay(context, call, caller, ReplayName, () => {
      const archive = archives.byName(caller, parseResourceArn(EventSourceArn).name)
      return {
        type: 'StartReplay',
        request,
        home: caller,
        id: resourceId(random),
        source:
          archive?.arn === EventSourceArn
            ? { archive, nextSequence: projections.deliveryView.publishedBeforeSequence(archive.busId) }
            : undefined,
        destination: busWithArn(context, caller, 'Destination.Arn', Destination.Arn),
        busArnOfRule: (ruleArn) => rules.byArn(ruleArn)?.busArn,
        active: replays.active().filter(isOwn).length,
      }
    })
  }

  return {
    // The limit on active replays spans streams, so no expected revision can guard it.
    StartReplay: classicOperation(
      StartReplayRequest,
      (request, call) =>
        context
          .withLock(streams.replay(call.caller, ''), () => start(request, call))
          .then(
            E.map(({ arn, state, createdMs }) => ({
              ReplayArn: arn,
              State: state,
              ReplayStartTime: new Date(createdMs),
            })),
          ),
      replayIn,
    ),

    CancelReplay: classicOperation(
      ReplayRequest,
      ({ ReplayName: name }, call) =>
        onReplay(context, call, call.caller, name, () => ({ type: 'CancelReplay', name })).then(
          E.map(({ arn, state }) => ({ ReplayArn: arn, State: state })),
        ),
      replayIn,
    ),

    DescribeReplay: classicOperation(ReplayRequest, ({ ReplayName }, { caller }) => {
      const replay = replays.byName(caller, ReplayName)
      return replay ? E.right(describeReplay(replay, sourcePositions.ofReplay(replay))) : replayNotFound(ReplayName)
    }),

    ListReplays: classicOperation(ListReplaysRequest, (request, { caller }) =>
      pipe(
        listed(replays.named(caller, request.NamePrefix ?? ''), request, summarizeReplay),
        E.map(({ rows, nextToken }) => ({
          Replays: rows.map((replay) => summarizeReplay(replay, sourcePositions.ofReplay(replay))),
          NextToken: nextToken,
        })),
      ),
    ),
  }
}
