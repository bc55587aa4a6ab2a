import { batchWithinLimit } from './batching.js'
import { onlyAgedRecordsGo } from './cuts.js'
import { endsAtMostOnce, endsHaveCause, everythingEnds } from './ends.js'
import { explainAgreesWithTargets } from './explanations.js'
import { fifoOrderHolds } from './fifo.js'
import { law, type Violation } from './law.js'
import { deadLettersAreSettled } from './letters.js'
import { matchesFollowFilters } from './matches.js'
import { onlyHolderRecords, takeoverFollowsRelease } from './nodes.js'
import { causesComeFirst } from './order.js'
import { lastProcessedLosesNothing, latestSendsNothingOld, silentWhileStopped } from './pauses.js'
import { versionPinsPayload } from './payloads.js'
import { filterQuotaHolds, resubmissionIsFree } from './quota.js'
import { rateWithinLimit } from './rate.js'
import { ageWithinLimit, attemptsWithinLimit, latestSettingsApply, retryAfterIsHonoured } from './retries.js'
import { updateKeepsPosition, updatesApplyInPlace } from './revisions.js'
import { rebuildEqualsLive } from './saved-tables.js'
import { undeliveredIsKept } from './undelivered.js'
import { omittedIsKept, refusalChangesNothing, suppliedIsReplaced } from './updates.js'

const hashesChain = law({
  name: 'hashes-chain',
  statement:
    "Each record follows the one before it in its stream, or the stream's cut, matches its hash and can be read.",
})

const digestStillHolds = law({
  name: 'digest-still-holds',
  statement: 'Each stream still has what an earlier digest saw, unless that has aged out.',
  needs: 'digest',
})

/** In the order of docs/semantics.md. */
export const LAWS = [
  hashesChain,
  causesComeFirst,
  onlyAgedRecordsGo,
  digestStillHolds,
  rebuildEqualsLive,
  omittedIsKept,
  suppliedIsReplaced,
  refusalChangesNothing,
  filterQuotaHolds,
  resubmissionIsFree,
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
  rateWithinLimit,
  batchWithinLimit,
  endsAtMostOnce,
  endsHaveCause,
  everythingEnds,
  undeliveredIsKept,
  deadLettersAreSettled,
  explainAgreesWithTargets,
  onlyHolderRecords,
  takeoverFollowsRelease,
] as const

export type LawName = (typeof LAWS)[number]['name']

export interface LawViolation extends Violation {
  readonly law: LawName
}

export const faultOf = (law: LawName, breach: Violation | undefined): LawViolation | undefined =>
  breach && { law, ...breach }
