import { NO_STREAM, type Position } from '@eventstore/db-client'
import * as t from 'io-ts'
import { OperatorError } from '../../../support/operator-error.js'
import type { Address } from './address.js'
import type { Connection } from './connection.js'
import { note, readEvents } from './streams.js'

/** A change that older releases would misread needs a new version. */
const FORMAT_VERSION = 2
/** Release 0.1.0 wrote this version. It is read as it is, and a writer raises it. */
const OLDEST_VERSION = 1
const Format = t.type({ version: t.number })
/** What servers before 22.10 give as the position of an event that is read from its stream. */
const NO_POSITION = 2n ** 64n - 1n

/** Checks the ledger's format, or creates it. Resolves with the place in `$all` that all of its records come after. */
export const openFormat = async (
  connection: Connection,
  name: string,
  { server, prefix }: Address,
  readOnly: boolean,
): Promise<Position> => {
  let events = await readEvents(connection, name, {})
  if (events.length === 0 && !readOnly) {
    // A conflict means that another node has just created it.
    await note(connection, name, NO_STREAM, 'LedgerFormatChosen', { version: FORMAT_VERSION })
    events = await readEvents(connection, name, {})
  }
  const [first] = events
  if (!first) throw new OperatorError(`There is no ledger with the prefix ${prefix} in KurrentDB at ${server}.`)
  const format = events.at(-1)?.data
  if (!Format.is(format))
    throw new OperatorError(`The stream ${name} at ${server} is another program's. Choose another prefix in the URL.`)
  if (format.version < OLDEST_VERSION || format.version > FORMAT_VERSION)
    throw new OperatorError(
      `The ledger at ${server} has format ${format.version}, and this release reads ${FORMAT_VERSION}. Upgrade ledgerbus.`,
    )
  if (!first.position || first.position.commit === NO_POSITION)
    throw new OperatorError(`The server at ${server} is too old: ledgerbus needs version 22.10 or later.`)
  if (format.version < FORMAT_VERSION && !readOnly)
    await note(connection, name, events.at(-1)!.revision, 'LedgerFormatChosen', { version: FORMAT_VERSION })
  return first.position
}
