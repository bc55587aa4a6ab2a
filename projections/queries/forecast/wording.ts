// The commands and the console describe a subscriber's waiting events in these same sentences.
import { plural } from '../context/wording.js'
import type { Waiting } from './forecast.js'

/** A replay matches its history only while it runs, so those events cannot be counted before. */
export const backlogInWords = ({ count, hasHistory }: Pick<Waiting, 'count' | 'hasHistory'>): string =>
  `${count.toLocaleString('en-US')} waiting event${count === 1 ? '' : 's'}${hasHistory ? ' and the history that it has yet to replay' : ''}`

export const historyExpiryInWords = (expiresAt: string): string =>
  `The history that it has yet to replay starts to age out at ${expiresAt}. It passes over what is gone when it resumes, and no redrive can send that.`

export const expiryInWords = ({
  count,
  retentionDays,
  firstExpiresAt,
  historyExpiresAt,
  keptUndeliveredDays,
}: Waiting): string[] => [
  `An event waits for up to ${plural(retentionDays, 'day')} after it was published or redriven, and then expires.`,
  ...(firstExpiresAt ? [`The oldest of ${backlogInWords({ count })} expires at ${firstExpiresAt}.`] : []),
  keptUndeliveredDays > 0
    ? `Resuming does not send an expired event, but redrive can for ${plural(keptUndeliveredDays, 'day')} more.`
    : "An expired event is lost. For a longer pause, raise the bus's retention first.",
  ...(historyExpiresAt ? [historyExpiryInWords(historyExpiresAt)] : []),
]
