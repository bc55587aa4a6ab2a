import * as E from 'fp-ts/lib/Either.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { authorizeEvents, authorizeRawEvents } from '../../../domain/policy/entry-keys.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import { PutEventsRequest, PutRawEventsRequest } from '../../../domain/publishing/requests.js'
import { submitEvents, submitRawEvents, type Submitted } from '../../../domain/publishing/submission.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import { operation, type Call } from '../operation.js'
import type { RefusalLog } from '../refusal-log.js'

/** Records the entries that an accepted publish failed, under the first one's reason. Resolves with their number. */
export const logFailedEntries = async (
  logRefusal: RefusalLog,
  call: Call,
  busArn: string,
  results: readonly EntryResult[],
): Promise<number> => {
  const failed = results.filter((result) => 'ErrorCode' in result)
  const [first] = failed
  const refused = first && { code: first.ErrorCode, message: first.ErrorMessage }
  if (refused) await logRefusal(call, { ...refused, resource: busArn, entries: failed.length }, results.length)
  return failed.length
}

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
    const FailedEntryCount = await logFailedEntries(logRefusal, call, busArn, results.right)
    return E.right({ FailedEntryCount, Entries: results.right })
  }

  return {
    PutEvents: operation(PutEventsRequest, (request, call) => {
      const submitContext = { nowMs: clock.nowMs(), uuid: () => random.uuid(), ...call.caller }
      return put(request.EventBusArn, submitEvents(request, submitContext), call, (bus) =>
        authorizeEvents(bus, call.caller, request.Entries),
      )
    }),
    PutRawEvents: operation(PutRawEventsRequest, (request, call) =>
      put(request.EventBusArn, submitRawEvents(request, call.caller), call, (bus) =>
        authorizeRawEvents(bus, call.caller, request),
      ),
    ),
  }
}
