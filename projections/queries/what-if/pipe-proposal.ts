// Makes the proposal of an UpdatePipe. No enrichment is called, so only the pipe's first stage can be tried.
import * as E from 'fp-ts/lib/Either.js'
import { decide } from '../../../domain/aggregates/pipe/decide.js'
import { UpdatePipeRequest } from '../../../domain/aggregates/pipe/requests.js'
import { evolve, pipeNotFound, type Pipe } from '../../../domain/aggregates/pipe/state.js'
import { subscriptionOf } from '../../../domain/aggregates/pipe/subscriptions.js'
import { decodeRequest } from '../../../domain/aws/violations.js'
import { firstCalledArn, type Subscription } from '../../../domain/delivery/subscription.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Period } from '../context/period.js'
import type { QueryContext } from '../context/query.js'
import { isoIfAny } from '../context/time.js'
import { changesBetween, isOfSetting, type FieldChange } from '../history/changes.js'
import { pipeFields } from '../history/fields.js'
import { subscriptionVersions } from '../readers/subscriptions.js'
import { versionsUntil } from '../readers/versions.js'
import type { Side } from './comparison.js'
import { checkMembers, etagOf, type Proposal, type Update } from './proposal.js'
import { targetOf } from './rendering.js'

/** The fields that past records can try, and those that make no difference to any record. */
const JUDGED =
  /^(Description$|LogConfiguration\.|SourceParameters\.FilterCriteria\.|(Enrichment|Target)($|Parameters\.))/

/** Lists the changes, such as of batching or retries, whose effect depends on what the source and the target will do. */
export const untriedSettingsIn = (changes: readonly FieldChange[]): string[] =>
  changes.map(({ path }) => path).filter((path) => !JUDGED.test(path))

/** Whether the target may get something else, which only the enrichment's answers would show. */
const changesEnriched = ({ pipe: before }: Subscription, { pipe: after }: Subscription): boolean =>
  (before!.enrichment ?? after!.enrichment) !== undefined &&
  !sameJson([before!.enrichment?.arn, before!.target], [after!.enrichment?.arn, after!.target])

const notesOn = (before: Subscription, after: Subscription): string[] => [
  ...((after.pipe!.enrichment ?? before.pipe!.enrichment)
    ? [
        'No enrichment was called. With one, "sent" means sent to the enrichment, and what the target would get is not known.',
      ]
    : []),
  ...(after.filterVersion === before.filterVersion
    ? []
    : ['A record that matches no filter is removed from a queue, or passed by in a stream. None is read again.']),
  ...(after.batching.MaxBatchSize === before.batching.MaxBatchSize
    ? []
    : [`A batch would hold at most ${after.batching.MaxBatchSize} in place of ${before.batching.MaxBatchSize}.`]),
]

export const proposePipe = async (
  context: QueryContext,
  resource: ResourceEntry,
  update: Update,
  period: Period,
): Promise<Result<Proposal>> => {
  const { id, name, arn, deletedMs } = resource
  const known = checkMembers(UpdatePipeRequest, update)
  if (E.isLeft(known)) return known
  if ((update.Name ?? name) !== name)
    return refuse('InvalidInput', `The request is for another pipe. Leave out its Name, or give ${name}.`)

  const etag = etagOf(context.projections, resource.stream)
  const pipe = (await versionsUntil(subscriptionVersions(context, resource))).at(-1)!.state as Pipe
  const decision = E.flatMap(decodeRequest(UpdatePipeRequest, { ...update, Name: name }, 'Validation'), (request) =>
    pipe.deleted ? pipeNotFound(name) : decide({ type: 'Update', request }, pipe),
  )
  const events = E.isRight(decision) ? decision.right : []
  const updated = events.reduce((state, event) => evolve(state, event, context.nowMs), pipe)
  const [before, after] = [subscriptionOf(pipe), subscriptionOf(updated)]
  const changes = changesBetween(pipeFields(pipe), pipeFields(updated), events).filter(isOfSetting)
  const sideOf = (subscription: Subscription): Side => ({
    subscription,
    target: targetOf(context, { ...subscription, targetArn: firstCalledArn(subscription) }),
  })
  const { sourceReads } = context.projections
  return E.right({
    facts: {
      kind: 'pipe',
      operation: 'UpdatePipe',
      subscriber: name,
      subscriberArn: arn,
      etag,
      deletedAt: isoIfAny(deletedMs),
      refusal: E.isLeft(decision) ? decision.left : undefined,
      changes,
      notJudged: [
        ...(changesEnriched(before, after) ? (['enriched'] as const) : []),
        ...(untriedSettingsIn(changes).length > 0 ? (['settings'] as const) : []),
      ],
    },
    bus: resource,
    period,
    pairs: E.isRight(decision) ? [{ before: sideOf(before), after: sideOf(after) }] : [],
    // A record that was read several times counts once, as it was last read.
    isLeftOut: ({ entry, sequence }) => (sourceReads.latestOf(id, entry.sourceRecord!.id) ?? sequence) !== sequence,
    changesMatching: after.filterVersion !== before.filterVersion,
    notes: notesOn(before, after),
  })
}
