// Every command that a classic bus takes. Read events.ts and state.ts first.
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { checkDeadLetterArn, invalidParameter, limitExceeded } from '../../aws/classic-api.js'
import type { Quotas } from '../../aws/quotas.js'
import { CLASSIC_TAG_REFUSALS, decideTags, initialTags, tagsFrom, type TagCommand } from '../../aws/tags.js'
import type { ResourceDecider } from '../../event-sourcing/decider.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { ClassicBusChange, ClassicBusSettings } from './events.js'
import { putPermission, removePermission, type PutPermission, type RemovePermission } from './permissions.js'
import { checkBusName, unsupportedMember, type CreateClassicBusRequest } from './requests.js'
import { classicBusArn, DEFAULT_BUS, evolve, type ClassicBus } from './state.js'

interface NewBus {
  readonly home: AccountRegion
  readonly id: string
  readonly retentionDays: number
}

interface CreateBus extends NewBus {
  readonly type: 'Create'
  readonly request: CreateClassicBusRequest
  readonly quotas: Quotas
  readonly busesOwned: number
}

/** Records an account's default bus, unless that has been done. No caller creates it, so its first write does. */
interface RecordDefaultBus extends NewBus {
  readonly type: 'RecordDefault'
}

export type ClassicBusCommand =
  | CreateBus
  | RecordDefaultBus
  | { readonly type: 'Update'; readonly settings: ClassicBusSettings }
  | { readonly type: 'SetRetention'; readonly retentionDays: number }
  | { readonly type: 'Delete'; readonly hasRules: boolean }
  | PutPermission
  | RemovePermission
  | TagCommand

export const decide = (command: ClassicBusCommand, bus: ClassicBus | undefined): Decision<ClassicBusChange> => {
  if (command.type === 'Create') return create(command, bus)
  if (command.type === 'RecordDefault') return E.right(bus ? [] : [created(command, DEFAULT_BUS)])
  if (bus === undefined) return refuse('ResourceNotFound', 'Event bus does not exist.')
  const { arn, id } = bus
  switch (command.type) {
    case 'Update':
      return E.as(checkSettings(command.settings), [{ type: 'ClassicBusUpdated', arn, settings: command.settings }])
    case 'SetRetention': {
      const { retentionDays } = command
      return E.right(
        retentionDays === bus.retentionDays ? [] : [{ type: 'ClassicBusRetentionChanged', arn, id, retentionDays }],
      )
    }
    case 'Delete':
      if (bus.name === DEFAULT_BUS) return refuse('Validation', 'Cannot delete event bus default.')
      if (command.hasRules) return refuse('Validation', "EventBus can't be deleted since it has rules.")
      return E.right([{ type: 'ClassicBusDeleted', arn, id }])
    case 'PutPermission':
      return putPermission(command, bus)
    case 'RemovePermission':
      return removePermission(command, bus)
    case 'Tag':
    case 'Untag':
      return decideTags<ClassicBusChange>(command, bus.tags, {
        tagged: (tags) => ({ type: 'ClassicBusTagged', arn, tags }),
        untagged: (keys) => ({ type: 'ClassicBusUntagged', arn, keys }),
        refusals: CLASSIC_TAG_REFUSALS,
      })
  }
}

export const classicBusDecider: ResourceDecider<ClassicBusCommand, ClassicBus, ClassicBusChange> = {
  initialState: undefined,
  decide,
  evolve,
}

const checkSettings = ({ DeadLetterConfig, LogConfig }: ClassicBusSettings): Result<unknown> => {
  const missing = LogConfig && (['Level', 'IncludeDetail'] as const).find((member) => !LogConfig[member])
  if (missing) return invalidParameter('LogConfig', `${missing} is required.`)
  return DeadLetterConfig?.Arn === undefined ? E.right(undefined) : checkDeadLetterArn(DeadLetterConfig.Arn)
}

const created = ({ home, id, retentionDays }: NewBus, name: string, settings = {}, tags = {}): ClassicBusChange => ({
  type: 'ClassicBusCreated',
  arn: classicBusArn(home, name),
  id,
  settings,
  tags,
  retentionDays,
})

const create = (command: CreateBus, existing: ClassicBus | undefined): Decision<ClassicBusChange> => {
  const { Name, EventSourceName, Tags, ...settings } = command.request
  if (EventSourceName !== undefined) return unsupportedMember('EventSourceName', 'partner buses')
  return pipe(
    checkBusName(Name),
    E.flatMap(() => checkSettings(settings)),
    E.flatMap(() => initialTags(tagsFrom(Tags), CLASSIC_TAG_REFUSALS)),
    E.flatMap((tags) => {
      if (existing || Name === DEFAULT_BUS) return refuse('ResourceAlreadyExists', `Event bus ${Name} already exists.`)
      if (command.busesOwned >= (command.quotas.classicBuses ?? Infinity)) return limitExceeded()
      return E.right([created(command, Name, settings, tags)])
    }),
  )
}
