import * as E from 'fp-ts/lib/Either.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { authorizeEvents, authorizeRawEvents } from '../../../domain/policy/entry-keys.js'
import { PutEventsRequest, PutRawEventsRequest } from '../../../domain/publishing/requests.js'
import { submitEvents, submitRawEvents, type Submitted } from '../../../domain/publishing/submission.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import { operation, type Call } from '../operation.js'
import type { RefusalLog } from '../refusal-log.js'

export const publishingOperations = (context: Context, publisher: Publisher, logRefusal: RefusalLog) => {
  const { clock, random } = context

  const put = async (
    busArn: string,
    submitted: Result<Submitted[]>,
    call: Call,
    authorize: (bus: Bus) => Result<Bus>,
  ): Promise<Result<object>> => {
    const { account, region } = call.caller
    if (E.isLeft(submitted)) return submitted
    const results = await publisher.put(busArn, {
      origin: call,
      account,
      region,
      submitted: submitted.right,
      authorize,
    })
    if (E.isLeft(results)) return results

    const failed = results.right.filter((result) => 'ErrorCode' in result)
    const [first] = failed
    if (first)
      await logRefusal(
        call,
        {
          code: first.ErrorCode,
          message: first.ErrorMessage,
          resource: busArn,
          entries: failed.length,
        },
        results.right.length,
      )
    return E.right({ FailedEntryCount: failed.length, Entries: results.right })
  }

  return {
    PutEvents: operation(PutEventsRequest, (request, call) => {
      const submitContext = { nowMs: clock.nowMs(), uuid: () => random.uuid(), ...call.caller }
      return put(request.EventBusArn, submitEvents(request, submitContext), call, (bus) =>
        authorizeEvents(bus, call.caller, request),
      )
    }),
    PutRawEvents: operation(PutRawEventsRequest, (request, call) =>
      put(request.EventBusArn, submitRawEvents(request, call.caller), call, (bus) =>
        authorizeRawEvents(bus, call.caller, request),
      ),
    ),
  }
}
