import { iso, type Counts } from './law.js'
import type { LawName } from './laws.js'
import { plural } from '../queries/context/wording.js'
import type { LawRunner } from './law-runner.js'
import { digestOf } from './digest.js'
import { headsIn } from './ledger/digest-checker.js'

/** Clocks may disagree by this much without remark. */
const SKEW_MS = 60_000

export interface Finding {
  readonly law: LawName
  readonly cause: string
  readonly stream?: string
  readonly revision?: number
  /** Absent for a record that is missing. */
  readonly position?: string
  /** How many later records break the same law for the same subscriber, or in the same stream. */
  readonly repeats?: number
}

export interface Verification {
  readonly ok: boolean
  /** The answer, in a sentence. */
  readonly verdict: string
  /** A digest to store elsewhere and verify against later. A ledger that fails has none. */
  readonly digest: string | null
  readonly againstDigest: boolean
  /** The first of `findings`. */
  readonly firstBad?: Finding
  /** The violations in the order found, without those that may only follow from an earlier one. */
  readonly findings: readonly Finding[]
  /** There were more than `findings` may hold, so checking stopped. */
  readonly hasMoreFindings: boolean
  readonly checked: Omit<Counts, 'agedOutDecisions'> & {
    readonly streams: number
    readonly projectionEntries: number
    readonly throughPosition: string
  }
  /** The streams that retention has truncated, and whether all that the given digest saw of each has gone. */
  readonly agedOut: readonly { readonly stream: string; readonly records: number; readonly pastDigest: boolean }[]
  /** The laws that need an observation from outside the ledger, and had none. */
  readonly uncheckedLaws: readonly LawName[]
  /** What was proved, a sentence each. Only a scoped bundle has these, since the laws are not applied to one. */
  readonly proved?: readonly string[]
  /** What was not or could not be checked, a sentence each. */
  readonly unchecked: readonly string[]
}

interface Conclusion {
  readonly findings: readonly Finding[]
  /** Checking stopped before the end of the ledger. */
  readonly isCutShort: boolean
  readonly uncheckedLaws: readonly LawName[]
  readonly againstDigest: boolean
  /** Absent if there were no saved projections to compare. */
  readonly projectionEntries?: number
  /** The time by this machine's clock, which the ledger cannot influence. */
  readonly nowMs: number
}

const uncheckedOf = (runner: LawRunner, agedOut: Verification['agedOut'], conclusion: Conclusion): string[] => {
  const { agedOutDecisions } = runner.counts
  const dropped = agedOut.reduce((sum, { records }) => sum + records, 0)
  const pastDigest = runner.digestChecker.agedOut.length
  const truncations = [...runner.truncations.values()].flat()
  const lastTruncationMs = truncations.reduce((latest, { timeMs }) => Math.max(latest, timeMs), 0)
  return [
    !conclusion.againstDigest &&
      'Only internal consistency was checked. Without an earlier digest, a ledger that was rewritten, hashes and all, or cut short can pass.',
    dropped > 0 && `Aged out, and so unchecked: ${plural(dropped, 'record')} of ${plural(agedOut.length, 'stream')}.`,
    agedOutDecisions > 0 &&
      `Unchecked, because what they rest on has aged out: ${plural(agedOutDecisions, 'decision')}.`,
    pastDigest > 0 && `All that the digest saw of ${plural(pastDigest, 'stream')} has aged out, and is unchecked.`,
    lastTruncationMs > conclusion.nowMs + SKEW_MS &&
      `A truncation is dated ${iso(lastTruncationMs)}, which is ahead of this machine's clock. Unless a clock is or was wrong, it hides records that have not aged out.`,
    conclusion.projectionEntries === undefined && 'There were no current saved projections to compare.',
  ].filter((sentence) => sentence !== false)
}

const uncheckedAfterViolations = (
  { findings }: LawRunner,
  { isCutShort, projectionEntries }: Conclusion,
  throughPosition: string,
): string[] =>
  [
    isCutShort && `Checking stopped after position ${throughPosition}.`,
    findings.checksNothing
      ? 'Other records rest on a faulty one, so after it only hashes were checked.'
      : findings.unchecked.length > 0 &&
        `Other records rest on a faulty one, so after it only hashes were checked for the bus or subscriber of ${findings.unchecked.join(', ')}.`,
    projectionEntries === undefined && 'Saved projections were not compared.',
  ].filter((sentence) => sentence !== false)

export const verificationOf = (runner: LawRunner, conclusion: Conclusion): Verification => {
  const { findings, uncheckedLaws, againstDigest, projectionEntries = 0 } = conclusion
  const { agedOutDecisions, ...counts } = runner.counts
  const heads = headsIn(runner.projections.streams)
  const throughPosition = String(runner.last?.position ?? 0n)
  const pastDigest = new Set(runner.digestChecker.agedOut)
  const agedOut = [...runner.truncations.keys()].map((stream) => ({
    stream,
    records: runner.projections.streams.truncationOf(stream).beforeRevision,
    pastDigest: pastDigest.has(stream),
  }))
  const [firstBad] = findings
  const hasMoreFindings = runner.findings.isFull
  const facts = {
    findings,
    hasMoreFindings,
    againstDigest,
    checked: { ...counts, streams: heads.length, projectionEntries, throughPosition },
    agedOut,
    uncheckedLaws,
  }
  if (firstBad) {
    const count = `${hasMoreFindings ? 'more than ' : ''}${findings.length}`
    const opening =
      findings.length === 1 ? 'Verification failed.' : `Verification failed, with ${count} faults. The first:`
    const unchecked = uncheckedAfterViolations(runner, conclusion, throughPosition)
    return { ok: false, verdict: `${opening} ${firstBad.cause}`, digest: null, firstBad, ...facts, unchecked }
  }
  const verdict = againstDigest
    ? `The ledger is consistent, and ${pastDigest.size > 0 ? 'what is left of it agrees with the digest' : 'has only grown or aged since the digest'}.`
    : 'The ledger is consistent with itself.'
  return { ok: true, verdict, digest: digestOf(heads), ...facts, unchecked: uncheckedOf(runner, agedOut, conclusion) }
}
