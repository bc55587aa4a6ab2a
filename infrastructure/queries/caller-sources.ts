import { readOnlyRefusal, seesEveryAccount } from '../../domain/policy/access-keys.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { scopeToAccount } from '../../projections/queries/account-scope/scope-to-account.js'
import { OutOfScope } from '../../projections/queries/account-scope/visibility.js'
import { queryContextOf, type QueryPorts, type Watch } from './sources.js'

const outOfScope = (what: string) => (): never => {
  throw new OutOfScope(what)
}

/** Restricts the query ports to what a caller's access key allows. It sees all raw records or none. */
export const sourcesWithin = (whole: QueryPorts, caller: Caller): QueryPorts => {
  const { account, readOnly } = caller
  const record: QueryPorts['record'] =
    whole.record && readOnly ? (operation) => Promise.resolve(readOnlyRefusal(caller, operation)) : whole.record
  if (seesEveryAccount(caller)) return { ...whole, account, record }

  const queryContext = async (watch: Watch) => scopeToAccount(await queryContextOf(whole, watch), caller)
  return {
    account,
    record,
    // An operation checks the caller's permissions itself.
    call: whole.call,
    queryContext,
    deliverySettings: whole.deliverySettings,
    evaluate: whole.evaluate,
    nowMs: () => whole.nowMs(),
    projections: async (watch) => (await queryContext(watch)).projections,
    waitFor: async (stream, revision, watch) => (await queryContext(watch)).waitFor(stream, revision),
    savedTables: outOfScope('the projections'),
    get ledger() {
      return outOfScope('the raw records')()
    },
  }
}
