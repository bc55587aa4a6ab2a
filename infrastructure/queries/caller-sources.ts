import { readOnlyRefusal, seesEveryAccount } from '../../domain/policy/access-keys.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { evidenceWithin } from '../../projections/queries/account-scope/scope-to-account.js'
import { OutOfBounds } from '../../projections/queries/account-scope/visibility.js'
import { evidenceOf, type Sources, type Watch } from './sources.js'

const beyond = (what: string) => (): never => {
  throw new OutOfBounds(what)
}

/** What a caller's access key leaves of the sources. The stored form of the ledger is all or nothing. */
export const sourcesWithin = (whole: Sources, caller: Caller): Sources => {
  const { account, readOnly } = caller
  const record: Sources['record'] =
    whole.record && readOnly ? (operation) => Promise.resolve(readOnlyRefusal(caller, operation)) : whole.record
  if (seesEveryAccount(caller)) return { ...whole, account, record }

  const evidence = async (watch: Watch) => evidenceWithin(await evidenceOf(whole, watch), caller)
  return {
    account,
    record,
    evidence,
    reach: whole.reach,
    evaluate: whole.evaluate,
    nowMs: () => whole.nowMs(),
    projections: async (watch) => (await evidence(watch)).projections,
    waitFor: async (stream, revision, watch) => (await evidence(watch)).waitFor(stream, revision),
    savedTables: beyond('the projections'),
    get ledger() {
      return beyond('the raw records')()
    },
  }
}
