import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { ResourceArn } from './api/members.js'
import { list, map, structure, text } from './api/shape.js'
import { refuse, type Refusable } from './refusal.js'

const TAGS_PER_RESOURCE_MAX = 50
const TAGS_PER_REQUEST_MAX = 200

const TagKey = text({ min: 1, max: 128 })
const TagValue = text({ max: 256 })

export const Tags = map(TagKey, TagValue, { max: TAGS_PER_REQUEST_MAX })
export type Tags = t.TypeOf<typeof Tags>

export const TagResourceRequest = structure({
  ResourceArn,
  Tags: map(TagKey, TagValue, { min: 1, max: TAGS_PER_REQUEST_MAX }),
})
export const UntagResourceRequest = structure({
  ResourceArn,
  TagKeys: list(TagKey, { min: 1, max: TAGS_PER_REQUEST_MAX }),
})
export const ListTagsForResourceRequest = structure({ ResourceArn })

export type TagCommand =
  { readonly type: 'Tag'; readonly tags: Tags } | { readonly type: 'Untag'; readonly keys: readonly string[] }

const EMOJI = /\p{Extended_Pictographic}|\p{Regional_Indicator}|\p{Emoji_Modifier}|\u20E3/u

const textProblem = (subject: string, value: string): string | undefined => {
  if (value !== value.trim()) return `${subject} must not start or end with whitespace`
  return EMOJI.test(value) ? `${subject} must not contain emoji` : undefined
}

const keyProblem = (member: string, key: string): string | undefined =>
  key.startsWith('aws:')
    ? `${member}: the key '${key}' starts with the reserved prefix aws:`
    : textProblem(`${member}: the key '${key}'`, key)

export const tagsProblem = (tags: Tags): string | undefined =>
  Object.entries(tags)
    .map(([key, value]) => keyProblem('Tags', key) ?? textProblem(`Tags: the value of '${key}'`, value))
    .find(Boolean)

export const withinTagLimit = (tags: Tags): Refusable<Tags> => {
  const count = Object.keys(tags).length
  return count > TAGS_PER_RESOURCE_MAX
    ? refuse('LimitExceeded', `Tags: a resource can have at most ${TAGS_PER_RESOURCE_MAX} tags, not ${count}`)
    : E.right(tags)
}

/** Those of the supplied tags that are new or have a new value, or undefined if there are none. */
export const tagsToSet = (stored: Tags, supplied: Tags): Refusable<Tags | undefined> => {
  const problem = tagsProblem(supplied)
  if (problem) return refuse('InvalidInput', problem)
  const allowed = withinTagLimit({ ...stored, ...supplied })
  if (E.isLeft(allowed)) return allowed
  const changed = Object.entries(supplied).filter(([key, value]) => stored[key] !== value)
  return E.right(changed.length > 0 ? Object.fromEntries(changed) : undefined)
}

/** Those of the supplied keys that are there to remove, or undefined if there are none. */
export const keysToRemove = (stored: Tags, supplied: readonly string[]): Refusable<readonly string[] | undefined> => {
  const problem = supplied.map((key) => keyProblem('TagKeys', key)).find(Boolean)
  if (problem) return refuse('InvalidInput', problem)
  const present = Object.keys(stored).filter((key) => supplied.includes(key))
  return E.right(present.length > 0 ? present : undefined)
}

export const withoutKeys = (tags: Tags, keys: readonly string[]): Tags =>
  Object.fromEntries(Object.entries(tags).filter(([key]) => !keys.includes(key)))
