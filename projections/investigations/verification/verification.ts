import { iso, type Counts } from '../laws/law.js'
import type { LawName } from '../laws/laws.js'
import { plural } from '../wording.js'
import type { Audit } from './audit.js'
import { digestOf } from './digest.js'
import { headsIn } from './kept-digest.js'

/** Clocks may disagree by this much without remark. */
const SKEW_MS = 60_000

export interface Finding {
  readonly law: LawName
  readonly cause: string
  readonly stream?: string
  readonly revision?: number
  /** Absent for a record that is missing. */
  readonly position?: string
}

export interface Verification {
  readonly ok: boolean
  /** The answer, in a sentence. */
  readonly verdict: string
  /** To keep elsewhere. A ledger that fails has none. */
  readonly digest: string | null
  readonly againstDigest: boolean
  readonly firstBad?: Finding
  /** Up to the first fault. */
  readonly checked: Omit<Counts, 'agedOutDecisions'> & {
    readonly streams: number
    readonly projectionEntries: number
    readonly throughPosition: string
  }
  /** The streams that retention has cut, and whether that took all that the given digest saw of each. */
  readonly agedOut: readonly { readonly stream: string; readonly records: number; readonly pastDigest: boolean }[]
  /** The laws that need a witness beyond the ledger, and had none. */
  readonly uncheckedLaws: readonly LawName[]
  /** What was not or could not be checked, a sentence each. */
  readonly unchecked: readonly string[]
}

interface Conclusion {
  readonly firstBad?: Finding
  readonly uncheckedLaws: readonly LawName[]
  readonly againstDigest: boolean
  /** Absent if there were no saved projections to compare. */
  readonly projectionEntries?: number
  /** By a clock that the ledger has no say in. */
  readonly nowMs: number
}

const uncheckedOf = (audit: Audit, agedOut: Verification['agedOut'], conclusion: Conclusion): string[] => {
  const { agedOutDecisions } = audit.counts
  const dropped = agedOut.reduce((sum, { records }) => sum + records, 0)
  const pastDigest = audit.keptDigest.agedOut.length
  const lastCutMs = [...audit.cuts.values()].flat().reduce((latest, { timeMs }) => Math.max(latest, timeMs), 0)
  return [
    !conclusion.againstDigest &&
      'Only internal consistency was checked. Without an earlier digest, a ledger that was rewritten, hashes and all, or cut short can pass.',
    dropped > 0 && `Aged out, and so unchecked: ${plural(dropped, 'record')} of ${plural(agedOut.length, 'stream')}.`,
    agedOutDecisions > 0 &&
      `Unchecked, because what they rest on has aged out: ${plural(agedOutDecisions, 'decision')}.`,
    pastDigest > 0 && `All that the digest saw of ${plural(pastDigest, 'stream')} has aged out, and is unchecked.`,
    lastCutMs > conclusion.nowMs + SKEW_MS &&
      `A cut is dated ${iso(lastCutMs)}, which is ahead of this machine's clock. Unless a clock is or was wrong, it hides records that have not aged out.`,
    conclusion.projectionEntries === undefined && 'There were no current saved projections to compare.',
  ].filter((sentence) => sentence !== false)
}

export const verificationOf = (audit: Audit, conclusion: Conclusion): Verification => {
  const { firstBad, uncheckedLaws, againstDigest, projectionEntries = 0 } = conclusion
  const { agedOutDecisions, ...counts } = audit.counts
  const heads = headsIn(audit.projections.streams)
  const throughPosition = String(audit.last?.position ?? 0n)
  const pastDigest = new Set(audit.keptDigest.agedOut)
  const agedOut = [...audit.cuts.keys()].map((stream) => ({
    stream,
    records: audit.projections.streams.cutOf(stream).beforeRevision,
    pastDigest: pastDigest.has(stream),
  }))
  const facts = {
    againstDigest,
    checked: { ...counts, streams: heads.length, projectionEntries, throughPosition },
    agedOut,
    uncheckedLaws,
  }
  if (firstBad) {
    const unchecked = [`Checking stopped after position ${throughPosition}.`]
    return { ok: false, verdict: `Verification failed. ${firstBad.cause}`, digest: null, firstBad, ...facts, unchecked }
  }
  const verdict = againstDigest
    ? `The ledger is consistent, and ${pastDigest.size > 0 ? 'what is left of it agrees with the digest' : 'has only grown or aged since the digest'}.`
    : 'The ledger is consistent with itself.'
  return { ok: true, verdict, digest: digestOf(heads), ...facts, unchecked: uncheckedOf(audit, agedOut, conclusion) }
}
