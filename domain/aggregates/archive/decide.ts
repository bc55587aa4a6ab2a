// Every command that an archive takes. managed-rule.ts says how its rule follows, and contents.ts how it stores events.
import * as E from 'fp-ts/lib/Either.js'
import { classicArn } from '../../aws/arn.js'
import { limitExceeded } from '../../aws/classic-api.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { checkPattern } from '../../pattern/pattern.js'
import { managedRuleName } from '../rule/archive-feed.js'
import type { ArchiveChange } from './events.js'
import type { CreateArchiveRequest, UpdateArchiveRequest } from './requests.js'
import { evolve, type Archive } from './state.js'

interface CreateArchive {
  readonly type: 'CreateArchive'
  readonly request: CreateArchiveRequest
  readonly home: AccountRegion
  readonly ids: Pick<Archive, 'id' | 'busId' | 'ruleId' | 'subscriptionId'>
  /** Whether a caller's own rule has the name that the managed rule needs. */
  readonly ruleNameIsTaken: boolean
  /** Whether the bus has as many rules as its quota allows. */
  readonly busIsFull: boolean
}

export type ArchiveCommand =
  | CreateArchive
  | { readonly type: 'UpdateArchive'; readonly request: UpdateArchiveRequest }
  | { readonly type: 'DeleteArchive'; readonly name: string }

export const archiveNotFound = (name: string): Result<never> =>
  refuse('ResourceNotFound', `Archive ${name} does not exist.`)

export const decide = (command: ArchiveCommand, archive: Archive | undefined): Decision<ArchiveChange> => {
  switch (command.type) {
    case 'CreateArchive':
      return E.flatMap(checkPatternIn(command.request), () => create(command, archive))
    case 'UpdateArchive':
      return E.flatMap(checkPatternIn(command.request), () => update(command.request, archive))
    case 'DeleteArchive':
      if (!archive) return archiveNotFound(command.name)
      return E.right([{ type: 'ArchiveDeleted', id: archive.id, arn: archive.arn }])
  }
}

export const archiveDecider: ResourceDecider<ArchiveCommand, Archive, ArchiveChange> = {
  initialState: undefined,
  decide,
  evolve,
}

/** An empty pattern is none, as it is for a rule. */
const checkPatternIn = ({ EventPattern }: UpdateArchiveRequest): Result<unknown> =>
  EventPattern ? checkPattern(EventPattern) : E.right(undefined)

const create = (command: CreateArchive, archive: Archive | undefined): Decision<ArchiveChange> => {
  const { request, home, ids } = command
  const name = request.ArchiveName
  if (archive) return refuse('ResourceAlreadyExists', `Archive ${name} already exists.`)
  if (command.ruleNameIsTaken)
    return refuse(
      'ResourceAlreadyExists',
      `Rule ${managedRuleName(name)} already exists, and the archive needs its name.`,
    )
  if (command.busIsFull) return limitExceeded('An archive needs a rule, and the bus has as many as its quota allows.')
  return E.right([
    {
      type: 'ArchiveCreated',
      arn: classicArn(home, 'archive', name),
      ...ids,
      busArn: request.EventSourceArn,
      description: request.Description,
      pattern: request.EventPattern || undefined,
      retentionDays: request.RetentionDays,
      kmsKey: request.KmsKeyIdentifier || undefined,
    },
  ])
}

const update = (request: UpdateArchiveRequest, archive: Archive | undefined): Decision<ArchiveChange> => {
  const { ArchiveName, ...given } = request
  const supplied = Object.keys(given)
  if (supplied.length === 0)
    return refuse('Validation', 'At least one of EventPattern, RetentionDays or Description must be provided.')
  if (!archive) return archiveNotFound(ArchiveName)

  const { id, arn } = archive
  const { Description: description, RetentionDays: retentionDays, EventPattern, KmsKeyIdentifier } = given
  const changes: ArchiveChange[] = [{ type: 'ArchiveUpdateAccepted', id, arn, supplied }]
  if (description !== undefined && description !== archive.description)
    changes.push({ type: 'ArchiveDescriptionChanged', id, arn, description })
  if (EventPattern !== undefined && EventPattern !== (archive.pattern ?? ''))
    changes.push({ type: 'ArchivePatternChanged', id, arn, pattern: EventPattern || undefined })
  if (retentionDays !== undefined && retentionDays !== archive.retentionDays)
    changes.push({ type: 'ArchiveRetentionChanged', id, arn, retentionDays })
  if (KmsKeyIdentifier !== undefined && KmsKeyIdentifier !== (archive.kmsKey ?? ''))
    changes.push({ type: 'ArchiveKmsKeyChanged', id, arn, kmsKey: KmsKeyIdentifier || undefined })
  return E.right(changes)
}
