import type * as t from 'io-ts'
import { BusArn } from '../../aws/arn.js'
import { Account, Description, LIST_MEMBERS, Name } from '../../aws/members.js'
import { flag, integer, structure, text } from '../../aws/shape.js'
import { ClientToken } from '../../aws/client-token.js'
import { Tags } from '../../aws/tags.js'

const CONFIGURATION_MEMBERS = {
  Description,
  EncryptionConfiguration: structure({}, { KmsKeyIdentifier: text({ max: 2048, pattern: '[A-Za-z0-9_/:-]*' }) }),
  StorageConfiguration: structure(
    {},
    {
      RetentionPeriodInDays: integer({ min: 1, max: 365 }),
      /** Not in AWS's API. The default is true unless a period is given, since an owner's period is to be obeyed. */
      KeepUndelivered: flag,
    },
  ),
}

export const CreateBusRequest = structure({ Name }, { ...CONFIGURATION_MEMBERS, Tags, ClientToken })
export type CreateBusRequest = t.TypeOf<typeof CreateBusRequest>

export const UpdateBusRequest = structure({ EventBusArn: BusArn }, CONFIGURATION_MEMBERS)
export type UpdateBusRequest = t.TypeOf<typeof UpdateBusRequest>

/** DescribeEventBus and DeleteEventBus. */
export const BusRequest = structure({ EventBusArn: BusArn })

export const ListBusesRequest = structure({}, { ...LIST_MEMBERS, EventBusAccountId: Account })
export type ListBusesRequest = t.TypeOf<typeof ListBusesRequest>
