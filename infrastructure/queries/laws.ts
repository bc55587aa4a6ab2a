import type { Finding } from '../../projections/laws/verification.js'
import { LAWS, type LawName } from '../../projections/laws/laws.js'
import type { Observations } from '../../projections/laws/observations.js'
import { createMemoryTables } from '../storage/tables/memory-tables.js'
import { Verifier, type VerifierPorts } from './verifier.js'
import type { QueryPorts } from './sources.js'

/** Without `savedTables`, there is nothing to compare a rebuild with. */
type LawSources = VerifierPorts & Partial<Pick<QueryPorts, 'savedTables'>>

export interface LawCheckResult {
  readonly ok: boolean
  readonly firstBad?: Finding
  /** The requested laws that could not be checked, because the observations that they need were not given. */
  readonly unchecked: readonly LawName[]
}

export const LAW_NAMES: readonly LawName[] = LAWS.map(({ name }) => name)

/**
 * Checks the laws in memory, without yielding, so nobody may be writing to the ledger. The `verify` query checks one
 * that is in use. Whichever laws are named, the check fails if the hashes do not chain or a record cannot be projected.
 */
export const checkLaws = async (
  sources: LawSources,
  observations: Omit<Observations, 'projections'> = {},
  laws = LAW_NAMES,
): Promise<LawCheckResult> => {
  if (typeof laws === 'string') throw new TypeError('Name the laws in a list.')
  const unknown = laws.find((name) => !LAW_NAMES.includes(name))
  if (unknown !== undefined) throw new TypeError(`There is no law '${unknown}'. There are ${LAW_NAMES.join(', ')}.`)
  const projections = laws.includes('rebuild-equals-live') ? sources.savedTables?.().snapshot() : undefined
  try {
    const verifier = new Verifier(sources, {
      laws,
      observations: { ...observations, projections },
      scratch: createMemoryTables(),
      notes: createMemoryTables(),
    })
    const [firstBad] = await verifier.run()
    return { ok: !firstBad, ...(firstBad && { firstBad }), unchecked: verifier.uncheckedLaws }
  } finally {
    projections?.close()
  }
}
