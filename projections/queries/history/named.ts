import * as E from 'fp-ts/lib/Either.js'
import { parseArn, type AccountRegion } from '../../../domain/aws/arn.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import type { Kind } from '../../resources/kinds.js'
import { fullNameOf, resolve } from '../context/resolve-name.js'
import { iso } from '../context/time.js'

export interface Naming {
  readonly resource: string
  readonly kind?: Kind
}

interface Named {
  /** The one that the name most likely means. */
  readonly known: ResourceEntry
  /** Oldest first: all that have had the name in that place, or the only one that has had the ARN. */
  readonly holders: readonly ResourceEntry[]
}

export const titleOf = (known: ResourceEntry): string => `${known.kind} ${fullNameOf(known)}`

export const isAtHome = ({ arn }: ResourceEntry, { account, region }: AccountRegion): boolean =>
  parseArn(arn).account === account && parseArn(arn).region === region

export const findNamed = (projections: Projections, { resource, kind }: Naming, atMs?: number): Result<Named> => {
  const found = resolve(projections, resource, { kinds: kind && [kind], atMs })
  if (E.isLeft(found)) {
    const kinds = new Set(projections.directory.named(resource).map((each) => each.kind))
    if (kinds.size < 2 || (kind && kinds.has(kind))) return found
    const choices = [...kinds].map((each) => `--kind ${each}`).join(', ')
    return refuse(found.left.code, `${found.left.message}\nOr choose a kind: ${choices}.`)
  }
  const known = found.right
  const isNamesake = (other: ResourceEntry) =>
    titleOf(other) === titleOf(known) &&
    other.imported === known.imported &&
    isAtHome(other, parseArn(known.arn)) &&
    parseArn(other.busArn ?? '').account === parseArn(known.busArn ?? '').account
  const holders = resource === known.arn ? [known] : projections.directory.named(known.name).filter(isNamesake)
  return E.right({ known, holders })
}

/** For a question about how a resource is configured, which only its owner is told. */
export const findOwn = (projections: Projections, naming: Naming, atMs: number): Result<Named> =>
  E.flatMap(findNamed(projections, naming, atMs), (named) =>
    named.known.foreign
      ? refuse('AccessDenied', `The ${titleOf(named.known)} belongs to account ${parseArn(named.known.arn).account}.`)
      : E.right(named),
  )

export const unseen = (known: ResourceEntry, atMs: number): Result<never> =>
  refuse('ResourceNotFound', `Nothing that was imported shows the ${titleOf(known)} as it was at ${iso(atMs)}.`)
