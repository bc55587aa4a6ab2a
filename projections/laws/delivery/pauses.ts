// Laws about stopping and resuming.
import { covers, isRunning, type AppliedRevision, type SubscriptionModel } from '../model/subscription-model.js'
import type { Step } from '../model/reference-model.js'
import { hadApplied } from './ends.js'
import { iso, law, theEvent } from '../law.js'
import type { Received } from '../observations.js'

const runsAt =
  (timeMs: number) =>
  (applied: AppliedRevision): boolean =>
    isRunning(applied.subscription) && covers(applied, timeMs)

/** A batch that a pipe has had enriched goes on to the target even if the pipe is stopped meanwhile. */
const mayFinish =
  ({ targetArn, at }: Received) =>
  ({ subscription, fromMs }: AppliedRevision): boolean =>
    subscription.pipe?.enrichment !== undefined &&
    subscription.targetArn === targetArn &&
    isRunning(subscription) &&
    fromMs <= at

export const silentWhileStopped = law({
  name: 'silent-while-stopped',
  statement: 'No attempt starts while its subscriber is stopped, revoked or deleted.',
  watch: ({ referenceModel, observations }) => ({
    tried: ({ model, sequence, delivery, attempt: { startedMs }, applied }) =>
      (!applied || isRunning(applied.subscription)) && model.hasApplied(delivery.revision, runsAt(startedMs))
        ? undefined
        : `tries ${theEvent(sequence)} at ${iso(startedMs)}, when the subscriber was not running`,

    // A crash may have kept a request out of the ledger.
    finish() {
      // The targets of a rule share its ARN, and so does a rule that is created again.
      const byArn = new Map<string, SubscriptionModel[]>()
      for (const model of referenceModel.subscriptions.values())
        if (!byArn.get(model.subscription.arn)?.push(model)) byArn.set(model.subscription.arn, [model])
      const request = observations.received?.find(
        (each) =>
          !byArn
            .get(each.subscriberArn)
            ?.some((model) => model.hasApplied(0, runsAt(each.at)) || model.hasApplied(0, mayFinish(each))),
      )
      return (
        request && {
          cause: `${request.targetArn} had a request at ${iso(request.at)}, when ${request.subscriberArn} was not running.`,
        }
      )
    },
  }),
})

/** Returns whether the delivery was waiting at the last resume at LATEST, as of that revision. */
const isSkipped = ({ sequence, delivery: { redrive } }: Step, { skip }: AppliedRevision): boolean =>
  skip !== undefined && (redrive ? redrive.revision < skip.revision : sequence < skip.beforeSequence)

export const lastProcessedLosesNothing = law({
  name: 'last-processed-loses-nothing',
  statement:
    'An event is skipped only if a resume at `LATEST` came after it, and one that waited out a stop is not given up untried.',
  watch: () => ({
    ended(ended) {
      const { sequence, delivery, event } = ended
      if (event.end === 'skipped' && !hadApplied(ended, (applied) => isSkipped(ended, applied)))
        return `skips ${theEvent(sequence)}, though no resume at LATEST came after it`
      // A pipe's record ages in its stream, whether or not the pipe runs.
      return event.exhausted && delivery.isBacklog && !delivery.failure && !ended.model.subscription.pipe
        ? `gives up ${theEvent(sequence)}, which was in a backlog and had had no attempt`
        : undefined
    },
  }),
})

export const latestSendsNothingOld = law({
  name: 'latest-sends-nothing-old',
  statement: 'After a resume at `LATEST`, nothing published before it is tried, unless it is redriven afterwards.',
  watch: () => ({
    tried: (tried) =>
      tried.applied && isSkipped(tried, tried.applied)
        ? `tries ${theEvent(tried.sequence)}, which a resume at LATEST had given up`
        : undefined,
  }),
})
