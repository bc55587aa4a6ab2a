// What the pages call each kind of resource. A page names only the kinds that it shows, so someone who has only rules
// never reads of subscribers.
import type { Name } from '../../../projections/queries/overview/names.js'
import type { SubscriptionIdentity } from '../../../projections/queries/readers/subscriptions.js'
import {
  hasCapability,
  KINDS,
  kindsWith,
  RESOURCE_KINDS,
  type ResourceKind,
} from '../../../projections/resources/kinds.js'

export type OwnerKind = SubscriptionIdentity['kind']

/** The kinds that can be given wherever a query takes a subscriber. */
export const SUBSCRIBER_KINDS = kindsWith('subscription', 'targets')

interface OwnerWords {
  readonly noun: string
  /** What it is once somebody has switched it off. */
  readonly off: string
  /** What it calls a bus event. */
  readonly item: string
  /** Says that it no longer takes an event. */
  readonly rejects: string
}

export const OWNERS: Readonly<Record<OwnerKind, OwnerWords>> = {
  subscriber: { noun: 'subscriber', off: 'paused', item: 'event', rejects: 'filters now reject' },
  rule: { noun: 'rule', off: 'disabled', item: 'event', rejects: 'pattern now rejects' },
  pipe: { noun: 'pipe', off: 'stopped', item: 'record', rejects: 'filters now reject' },
}

const OWNER_KINDS = Object.keys(OWNERS) as OwnerKind[]

export const ownerKindOf = (kind: ResourceKind): OwnerKind =>
  OWNER_KINDS.find((owner) => owner === kind) ??
  (kind === 'rule-target' || kind === 'classic-bus' ? 'rule' : 'subscriber')

export const isBus = (kind: ResourceKind): boolean => kind === 'bus' || kind === 'classic-bus'

/** Whether this ledger records its deliveries, or those of its targets. */
export const deliversHere = (resource: Pick<Name, 'kind' | 'imported'>): boolean =>
  hasCapability(resource, 'deliveries') || (hasCapability(resource, 'targets') && !resource.imported)

export const labelOf = (kind: ResourceKind): string => RESOURCE_KINDS[kind].label

const wordsFor = (kinds: readonly OwnerKind[], word: keyof OwnerWords): string[] =>
  OWNER_KINDS.filter((kind) => kinds.includes(kind) || (kinds.length === 0 && kind === 'subscriber')).map(
    (kind) => OWNERS[kind][word],
  )

/** Words one of several kinds, as in "subscriber or rule". */
export const oneOf = (kinds: readonly OwnerKind[], word: keyof OwnerWords = 'noun'): string =>
  new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(wordsFor(kinds, word))

/** Words all of several kinds, as in "subscribers and rules". */
export const allOf = (kinds: readonly OwnerKind[]): string =>
  new Intl.ListFormat('en-GB').format(wordsFor(kinds, 'noun').map((noun) => `${noun}s`))

/** Returns a function that labels one of `names` by its reference, which may be an ARN or an id and so is unreadable. */
export const labelAmong = (names: readonly Name[]) => {
  const accounts = new Set(names.map(({ arn }) => arn.split(':')[4]))
  const homeOf = (arn: string) => arn.split(':').slice(3, accounts.size > 1 ? 5 : 4)
  const firstKind = KINDS.find((kind) => names.some((each) => each.kind === kind))
  const homes = new Map<string, Set<string>>()
  for (const { kind, name, arn } of names)
    homes.set(`${kind} ${name}`, (homes.get(`${kind} ${name}`) ?? new Set<string>()).add(homeOf(arn).join()))
  const labels = new Map(
    names.map(({ kind, name, arn, reference, imported, deletedAt }) => {
      const marks = [
        kind !== firstKind && labelOf(kind),
        homes.get(`${kind} ${name}`)!.size > 1 && homeOf(arn).join(', '),
        imported && 'imported',
        deletedAt && `${kind === 'rule-target' ? 'removed' : 'deleted'} ${deletedAt}`,
      ].filter(Boolean)
      return [reference, marks.length > 0 ? `${name} (${marks.join(', ')})` : name]
    }),
  )
  return (reference: string) => labels.get(reference) ?? reference
}
