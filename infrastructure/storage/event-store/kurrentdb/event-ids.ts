import { hash, randomUUID } from 'node:crypto'
import type { NewRecord } from '../event-store.js'

const APPEND_ID_LENGTH = 'xxxxxxxx-xxxx-8xxx-8xxx-xxxx'.length

/**
 * The part of a UUID that one append's events share. It is salted, because the server takes the same ids for a resend
 * and reports success: two nodes that decided the very same thing must not both be told that they won.
 */
export const newAppendId = (records: readonly NewRecord[]): string =>
  hash('sha256', `${records.at(-1)?.hash}${randomUUID()}`).replace(
    /^(.{8})(.{4})(.{3})(.{3})(.{4}).*/,
    '$1-$2-8$3-8$4-$5',
  )

export const eventIdOf = (appendId: string, index: number): string => appendId + index.toString(16).padStart(8, '0')

export const appendIdOf = (eventId: string): string => eventId.slice(0, APPEND_ID_LENGTH)
