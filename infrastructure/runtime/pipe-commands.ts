import * as E from 'fp-ts/lib/Either.js'
import { pipeDecider, type PipeCommand } from '../../domain/aggregates/pipe/decide.js'
import type { Pipe } from '../../domain/aggregates/pipe/state.js'
import { parseArn } from '../../domain/aws/arn.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Context } from './context.js'
import { recordOrFail } from './record-or-fail.js'

/** Runs one of the server's own commands on a pipe. It does nothing if the pipe has been deleted. */
export const runOnPipe = (context: Context, origin: EventMetadata, { id, arn, name }: Pipe, command: PipeCommand) =>
  recordOrFail(context, streams.pipe(parseArn(arn), name), origin, () => {
    const decision = pipeDecider.decide(command, context.projections.pipes.byId(id))
    return E.isRight(decision) ? decision.right : []
  })
