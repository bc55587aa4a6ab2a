// The classic PutEvents. Its entries may be for several buses, and each bus's share is one append.
import * as E from 'fp-ts/lib/Either.js'
import { busArnIn, unsupportedMember } from '../../../domain/aggregates/classic-bus/requests.js'
import { classicBusArn, DEFAULT_BUS, placeholderClassicBus } from '../../../domain/aggregates/classic-bus/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { authorizeEvents } from '../../../domain/policy/entry-keys.js'
import {
  ClassicPutEventsRequest,
  submitClassicEvents,
  type ClassicEntry,
} from '../../../domain/publishing/classic-submission.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import type { Submission, Submitted } from '../../../domain/publishing/submission.js'
import { classicCommands } from '../../runtime/classic-commands.js'
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'
import type { RefusalLog } from '../refusal-log.js'
import { busIn } from './classic-buses.js'
import { logFailedEntries } from './publishing.js'

/** The entries of a request that are for one bus, by their places in the request. */
interface Share {
  readonly arn: string
  readonly places: readonly number[]
}

const firstBusIn: ResourceIn = (_, caller, input) => {
  const name = (input as { Entries?: ({ EventBusName?: unknown } | null)[] } | null)?.Entries?.[0]?.EventBusName
  return busIn('EventBusName')(() => (typeof name === 'string' ? name : undefined), caller, input)
}

export const classicPublishingOperations = (context: Context, publisher: Publisher, logRefusal: RefusalLog) => {
  const { classicBuses } = context.projections
  const { recordedBus } = classicCommands(context)

  /** Sorts the entries by bus. One that the caller may not publish refuses the whole request. */
  const sharesOf = (entries: readonly ClassicEntry[], { caller }: Call): Result<Share[]> => {
    const placesByName = new Map<string | undefined, number[]>()
    entries.forEach(
      ({ EventBusName: name }, place) => placesByName.get(name)?.push(place) ?? placesByName.set(name, [place]),
    )
    const shares: Share[] = []
    for (const [name, places] of placesByName) {
      const arn = busArnIn(caller, name)
      if (E.isLeft(arn)) return arn
      // Another account is refused in the same words whether or not the bus exists.
      const bus = classicBuses.byArn(arn.right) ?? placeholderClassicBus(arn.right)
      const allowed = authorizeEvents(
        bus,
        caller,
        places.map((place) => entries[place]!),
      )
      if (E.isLeft(allowed)) return allowed
      shares.push({ arn: arn.right, places })
    }
    return E.right(shares)
  }

  const put = async (arn: string, given: readonly Submitted[], call: Call): Promise<Result<readonly EntryResult[]>> => {
    const { account, region } = call.caller
    let submitted = given
    let bus = classicBuses.byArn(arn)
    if (!bus) {
      // AWS accepts an event for a bus that does not exist, and discards it. The default bus keeps it, where no rule
      // sees it, so that `explain` can say what happened.
      const { name } = parseResourceArn(arn)
      const discarded = (each: Submission): Submission => ({
        ...each,
        entry: { ...each.entry, missingBus: name, ruleArns: [] },
      })
      if (name !== DEFAULT_BUS) submitted = given.map(E.map(discarded))
      const recorded = await recordedBus(classicBusArn(call.caller, DEFAULT_BUS))
      if (E.isLeft(recorded)) return recorded
      bus = recorded.right
    }
    const results = await publisher.append(bus.id, { origin: call, account, region, submitted })
    if (E.isRight(results)) await logFailedEntries(logRefusal, call, arn, results.right)
    return results
  }

  return {
    PutEvents: classicOperation(
      ClassicPutEventsRequest,
      async ({ Entries: entries, EndpointId }, call) => {
        if (EndpointId !== undefined) return unsupportedMember('EndpointId', 'global endpoints')
        const { account, region } = call.caller
        const submitted = submitClassicEvents(entries, { account, region, nowMs: context.clock.nowMs() })
        if (E.isLeft(submitted)) return submitted
        const shares = sharesOf(entries, call)
        if (E.isLeft(shares)) return shares

        const submittedAt = (place: number) => submitted.right[place]!
        const results = await Promise.all(
          shares.right.map(({ arn, places }) => put(arn, places.map(submittedAt), call)),
        )
        if (results.every(E.isLeft)) return results[0]!
        // Once any entry is stored the call must succeed, or the SDK would send that entry again.
        const Entries: object[] = []
        shares.right.forEach(({ places }, share) => {
          const result = results[share]!
          places.forEach((place, index) => {
            const each: EntryResult = E.isRight(result)
              ? result.right[index]!
              : { ErrorCode: `${result.left.code}Exception`, ErrorMessage: result.left.message }
            Entries[place] = 'EventId' in each ? { EventId: each.EventId } : each
          })
        })
        return E.right({ FailedEntryCount: Entries.filter((each) => 'ErrorCode' in each).length, Entries })
      },
      firstBusIn,
    ),
  }
}
