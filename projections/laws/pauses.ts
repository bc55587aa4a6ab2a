// Stopping and resuming.
import { covers, isRunning, type AppliedRevision } from './model/subscription-model.js'
import type { Step } from './model/model.js'
import { hadTerm } from './ends.js'
import { iso, law, theEvent } from './law.js'

const runsAt =
  (timeMs: number) =>
  (term: AppliedRevision): boolean =>
    isRunning(term.subscriber) && covers(term, timeMs)

export const silentWhileStopped = law({
  name: 'silent-while-stopped',
  statement: 'No attempt starts while its subscriber is stopped, revoked or deleted.',
  watch: ({ referenceModel, witness }) => ({
    tried: ({ subscriptionModel, sequence, openDelivery, attempt: { startedMs }, term }) =>
      (!term || isRunning(term.subscriber)) && subscriptionModel.hasTerm(openDelivery.revision, runsAt(startedMs))
        ? undefined
        : `tries ${theEvent(sequence)} at ${iso(startedMs)}, when the subscriber was not running`,

    // A crash may have kept a request out of the ledger.
    finish() {
      const subscriptionModels = new Map(
        [...referenceModel.subscriptionModels.values()].map((subscriptionModel) => [
          subscriptionModel.subscriber.arn,
          subscriptionModel,
        ]),
      )
      const stray = witness.received?.find(
        ({ subscriberArn, at }) => !subscriptionModels.get(subscriberArn)?.hasTerm(0, runsAt(at)),
      )
      return (
        stray && {
          cause: `${stray.targetArn} had a request at ${iso(stray.at)}, when ${stray.subscriberArn} was not running.`,
        }
      )
    },
  }),
})

/** Whether the delivery was waiting at the term's last resume at LATEST. */
const isSkipped = ({ sequence, openDelivery: { redrive } }: Step, { skip }: AppliedRevision): boolean =>
  skip !== undefined && (redrive ? redrive.revision < skip.revision : sequence < skip.beforeSequence)

export const lastProcessedLosesNothing = law({
  name: 'last-processed-loses-nothing',
  statement:
    'An event is skipped only if a resume at `LATEST` came after it, and one that waited out a stop is not given up untried.',
  watch: () => ({
    ended(ended) {
      const { sequence, openDelivery, event } = ended
      if (event.end === 'skipped' && !hadTerm(ended, (term) => isSkipped(ended, term)))
        return `skips ${theEvent(sequence)}, though no resume at LATEST came after it`
      return event.exhausted && openDelivery.isBacklog && !openDelivery.failure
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
      tried.term && isSkipped(tried, tried.term)
        ? `tries ${theEvent(tried.sequence)}, which a resume at LATEST had given up`
        : undefined,
  }),
})
