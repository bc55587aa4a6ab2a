// Turns input values into entries for a classic bus. Each is a whole event, or the detail of one if a source is given.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { CLASSIC_ENTRIES_MAX } from '../../../domain/publishing/classic-submission.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import { entryBytes, isServiceSource } from '../../../domain/publishing/submission.js'
import { classicEntryOf } from '../../../domain/targets/classic-entry.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Client } from '../client.js'
import { problemWithDetail, putEntries, type EntryFormat, type FormatOptions } from './entries.js'

const NO_EVENT =
  'not an event with a source, a detail-type and a detail. For a bare detail, give --source and --detail-type'

export const classicEntryFormatOf = (EventBusName: string, options: FormatOptions): EntryFormat => {
  const { group, source: Source, detailType: DetailType } = options
  if (group !== undefined) throw new OperatorError('A classic bus keeps no order, so it takes no --group.')
  const { name, account: AccountId } = parseResourceArn(EventBusName)
  const entryOf = (text: string) =>
    Source === undefined ? classicEntryOf(Buffer.from(text)) : { Source, DetailType, Detail: text }

  /** PutEvents refuses the sources of AWS's services, so their events are fed to the default bus as a service would. */
  const feed = async (client: Client, entry: object): Promise<EntryResult> => {
    const [fed] = await putEntries(client, 'FeedEventSources', { AccountId, Entries: [entry] })
    return (fed as { DefaultBus?: EntryResult }).DefaultBus ?? fed!
  }

  return {
    entriesMax: CLASSIC_ENTRIES_MAX,

    async put(client, texts) {
      const entries = texts.map((text) => entryOf(text)!)
      const own = entries.filter((entry) => name !== 'default' || !isServiceSource(entry.Source))
      const Entries = own.map((entry) => ({ ...entry, EventBusName }))
      const ofOwn = own.length > 0 ? await putEntries(client, 'classic:PutEvents', { Entries }) : []
      return Promise.all(entries.map(async (entry) => ofOwn[own.indexOf(entry)] ?? feed(client, entry)))
    },

    bytesOf: (text) => entryBytes(entryOf(text) ?? {}),
    problemWith: (text) => (Source === undefined ? (entryOf(text) ? undefined : NO_EVENT) : problemWithDetail(text)),
  }
}
