import { hash } from 'node:crypto'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { canonicalJson } from '../support/json/canonical.js'
import { noticeInWords, type Members, type Notice, type Origin } from '../templates/set-up.js'
import type { Fingerprints } from './events.js'
import { tagsOf } from './kinds/definition.js'
import { definitionOf, type Kind } from './kinds/kinds.js'

/** One resource, as the request that would create it. It holds names or pending ARNs in place of some ARNs. */
export interface Declaration {
  readonly kind: Kind
  readonly home: AccountRegion
  /** Where it is in the configuration, or in its source. */
  readonly path: string
  /** It identifies the declaration from one time that it is applied to the next. */
  readonly key: string
  readonly name: string
  readonly members: Members
  /** The rest is set only for a resource of a set-up. */
  readonly origin?: Origin
  /** The ARN by which the set-up's other resources refer to it. */
  readonly pendingArn?: string
  readonly holdsSecrets?: boolean
  /** It is created if it is missing, and never changed. */
  readonly isImplied?: boolean
  /** The source says nothing of the parts whose names start with this, so they stay as they were last applied. */
  readonly unlisted?: string
}

export const keyPrefixOf = ({ account, region }: AccountRegion): string => `${account}:${region}:`

const TAG = 'Tags.'

export const fingerprintsOf = ({ kind, members }: Declaration, salt: string): Fingerprints => {
  const { Tags, ...parts } = definitionOf(kind).partsOf?.(members) ?? members
  return [
    ...Object.entries(parts),
    ...Object.entries(tagsOf(members)).map(([key, value]) => [TAG + key, value] as const),
  ].map(([part, value]) => [part, hash('sha256', salt + canonicalJson(value), 'base64url')])
}

/** What was added, altered or removed since a declaration was last applied. */
export interface Revision {
  readonly parts: readonly string[]
  readonly tagKeys: readonly string[]
}

export const revisionBetween = (applied: Fingerprints, declared: Fingerprints): Revision | undefined => {
  const [before, after] = [new Map(applied), new Map(declared)]
  const changed = [...new Set([...after.keys(), ...before.keys()])].filter(
    (name) => before.get(name) !== after.get(name),
  )
  if (changed.length === 0) return undefined
  return {
    parts: changed.filter((name) => !name.startsWith(TAG)),
    tagKeys: changed.filter((name) => name.startsWith(TAG)).map((name) => name.slice(TAG.length)),
  }
}

/** What a message needs to know of a declaration. One that has left its stack has nothing more. */
export interface Subject extends Pick<Declaration, 'kind' | 'name' | 'path'> {
  readonly origin?: Omit<Origin, 'line'> & { readonly line?: number }
}

/** Why a declaration cannot be applied. `predicate` ends a sentence that begins with the member, or the resource. */
export interface Problem {
  readonly subject: Subject
  readonly member?: string
  readonly predicate: string
  readonly remedy: string
}

export const noticeOf = ({ subject: { kind, name, path, origin }, member, predicate, remedy }: Problem): Notice => {
  const { file = path, line, stack, logicalId } = origin ?? {}
  const message = `${member ?? `The ${definitionOf(kind).label} '${name}'`} ${predicate}`
  return { file, line, stack, logicalId, message, remedy }
}

export const problemInWords = (problem: Problem): string => {
  const { subject, member, predicate, remedy } = problem
  if (subject.origin) return noticeInWords(noticeOf(problem))
  return `${subject.path}${member ? `.${member}` : ` ('${subject.name}')`} ${predicate} ${remedy}`
}
