import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type * as t from 'io-ts'
import { ResourceArn } from './members.js'
import { list, map, structure, text } from './shape.js'
import { refuse, type Decision, type Result } from '../event-sourcing/refusal.js'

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

const EMOJI = /\p{Emoji_Presentation}|\uFE0F|\u20E3/u

const textProblem = (subject: string, value: string): string | undefined => {
  if (value !== value.trim()) return `${subject} must not start or end with whitespace`
  return EMOJI.test(value) ? `${subject} must not contain emoji` : undefined
}

const keyProblem = (member: string, key: string): string | undefined =>
  key.startsWith('aws:')
    ? `${member}: the key '${key}' starts with the reserved prefix aws:`
    : textProblem(`${member}: the key '${key}'`, key)

/** Those of the supplied tags that are new or have a new value. */
const tagsToSet = (stored: Tags, supplied: Tags): Result<Tags> => {
  const problem = Object.entries(supplied)
    .map(([key, value]) => keyProblem('Tags', key) ?? textProblem(`Tags: the value of '${key}'`, value))
    .find(Boolean)
  if (problem) return refuse('InvalidInput', problem)
  const count = Object.keys({ ...stored, ...supplied }).length
  if (count > TAGS_PER_RESOURCE_MAX)
    return refuse('LimitExceeded', `Tags: a resource can have at most ${TAGS_PER_RESOURCE_MAX} tags, not ${count}`)
  return E.right(Object.fromEntries(Object.entries(supplied).filter(([key, value]) => stored[key] !== value)))
}

/** Those of the supplied keys that are there to remove. */
const keysToRemove = (stored: Tags, supplied: readonly string[]): Result<readonly string[]> => {
  const problem = supplied.map((key) => keyProblem('TagKeys', key)).find(Boolean)
  return problem
    ? refuse('InvalidInput', problem)
    : E.right(Object.keys(stored).filter((key) => supplied.includes(key)))
}

export const initialTags = (supplied: Tags = {}): Result<Tags> => tagsToSet({}, supplied)

/**
 * Decides a tag or untag command. The rules are the same for every kind of resource, and each supplies its own domain
 * events.
 */
export const decideTags = <Event>(
  command: TagCommand,
  stored: Tags,
  { tagged, untagged }: { tagged: (tags: Tags) => Event; untagged: (keys: readonly string[]) => Event },
): Decision<Event> =>
  command.type === 'Tag'
    ? pipe(
        tagsToSet(stored, command.tags),
        E.map((tags) => (Object.keys(tags).length > 0 ? [tagged(tags)] : [])),
      )
    : pipe(
        keysToRemove(stored, command.keys),
        E.map((keys) => (keys.length > 0 ? [untagged(keys)] : [])),
      )

export const withoutKeys = <Value>(
  map: Readonly<Record<string, Value>>,
  keys: readonly string[],
): Record<string, Value> => Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)))
