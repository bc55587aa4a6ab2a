import * as E from 'fp-ts/lib/Either.js'
import { mustFindSource, pipeArn, pipeDecider, type PipeCommand } from '../../../domain/aggregates/pipe/decide.js'
import {
  CreatePipeRequest,
  ListPipesRequest,
  ListPipeTagsRequest,
  TagPipeRequest,
  UntagPipeRequest,
  UpdatePipeRequest,
} from '../../../domain/aggregates/pipe/requests.js'
import { isPassing, pipeNotFound, type Pipe } from '../../../domain/aggregates/pipe/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { ByName } from '../../../domain/aws/classic-api.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { DEFAULT_CLASSIC_RETENTION_DAYS } from '../../../domain/aggregates/classic-bus/state.js'
import { describePipe, listedPipe, summarizePipe } from '../../../projections/resources/pipes.js'
import { runOnPipe } from '../../runtime/pipe-commands.js'
import type { Pipes } from '../../pipes/pipes.js'
import type { Context } from '../../runtime/context.js'
import { execute } from '../../runtime/execute.js'
import { resourceId } from '../../support/random.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'
import { runWhenDue } from './follow-ups.js'
import { isIn } from '../../../domain/catalogue.js'

/** Takes a pipe out of its passing state when that is due, if it is in one. */
export const finishPipeTransition = async (context: Context, pipes: Pipes, pipe: Pipe): Promise<void> => {
  const { id, arn, modifiedMs } = pipe
  if (!isPassing(pipe.currentState)) return
  await runWhenDue(context, modifiedMs + context.settings.busTransitionMs, `finishing a change to ${arn}`, async () => {
    const sourceProblem = mustFindSource(pipe) ? await pipes.checkSource(pipe) : undefined
    // A receive that is still waiting would take a message from a pipe that is shown as stopped.
    if (!pipe.isPolling) await pipes.whenNotReceiving(id)
    await runOnPipe(context, { cause: 'PipeTransition' }, pipe, {
      type: 'FinishTransition',
      id,
      modifiedMs,
      sourceProblem,
    })
  })
}

/** A call usually finishes its own change well within this time. */
const UNFINISHED_AFTER_MS = 5000

/** Finishes the changes whose calls did not, because their node died or never learnt that its append was written. */
export const watchPipeTransitions = (context: Context, pipes: Pipes): void => {
  const { clock, projections, settings } = context
  context.onRecorded((recorded) => {
    const pipe = isIn('pipe', recorded) ? projections.pipes.byId(recorded.event.id) : undefined
    if (!pipe || !isPassing(pipe.currentState)) return
    clock.at(pipe.modifiedMs + settings.busTransitionMs + UNFINISHED_AFTER_MS, () => {
      if (projections.pipes.byId(pipe.id) === pipe)
        context.inBackground(`finishing a change to ${pipe.arn}`, () => finishPipeTransition(context, pipes, pipe))
    })
  })
}

const byName: ResourceIn = (textOf, caller) => pipeArn(caller, textOf('Name') ?? '')
const byArn: ResourceIn = (textOf) => textOf('resourceArn') ?? ''

export const pipeOperations = (context: Context, pipes: Pipes) => {
  const { projections, settings, random } = context

  const named = ({ caller }: Call, name: string): Result<Pipe> => {
    const pipe = projections.pipes.byName(caller, name)
    return pipe ? E.right(pipe) : pipeNotFound(name)
  }

  /** A pipe in another account or region is not found. */
  const withArn = (call: Call, arn: string): Result<Pipe> => {
    const { name } = parseResourceArn(arn)
    return arn === pipeArn(call.caller, name) ? named(call, name) : pipeNotFound(name)
  }

  const run = (call: Call, name: string, load: () => Result<Pipe | undefined>, command: () => PipeCommand) =>
    execute(context, call, {
      decider: pipeDecider,
      stream: streams.pipe(call.caller, name),
      load,
      command: () => E.right(command()),
    })

  /** Answers with the passing state, even if that has ended by then. */
  const answer = async (changing: Promise<Result<Pipe>>): Promise<Result<object>> => {
    const pipe = await changing
    if (E.isRight(pipe)) await finishPipeTransition(context, pipes, pipe.right)
    return E.map(summarizePipe)(pipe)
  }

  const change = (call: Call, name: string, command: PipeCommand) =>
    answer(
      run(
        call,
        name,
        () => named(call, name),
        () => command,
      ),
    )

  const changeState = (type: 'Start' | 'Stop' | 'Delete') =>
    classicOperation(ByName, ({ Name }, call) => change(call, Name, { type }), byName)

  const changeTags = async (call: Call, arn: string, command: PipeCommand) =>
    E.map(() => ({}))(
      await run(
        call,
        parseResourceArn(arn).name,
        () => withArn(call, arn),
        () => command,
      ),
    )

  const create = (request: CreatePipeRequest, call: Call) => {
    const { caller: home } = call
    const command = (): PipeCommand => ({
      type: 'Create',
      request,
      id: resourceId(random),
      home,
      retentionDays: settings.classicRetentionDays ?? DEFAULT_CLASSIC_RETENTION_DAYS,
      count: settings.quotas.pipes === undefined ? 0 : projections.pipes.count(home),
      quota: settings.quotas.pipes,
    })
    const record = () => run(call, request.Name, () => E.right(projections.pipes.byName(home, request.Name)), command)
    // The quota spans streams, so it needs a lock.
    const lock = `pipes-of-${home.account}:${home.region}`
    return answer(settings.quotas.pipes === undefined ? record() : context.withLock(lock, record))
  }

  return {
    CreatePipe: classicOperation(CreatePipeRequest, create, byName),
    UpdatePipe: classicOperation(
      UpdatePipeRequest,
      (request, call) => change(call, request.Name, { type: 'Update', request }),
      byName,
    ),
    StartPipe: changeState('Start'),
    StopPipe: changeState('Stop'),
    DeletePipe: changeState('Delete'),
    DescribePipe: classicOperation(ByName, ({ Name }, call) => E.map(describePipe)(named(call, Name))),
    ListPipes: classicOperation(ListPipesRequest, (request, { caller }) => {
      const listed = projections.pipes.list(caller, request)
      return E.isLeft(listed)
        ? listed
        : E.right({ Pipes: listed.right.rows.map(listedPipe), NextToken: listed.right.nextToken })
    }),
    TagResource: classicOperation(
      TagPipeRequest,
      ({ resourceArn, tags }, call) => changeTags(call, resourceArn, { type: 'Tag', tags }),
      byArn,
    ),
    UntagResource: classicOperation(
      UntagPipeRequest,
      ({ resourceArn, tagKeys: keys }, call) => changeTags(call, resourceArn, { type: 'Untag', keys }),
      byArn,
    ),
    ListTagsForResource: classicOperation(ListPipeTagsRequest, ({ resourceArn }, call) =>
      E.map(({ tags }: Pipe) => ({ tags }))(withArn(call, resourceArn)),
    ),
  }
}
