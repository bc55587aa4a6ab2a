// What a list shows of a bus event, so that a reader can tell it from its neighbours and see why it was found.
import { excerptOf } from '../../../domain/support/excerpt.js'
import { ENVELOPE_CONTENT } from '../../../domain/publishing/events.js'
import { CONTENTS_MEMBERS } from '../../../domain/pipes/records.js'
import type { ShownEvent } from './shown-event.js'
import { matchInJson, literalPattern } from './text-match.js'
import { writtenMembersOf } from '../../../domain/support/json/members.js'
import { ERASED } from '../../../domain/event-sourcing/erased.js'

const PREVIEW_LENGTH = 240

/** How much is shown before a match. It is little, because a narrow cell shows only the start of a preview. */
const LEAD_LENGTH = 24

/** The bus writes `detail` last. Its text is kept, so that numbers keep their digits. */
const DETAIL = /"detail"\s*:\s*(.*)\}/s

/** The `detail` of a PutEvents event or the contents of a pipe's record, since the rest varies little, or else all the data. */
export const contentOf = ({ contentType, data, sourceRecord }: ShownEvent): string | undefined => {
  if (!('text' in data)) return undefined
  if (sourceRecord && data.text !== ERASED)
    return writtenMembersOf(data.text).find(({ key }) => CONTENTS_MEMBERS.includes(key))?.value ?? data.text
  return (contentType === ENVELOPE_CONTENT ? DETAIL.exec(data.text)?.[1] : undefined) ?? data.text
}

/** Joins an event's source and type, as in "shop.orders · Order placed". */
export const kindOf = ({ source, detailType }: Pick<ShownEvent, 'source' | 'detailType'>): string =>
  [source, detailType].filter(Boolean).join(' · ')

const onOneLine = (text: string): string => text.replace(/\r?\n\s*/g, ' ')

/** The text around what was searched for, or else the start of the content. Absent if there is no text to show. */
export const previewOf = (event: ShownEvent, contains?: string): string | undefined => {
  const content = contentOf(event)
  if (contains !== undefined) {
    const { data, metadata, group, deduplicationId } = event
    const pattern = literalPattern(contains)
    // The source and type are shown beside the preview, so a match in them needs no more of the envelope.
    const others = pattern.test(kindOf(event))
      ? []
      : ['text' in data ? data.text : '', JSON.stringify({ metadata, group, deduplicationId })]
    for (const text of [content ?? '', ...others]) {
      const match = matchInJson(pattern, text)
      if (match) return onOneLine(excerptOf(match.input, PREVIEW_LENGTH, match.index - LEAD_LENGTH))
    }
  }
  return content && onOneLine(excerptOf(content, PREVIEW_LENGTH))
}
