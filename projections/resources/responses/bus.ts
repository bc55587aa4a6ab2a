// Builds the API's responses about a bus. These functions read only their arguments, so they work for any moment in
// history.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../domain/aws/arn.js'
import type { Bus } from '../../../domain/aggregates/bus/state.js'
import { POLICY_NAMES, type PolicyName } from '../../../domain/policy/attached.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'

const outline = (bus: Bus) => ({
  EventBusArn: bus.arn,
  Name: bus.name,
  Description: bus.description,
  State: bus.state,
  StateReason: bus.stateReason,
})

const configured = (bus: Bus, windowStartMs: number) => ({
  ...outline(bus),
  EncryptionConfiguration: bus.kmsKey === undefined ? undefined : { KmsKeyIdentifier: bus.kmsKey },
  StorageConfiguration: { RetentionPeriodInDays: bus.retentionDays, RetentionWindowStartTime: new Date(windowStartMs) },
})

export const createdBus = (bus: Bus) => ({ ...configured(bus, bus.createdMs), CreationTime: new Date(bus.createdMs) })

export const updatedBus = (bus: Bus, windowStartMs: number) => ({
  ...configured(bus, windowStartMs),
  LastModifiedTime: new Date(bus.modifiedMs),
})

export const describeBus = (bus: Bus, windowStartMs: number) => ({
  ...updatedBus(bus, windowStartMs),
  Description: bus.description ?? '',
  CreationTime: new Date(bus.createdMs),
})

export const busSummary = (bus: Bus) => ({
  ...outline(bus),
  CreationTime: new Date(bus.createdMs),
  LastModifiedTime: new Date(bus.modifiedMs),
  EventBusAccountId: parseArn(bus.arn).account,
})

/** An account that a bus is shared with is told only what it is and whose. */
export const sharedBusSummary = ({ arn, name }: Bus) => ({
  EventBusArn: arn,
  Name: name,
  EventBusAccountId: parseArn(arn).account,
})

export const attachedPolicy = ({ arn, policies }: Bus, name: PolicyName): Result<object> => {
  const policy = policies?.[name]
  return policy
    ? E.right({ ResourceArn: arn, PolicyName: name, PolicyDocument: policy.document, RevisionId: policy.revisionId })
    : refuse('ResourceNotFound', `No '${name}' resource policy is attached to this event bus`)
}

/** A bus has at most two policies, so a token can mean only that the first has been listed. */
export const policySummaries = (
  { id, policies }: Bus,
  { NextToken, MaxResults = Infinity }: { readonly NextToken?: string; readonly MaxResults?: number },
): Result<object> => {
  if (NextToken !== undefined && NextToken !== id)
    return refuse('InvalidInput', 'NextToken is not valid: it was not returned by a call with these parameters')
  const rows = POLICY_NAMES.slice(NextToken ? 1 : 0).flatMap((name) =>
    policies?.[name] ? { PolicyName: name, RevisionId: policies[name].revisionId } : [],
  )
  return E.right({ PolicySummaries: rows.slice(0, MaxResults), NextToken: rows.length > MaxResults ? id : undefined })
}
