import * as t from 'io-ts'
import { domainEvent } from '../../event-sourcing/recorded.js'

const replay = { id: t.string, arn: t.string }

/** How far a replay has got is not here. Each event that it publishes says so, which no crash can leave half done. */
export const ReplayChange = t.union([
  domainEvent(
    'ReplayRequested',
    {
      ...replay,
      archiveId: t.string,
      archiveArn: t.string,
      busId: t.string,
      busArn: t.string,
      /** The window of the envelopes' `time`, which includes its start and excludes its end. */
      startMs: t.number,
      endMs: t.number,
      /** It covers the events that the archive's bus had received by now: those with a lower sequence number. */
      beforeSequence: t.number,
    },
    { description: t.string, ruleArns: t.readonlyArray(t.string) },
  ),
  /** The archive has taken all that the replay covers, so publishing begins. */
  domainEvent('ReplayStarted', replay),
  domainEvent('ReplayCompleted', replay),
  domainEvent('ReplayCancellationRequested', replay),
  domainEvent('ReplayCancelled', replay),
  domainEvent('ReplayFailed', { ...replay, reason: t.string }),
])
export type ReplayChange = t.TypeOf<typeof ReplayChange>
