// How `subscribe` changes the retention of a bus that exists.
import type { RetentionLoss } from '../../../projections/queries/forecast/retention-loss.js'
import type { Resource } from '../../../projections/queries/overview/resources.js'
import type { Inspector } from '../../queries/inspector.js'
import { OperatorError } from '../../support/operator-error.js'
import { counted, warn } from '../terminal.js'
import type { Storage } from './terms.js'

/** Somebody who shortens the period wants events gone by then. Any other period leaves the keeping as it is. */
export const storageFor = (stored: Storage, given: Partial<Storage>): Storage => {
  const { retentionDays = stored.retentionDays } = given
  const { keepsUndelivered = stored.keepsUndelivered && retentionDays >= stored.retentionDays } = given
  return { retentionDays, keepsUndelivered }
}

const lossesInWords = ({ waiting, undelivered, replays }: RetentionLoss): string[] => [
  ...(waiting > 0 ? [counted(waiting, 'waiting event')] : []),
  ...(undelivered > 0 ? [counted(undelivered, 'undelivered event')] : []),
  ...(replays > 0 ? [`history that ${counted(replays, 'replay')} would read`] : []),
]

/** Says what the change would delete. Throws if a subscriber has yet to get some of that, unless the user insists. */
export const checkLoss = async (
  inspector: Inspector,
  bus: Resource<'bus'>,
  wanted: Storage,
  isForced = false,
): Promise<void> => {
  const endsKeeping = bus.keepsUndelivered && !wanted.keepsUndelivered
  if (wanted.retentionDays >= bus.retentionDays && !endsKeeping) return
  const loss = (await inspector.forecast({ bus: bus.arn, ...wanted })).loss!
  const losses = lossesInWords(loss)
  const effect =
    `This deletes the events of ${bus.name} that were published before ${loss.publishedBefore}` +
    `${endsKeeping ? ', and the bus stops keeping undelivered events for longer' : ''}.` +
    (losses.length > 0 ? ` That includes ${losses.join(' and ')}.` : '')
  if (losses.length === 0 || isForced) return warn(effect)
  const keep = endsKeeping ? ' --keep-undelivered keeps what was not delivered, for redrive.' : ''
  throw new OperatorError(`${effect} Nothing was changed. To go ahead, add --force.${keep}`)
}
