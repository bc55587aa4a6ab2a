// Writing and deleting a bus's policies.
import * as E from 'fp-ts/lib/Either.js'
import type { BusChange } from './events.js'
import type { Bus } from './state.js'
import { refuse, type Decision, type Result } from '../../event-sourcing/refusal.js'
import { POLICY_NAMES, type PolicyName } from '../../policy/attached.js'
import { isPublic, readPolicy } from '../../policy/policy.js'
import type { DeletePolicyRequest, PutPolicyRequest } from '../../policy/requests.js'

export type PolicyCommand =
  | {
      readonly type: 'PutPolicy'
      readonly request: PutPolicyRequest
      readonly revisionId: string
      readonly bytesMax: number
    }
  | { readonly type: 'DeletePolicy'; readonly request: DeletePolicyRequest }

const NO_POLICY = 'NO_POLICY'

export const policyNameOf = (given = 'default'): Result<PolicyName> => {
  const name = POLICY_NAMES.find((each) => each === given)
  return name ? E.right(name) : refuse('InvalidInput', `PolicyName must be ${POLICY_NAMES.join(' or ')}`)
}

const checkDocument = (document: string, bytesMax: number): Result<unknown> => {
  const bytes = Buffer.byteLength(document)
  if (bytes > bytesMax)
    return refuse('PolicyLengthExceeded', `PolicyDocument has ${bytes} bytes, which exceeds the maximum of ${bytesMax}`)
  const policy = readPolicy(document)
  if (E.isLeft(policy)) return refuse('InvalidInput', `PolicyDocument is not valid. ${policy.left}.`)
  return isPublic(policy.right)
    ? refuse('PublicPolicy', 'The policy allows every principal. Name the accounts or roles in Principal or Condition.')
    : policy
}

export const decidePolicy = (command: PolicyCommand, { id, policies }: Bus): Decision<BusChange> => {
  const { PolicyName: given, ExpectedRevisionId: expected } = command.request
  const name = policyNameOf(given)
  if (E.isLeft(name)) return name
  if (name.right === 'AWS_RAM')
    return refuse('AccessDenied', 'Only AWS Resource Access Manager can modify the AWS_RAM resource policy')
  if (command.type === 'DeletePolicy' && expected === NO_POLICY)
    return refuse('InvalidInput', `ExpectedRevisionId cannot be ${NO_POLICY} on a delete`)
  const checked = command.type === 'PutPolicy' && checkDocument(command.request.PolicyDocument, command.bytesMax)
  if (checked && E.isLeft(checked)) return checked

  const current = policies?.default?.revisionId ?? NO_POLICY
  if (expected !== undefined && expected !== current)
    return refuse('Conflict', `ExpectedRevisionId does not match the policy's current revision, which is ${current}`)
  if (command.type === 'DeletePolicy') return E.right(policies?.default ? [{ type: 'BusPolicyDeleted', id }] : [])
  const { request, revisionId } = command
  return E.right([{ type: 'BusPolicyPut', id, document: request.PolicyDocument, revisionId }])
}
