/** The table that says how far saved projections have got, and the key of its one entry. */
export const CHECKPOINTS = 'checkpoint'
export const LEDGER = 'ledger'

/** The last record that the saved tables cover. */
export interface Checkpoint {
  readonly position: string
  readonly stream: string
  readonly revision: number
  readonly hash: string
  readonly latestMs: number
}
