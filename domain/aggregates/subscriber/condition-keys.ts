// The condition keys of a request that configures something on a bus.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../aws/shape.js'
import { readDocument } from '../../support/json/document.js'
import type { Result } from '../../event-sourcing/refusal.js'
import type { Blocks } from './requests.js'
import type { Tags } from '../../aws/tags.js'
import { authorize, type ConditionKeys, type PolicyResource, type Principal } from '../../policy/authorize.js'
import { prefixed } from '../../policy/entry-keys.js'

export const tagKeys = (tags: Tags = {}): ConditionKeys => ({
  ...prefixed('aws:RequestTag/', tags),
  'aws:TagKeys': Object.keys(tags),
})

/** Permission is checked before meaning, so the pattern may be anything. What is not a list of values gives no key. */
const metadataKeys = (pattern: string): [string, string[]][] => {
  const members = readDocument(pattern)?.value
  return Object.entries(isMap(members) ? members : {}).flatMap(([key, values]): [string, string[]][] =>
    // A slash would let one key pass for the Matcher of another, and no event's metadata has one.
    Array.isArray(values) && !key.includes('/') && !values.some((value) => value && typeof value === 'object')
      ? [
          [`events:Metadata/${key}`, values.map(String)],
          [`events:Metadata/${key}/Matcher`, ['exact']],
        ]
      : [],
  )
}

export const subscriberKeys = (
  request: Pick<Blocks, 'FilterConfiguration'> & { readonly Tags?: Tags },
): ConditionKeys => {
  const filters = request.FilterConfiguration?.Filters ?? []
  return {
    ...tagKeys(request.Tags),
    ...Object.fromEntries(filters.flatMap(({ Scope, Pattern }) => (Scope === 'METADATA' ? metadataKeys(Pattern) : []))),
    'events:ContentFilterPresent': String(filters.some(({ Scope }) => Scope === 'DATA')),
  }
}

/**
 * Asks the bus's policies about an update. Only filters decide what a subscriber reads, so an update without them needs
 * no permission.
 */
export const authorizeUpdate = (bus: PolicyResource, principal: Principal, request: Blocks): Result<PolicyResource> =>
  request.FilterConfiguration ? authorize(bus, principal, 'UpdateSubscriber', subscriberKeys(request)) : E.right(bus)
