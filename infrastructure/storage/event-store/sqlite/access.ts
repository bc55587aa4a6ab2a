import { OperatorError } from '../../../support/operator-error.js'
import { openToRead } from '../../sqlite.js'
import { prepareRecords, type Records } from './records.js'
import { connectToRead } from './folder.js'

/** An open ledger file, for its one writer or for one of its readers. */
export interface Access {
  /** Runs a query, which must not look beyond the position that it is given. */
  read<A>(query: (records: Records, throughPosition: bigint) => A): A
  /** Runs a change inside a transaction, and resolves once that is durable. */
  write<A>(change: (records: Records) => A): Promise<A>
  /** Hands the space of what was dropped back to the file system. Resolves with whether the log is now empty. */
  returnSpace(): Promise<boolean>
  /** Writes the file anew if it is small or `atAnySize` is set, and resolves with whether it did. */
  vacuum(atAnySize?: boolean): Promise<boolean>
  close(): Promise<void>
}

/** Opens the file for a reader. It takes no lock and keeps no snapshot between reads, so it never delays the writer. */
export const openReader = (folder: string, open = openToRead): Access => {
  const db = connectToRead(folder, open)
  const records = prepareRecords(db)
  return {
    read: (query) => query(records, records.lastPosition()),
    write: () => Promise.reject(new OperatorError(`The ledger in ${folder} is open read-only.`)),
    returnSpace: () => Promise.resolve(false),
    vacuum: () => Promise.resolve(false),
    close: () => Promise.resolve(void db.close()),
  }
}
