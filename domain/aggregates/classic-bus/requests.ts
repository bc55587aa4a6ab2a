import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { parseArn, parseResourceArn, partitionOf } from '../../aws/arn.js'
import { Description, invalidParameter, LIST_MEMBERS } from '../../aws/classic-api.js'
import { flag, oneOf, structure, text } from '../../aws/shape.js'
import { TagList } from '../../aws/tags.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { classicBusArn, DEFAULT_BUS } from './state.js'

const BUS_NAME = '[/\\.\\-_A-Za-z0-9]+'

const Name = text({ min: 1, max: 256, pattern: BUS_NAME })

export const NameOrArn = text({
  min: 1,
  max: 1600,
  pattern: `(arn:aws[\\w-]*:events:[a-z]+-[a-z]+-[\\w-]+:[0-9]{12}:event-bus\\/)?${BUS_NAME}`,
})

/** Returns the ARN of the bus that a request names. It takes a name or an ARN, and means the default bus if omitted. */
export const busArnIn = (caller: AccountRegion, nameOrArn = DEFAULT_BUS): Result<string> => {
  if (!nameOrArn.startsWith('arn:')) return E.right(classicBusArn(caller, nameOrArn))
  const home = parseArn(nameOrArn)
  if (home.region !== caller.region)
    return refuse(
      'Validation',
      `Cross-region api call is not allowed. The bus is in ${home.region}, not ${caller.region}.`,
    )
  return home.partition === partitionOf(home.region)
    ? E.right(classicBusArn(home, parseResourceArn(nameOrArn).name))
    : invalidParameter(nameOrArn, `The region ${home.region} is not in the partition ${home.partition}.`)
}

/** Refuses the names that belong to AWS's partners. */
export const checkBusName = (name: string): Result<string> => {
  if (name.startsWith('aws.')) return refuse('Validation', "EventBus name starting with 'aws.' is not valid.")
  return name.includes('/') ? refuse('Validation', "Event bus name must not contain '/'.") : E.right(name)
}

export const unsupportedMember = (member: string, feature: string): Result<never> =>
  invalidParameter(member, `ledgerbus has no ${feature}.`)

const SETTINGS = {
  Description,
  KmsKeyIdentifier: text({ max: 2048, pattern: '[a-zA-Z0-9_\\-/:]*' }),
  DeadLetterConfig: structure({}, { Arn: text({ min: 1, max: 1600 }) }),
  LogConfig: structure({}, { IncludeDetail: oneOf('NONE', 'FULL'), Level: oneOf('OFF', 'ERROR', 'INFO', 'TRACE') }),
}

export const CreateClassicBusRequest = structure({ Name }, { ...SETTINGS, EventSourceName: text(), Tags: TagList })
export type CreateClassicBusRequest = t.TypeOf<typeof CreateClassicBusRequest>

export const UpdateClassicBusRequest = structure({}, { Name, ...SETTINGS })

export const DescribeClassicBusRequest = structure({}, { Name: NameOrArn })

export const DeleteClassicBusRequest = structure({ Name })

export const ListClassicBusesRequest = structure({}, { ...LIST_MEMBERS, NamePrefix: Name })

const StatementId = text({ min: 1, max: 64, pattern: '[a-zA-Z0-9-_]+' })

export const PutPermissionRequest = structure(
  {},
  {
    EventBusName: NameOrArn,
    StatementId,
    Action: text({ min: 1, max: 64, pattern: 'events:[a-zA-Z]+' }),
    Principal: text({ min: 1, max: 12, pattern: '(\\d{12}|\\*)' }),
    Condition: structure({ Type: text(), Key: text(), Value: text() }),
    Policy: text(),
  },
)
export type PutPermissionRequest = t.TypeOf<typeof PutPermissionRequest>

export const RemovePermissionRequest = structure(
  {},
  { EventBusName: NameOrArn, StatementId, RemoveAllPermissions: flag },
)
export type RemovePermissionRequest = t.TypeOf<typeof RemovePermissionRequest>
