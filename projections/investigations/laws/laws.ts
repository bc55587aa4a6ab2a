import { onlyAgedRecordsGo } from './cuts.js'
import { endsAtMostOnce } from './deliveries.js'
import { law, type Breach } from './law.js'
import { matchesFollowFilters } from './matches.js'
import { causesComeFirst } from './order.js'
import { filterQuotaHolds } from './quota.js'
import { updatesApplyInPlace } from './revisions.js'
import { rebuildEqualsLive } from './saved-tables.js'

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

/** Of several that one record breaks, the first is reported. */
export const LAWS = [
  hashesChain,
  causesComeFirst,
  onlyAgedRecordsGo,
  digestStillHolds,
  rebuildEqualsLive,
  filterQuotaHolds,
  updatesApplyInPlace,
  matchesFollowFilters,
  endsAtMostOnce,
] as const

export type LawName = (typeof LAWS)[number]['name']

export interface Fault extends Breach {
  readonly law: LawName
}

export const faultOf = (law: LawName, breach: Breach | undefined): Fault | undefined => breach && { law, ...breach }
