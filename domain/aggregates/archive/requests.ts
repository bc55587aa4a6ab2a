import type * as t from 'io-ts'
import { Description, LIST_MEMBERS, NAME_PATTERN } from '../../aws/classic-api.js'
import { integer, oneOf, structure, text } from '../../aws/shape.js'

const ArchiveName = text({ min: 1, max: 48, pattern: NAME_PATTERN })

const EventSourceArn = text({ min: 1, max: 1600 })

const SETTINGS = {
  Description,
  EventPattern: text({ max: 4096 }),
  RetentionDays: integer({ min: 0, max: 2 ** 31 - 1 }),
  KmsKeyIdentifier: text({ max: 2048, pattern: '[a-zA-Z0-9_\\-/:]*' }),
}

export const CreateArchiveRequest = structure({ ArchiveName, EventSourceArn }, SETTINGS)
export type CreateArchiveRequest = t.TypeOf<typeof CreateArchiveRequest>

export const UpdateArchiveRequest = structure({ ArchiveName }, SETTINGS)
export type UpdateArchiveRequest = t.TypeOf<typeof UpdateArchiveRequest>

/** The request of DescribeArchive and DeleteArchive. */
export const ArchiveRequest = structure({ ArchiveName })

const State = oneOf('ENABLED', 'DISABLED', 'CREATING', 'UPDATING', 'CREATE_FAILED', 'UPDATE_FAILED')

export const ListArchivesRequest = structure({}, { ...LIST_MEMBERS, NamePrefix: ArchiveName, EventSourceArn, State })
