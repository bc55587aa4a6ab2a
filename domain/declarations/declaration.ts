import { hash } from 'node:crypto'
import { canonicalJson } from '../support/json/canonical.js'
import type { Tags } from '../aws/tags.js'
import type { Fingerprints } from './events.js'

export type Members = Readonly<Record<string, unknown>>

/** The kinds of resource that can be declared. Each can refer only to those before it. */
export const KINDS = ['buses', 'connections', 'apiDestinations', 'subscribers'] as const
export type Kind = (typeof KINDS)[number]

/** What a declaration can refer to by name. */
export type Referent = Exclude<Kind, 'subscribers'>

/** One resource as the configuration gives it: the request that would create it, with names in place of ARNs. */
export interface Declaration {
  readonly kind: Kind
  /** Where it is in the configuration. */
  readonly path: string
  /** It identifies the declaration from one start to the next. */
  readonly key: string
  readonly name: string
  readonly members: Members
}

const TAG = 'Tags.'

export const tagsOf = ({ members }: Declaration): Tags => (members.Tags ?? {}) as Tags

export const fingerprintsOf = (declaration: Declaration, salt: string): Fingerprints =>
  [
    ...Object.entries(declaration.members).filter(([member]) => member !== 'Tags'),
    ...Object.entries(tagsOf(declaration)).map(([key, value]) => [TAG + key, value] as const),
  ].map(([member, value]) => [member, hash('sha256', salt + canonicalJson(value), 'base64url')])

/** What was added, altered or removed since a declaration was last applied. */
export interface Revision {
  readonly members: readonly string[]
  readonly tagKeys: readonly string[]
}

export const revisionBetween = (applied: Fingerprints, declared: Fingerprints): Revision | undefined => {
  const [before, after] = [new Map(applied), new Map(declared)]
  const changed = [...new Set([...after.keys(), ...before.keys()])].filter(
    (name) => before.get(name) !== after.get(name),
  )
  if (changed.length === 0) return undefined
  return {
    members: changed.filter((name) => !name.startsWith(TAG)),
    tagKeys: changed.filter((name) => name.startsWith(TAG)).map((name) => name.slice(TAG.length)),
  }
}
