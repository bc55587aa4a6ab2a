import type * as t from 'io-ts'
import { BusArn } from '../aws/arn.js'
import { Account, LIST_MEMBERS } from '../aws/members.js'
import { oneOf, sensitive, structure, text } from '../aws/shape.js'

const PolicyName = text({ min: 1, max: 128, pattern: '[A-Za-z0-9_]+' })
const WRITE_MEMBERS = { PolicyName, ExpectedRevisionId: text({ min: 1, max: 256 }) }

export const PutPolicyRequest = structure(
  { ResourceArn: BusArn, PolicyDocument: sensitive(text({ min: 1 })) },
  WRITE_MEMBERS,
)
export type PutPolicyRequest = t.TypeOf<typeof PutPolicyRequest>

export const DeletePolicyRequest = structure({ ResourceArn: BusArn }, WRITE_MEMBERS)
export type DeletePolicyRequest = t.TypeOf<typeof DeletePolicyRequest>

export const GetPolicyRequest = structure({ ResourceArn: BusArn }, { PolicyName })

export const ListPoliciesRequest = structure(
  { ResourceArn: BusArn },
  { NextToken: LIST_MEMBERS.NextToken, MaxResults: LIST_MEMBERS.MaxResults },
)

/** AWS's managed permissions, less the prefix `AWSRAMEventBridgeEventBusV2`. */
export const Permission = oneOf('PublishOnly', 'SubscribeOnly', 'EventSourceAccess', 'FullAccess')
export type Permission = t.TypeOf<typeof Permission>

export const ShareBusRequest = structure({ EventBusArn: BusArn, AccountId: Account, Permission })
export const UnshareBusRequest = structure({ EventBusArn: BusArn, AccountId: Account })
