import { OperatorError } from '../../../support/operator-error.js'
import { openToRead } from '../../sqlite-reading.js'
import type { Access } from './access.js'
import { connectToRead } from './folder.js'
import { prepareRecords } from './records.js'

/** Takes no lock and keeps no snapshot between reads, so it never holds the writer up. */
export const openReader = (folder: string): Access => {
  const db = connectToRead(folder, openToRead)
  const records = prepareRecords(db)
  return {
    read: (query) => query(records, records.lastPosition()),
    write: () => Promise.reject(new OperatorError(`The ledger in ${folder} is open read-only.`)),
    returnSpace: () => Promise.resolve(),
    close: () => Promise.resolve(void db.close()),
  }
}
