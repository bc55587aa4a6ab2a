import * as E from 'fp-ts/lib/Either.js'
import { readPolicy, type Policy } from './policy.js'

/** The owner writes `default`. Sharing writes `AWS_RAM`. */
export const POLICY_NAMES = ['default', 'AWS_RAM'] as const
export type PolicyName = (typeof POLICY_NAMES)[number]

interface AttachedPolicy {
  readonly document: string
  readonly revisionId: string
}

export type AttachedPolicies = { readonly [Name in PolicyName]?: AttachedPolicy }

/** A classic bus has only the `default` policy, and no revisions of it. */
export type PolicyDocuments = { readonly [Name in PolicyName]?: { readonly document: string } }

const read = new WeakMap<PolicyDocuments, Policy>()

/** Returns the statements of both policies. They are cached, since every publish from another account needs them. */
export const statementsOf = (policies: PolicyDocuments | undefined): Policy => {
  if (policies === undefined) return []
  const statements =
    read.get(policies) ??
    POLICY_NAMES.flatMap((name) => {
      const policy = policies[name] ? readPolicy(policies[name].document, { takesAnyPrincipal: true }) : E.right([])
      if (E.isLeft(policy)) throw new Error(`A ${name} policy was recorded that cannot be read: ${policy.left}`)
      return policy.right
    })
  read.set(policies, statements)
  return statements
}
