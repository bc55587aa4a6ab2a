import * as t from 'io-ts'
import { domainEvent } from '../event-sourcing/recorded.js'

/** A hash of each member of a declaration, and of each of its tags. */
const Fingerprints = t.readonlyArray(t.readonly(t.tuple([t.string, t.string])))
export type Fingerprints = t.TypeOf<typeof Fingerprints>

/**
 * The configuration's declaration of a resource took effect as it then read. Where it holds secrets, the fingerprints
 * are salted with a secret of their own, so that they cannot be used to test a guess.
 */
const DeclarationApplied = domainEvent(
  'DeclarationApplied',
  { key: t.string, fingerprints: Fingerprints },
  { saltRef: t.string },
)
export type DeclarationApplied = t.TypeOf<typeof DeclarationApplied>

/** The configuration no longer declares it. The resource stays. */
const DeclarationWithdrawn = domainEvent('DeclarationWithdrawn', { key: t.string })

export const DeclarationEvent = t.union([DeclarationApplied, DeclarationWithdrawn])
export type DeclarationEvent = t.TypeOf<typeof DeclarationEvent>
