import { onlyAgedRecordsGo } from './ledger/truncations.js'
import { endsAtMostOnce, endsHaveCause, everythingEnds } from './delivery/ends.js'
import { explainAgreesWithTargets } from './delivery/explanations.js'
import { fifoOrderHolds } from './delivery/fifo.js'
import { hopelessFailuresEnd, removedTargetsDrain } from './delivery/failure-policies.js'
import { missedWasNeverGiven, onlyReplacementsInherit } from './delivery/redrives.js'
import { targetsWithinLimit } from './rule/targets.js'
import { eventsReplayOnce } from './sources/replays.js'
import { instantsFireOnce } from './sources/schedules.js'
import { law, type Violation } from './law.js'
import { deadLettersAreSettled } from './delivery/dead-letters.js'
import { matchesFollowFilters } from './delivery/matches.js'
import { onlyHolderRecords, takeoverFollowsRelease } from './delivery/nodes.js'
import { causesComeFirst } from './ledger/causality.js'
import { lastProcessedLosesNothing, latestSendsNothingOld, silentWhileStopped } from './delivery/pauses.js'
import { versionPinsPayload } from './delivery/payloads.js'
import { filterQuotaHolds, resubmissionIsFree } from './subscriber/filter-quota.js'
import { batchWithinLimit, rateWithinLimit } from './delivery/limits.js'
import { ageWithinLimit, attemptsWithinLimit, latestSettingsApply, retryAfterIsHonoured } from './delivery/retries.js'
import { updateKeepsPosition, updatesApplyInPlace } from './delivery/revisions.js'
import { rebuildEqualsLive } from './ledger/saved-tables.js'
import { undeliveredIsKept } from './delivery/undelivered.js'
import { omittedIsKept, refusalChangesNothing, suppliedIsReplaced } from './subscriber/updates.js'
import { acknowledgementFollowsEnd } from './pipe/acknowledgements.js'
import { returnsKeepOrder, stagesAreRecorded } from './pipe/calls.js'
import { erasuresAreRecorded } from './ledger/erasures.js'

const hashesChain = law({
  name: 'hashes-chain',
  statement:
    "Each record follows the one before it in its stream, or the stream's truncation, matches its hash and can be read.",
})

const digestStillHolds = law({
  name: 'digest-still-holds',
  statement: 'Each stream still has what an earlier digest saw, unless that has aged out.',
  needs: 'digest',
})

/**
 * Every law, in the order of docs/semantics.md. A law is an invariant that every ledger must satisfy. Those in
 * `ledger/` are about the records themselves, and those in `subscriber/` and `rule/` about an aggregate's decisions.
 * Those in `delivery/` know only a `Subscription`, so they hold for any aggregate that has one. Those in `sources/`
 * are about the bus events that the server publishes by itself, and those in `pipe/` about a pipe's source and stages.
 */
export const LAWS = [
  hashesChain,
  causesComeFirst,
  onlyAgedRecordsGo,
  erasuresAreRecorded,
  digestStillHolds,
  rebuildEqualsLive,
  omittedIsKept,
  suppliedIsReplaced,
  refusalChangesNothing,
  filterQuotaHolds,
  resubmissionIsFree,
  targetsWithinLimit,
  updatesApplyInPlace,
  updateKeepsPosition,
  matchesFollowFilters,
  silentWhileStopped,
  lastProcessedLosesNothing,
  latestSendsNothingOld,
  versionPinsPayload,
  latestSettingsApply,
  fifoOrderHolds,
  attemptsWithinLimit,
  ageWithinLimit,
  retryAfterIsHonoured,
  hopelessFailuresEnd,
  rateWithinLimit,
  batchWithinLimit,
  endsAtMostOnce,
  endsHaveCause,
  removedTargetsDrain,
  everythingEnds,
  onlyReplacementsInherit,
  missedWasNeverGiven,
  undeliveredIsKept,
  deadLettersAreSettled,
  explainAgreesWithTargets,
  instantsFireOnce,
  eventsReplayOnce,
  acknowledgementFollowsEnd,
  returnsKeepOrder,
  stagesAreRecorded,
  onlyHolderRecords,
  takeoverFollowsRelease,
] as const

export type LawName = (typeof LAWS)[number]['name']

export interface LawViolation extends Violation {
  readonly law: LawName
}

export const violationOf = (law: LawName, violation: Violation | undefined): LawViolation | undefined =>
  violation && { law, ...violation }
