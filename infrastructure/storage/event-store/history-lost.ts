import { OperatorError } from '../../support/operator-error.js'

/**
 * A shared store no longer has a record that this process has seen. Whatever the process decided next could refer to
 * what is gone, so the store refuses every later call, and its followers end.
 */
export class HistoryLost extends OperatorError {
  constructor(location: string) {
    super(
      `The ledger at ${location} has lost records that it had, as after a restore or a failover to a standby that lagged. Restart ledgerbus to carry on from what is there.`,
    )
  }
}
