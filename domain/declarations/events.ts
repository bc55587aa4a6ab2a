import * as t from 'io-ts'
import { domainEvent } from '../event-sourcing/recorded.js'

/** A hash of each member of a declaration, and of each of its tags. It is empty while that one is being changed. */
const Fingerprints = t.readonlyArray(t.readonly(t.tuple([t.string, t.string])))
export type Fingerprints = t.TypeOf<typeof Fingerprints>

/**
 * A template's stack is named after its folder, so unrelated ones may share a name. `source` is a hash of the path that
 * the outermost template was read from, and tells them apart.
 */
const STACK = { account: t.string, region: t.string, name: t.string, source: t.string }

/** The stack that a resource belongs to, and what deleting the resource needs once no source describes it. */
const StackMember = t.readonly(
  t.type({
    stack: t.readonly(t.type(STACK)),
    logicalId: t.string,
    file: t.string,
    kind: t.string,
    name: t.string,
    arn: t.string,
  }),
)
export type StackMember = t.TypeOf<typeof StackMember>

/**
 * The declaration of a resource took effect as it then read. Where it holds secrets, the fingerprints are salted with a
 * secret of their own, so that they cannot be used to test a guess. Without `inStack`, the configuration declared it.
 */
const DeclarationApplied = domainEvent(
  'DeclarationApplied',
  { key: t.string, fingerprints: Fingerprints },
  { saltRef: t.string, inStack: StackMember },
)
export type DeclarationApplied = t.TypeOf<typeof DeclarationApplied>

/** Nothing declares it any more. The resource stays, unless its own stream says that it was deleted. */
const DeclarationWithdrawn = domainEvent('DeclarationWithdrawn', { key: t.string })

/**
 * From now on the stack has these logical ids, each with the ARN that it names. An ARN is given without the id that
 * creation adds, so this is recorded first, and a route by logical id applies to a resource from its first moment.
 */
const StackDeclared = domainEvent(
  'StackDeclared',
  { ...STACK, logicalIds: t.readonlyArray(t.readonly(t.tuple([t.string, t.string]))) },
  { parent: t.string },
)
export type StackDeclared = t.TypeOf<typeof StackDeclared>

export const DeclarationEvent = t.union([DeclarationApplied, DeclarationWithdrawn, StackDeclared])
export type DeclarationEvent = t.TypeOf<typeof DeclarationEvent>
