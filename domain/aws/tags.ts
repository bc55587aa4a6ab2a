import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type * as t from 'io-ts'
import { ResourceArn } from './members.js'
import { list, map, structure, text } from './shape.js'
import { refuse, type Decision, type Result } from '../event-sourcing/refusal.js'

const TAGS_PER_RESOURCE_MAX = 50
const TAGS_PER_REQUEST_MAX = 200

export const TagKey = text({ min: 1, max: 128 })
const TagValue = text({ max: 256 })

export const Tags = map(TagKey, TagValue, { max: TAGS_PER_REQUEST_MAX })
export type Tags = t.TypeOf<typeof Tags>

/** Tags as the classic API writes them. */
export const TagList = list(structure({ Key: TagKey, Value: TagValue }), { max: TAGS_PER_REQUEST_MAX })
type TagList = t.TypeOf<typeof TagList>

export const tagsFrom = (listed: TagList = []): Tags => Object.fromEntries(listed.map(({ Key, Value }) => [Key, Value]))

export const tagListOf = (tags: Tags): TagList => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }))

export const TagResourceRequest = structure({
  ResourceArn,
  Tags: map(TagKey, TagValue, { min: 1, max: TAGS_PER_REQUEST_MAX }),
})
export const UntagResourceRequest = structure({
  ResourceArn,
  TagKeys: list(TagKey, { min: 1, max: TAGS_PER_REQUEST_MAX }),
})
export const ListTagsForResourceRequest = structure({ ResourceArn })

const ResourceARN = text({ min: 1, max: 1600 })

export const ClassicTagRequest = structure({ ResourceARN, Tags: TagList })
export const ClassicUntagRequest = structure({ ResourceARN, TagKeys: list(TagKey, { max: 200 }) })
export const ClassicListTagsRequest = structure({ ResourceARN })

export type TagCommand =
  { readonly type: 'Tag'; readonly tags: Tags } | { readonly type: 'Untag'; readonly keys: readonly string[] }

const EMOJI = /\p{Emoji_Presentation}|\uFE0F|\u20E3/u

const textProblem = (subject: string, value: string): string | undefined => {
  if (value !== value.trim()) return `${subject} must not start or end with whitespace`
  return EMOJI.test(value) ? `${subject} must not contain emoji` : undefined
}

/** The rules for tags are the same in every API, and each words its refusals in its own way. */
export interface TagRefusals {
  invalid(problem: string): Result<never>
  reserved(member: string, key: string): Result<never>
  tooMany(count: number): Result<never>
}

const TAG_REFUSALS: TagRefusals = {
  invalid: (problem) => refuse('InvalidInput', problem),
  reserved: (member, key) => refuse('InvalidInput', `${member}: the key '${key}' starts with the reserved prefix aws:`),
  tooMany: (count) =>
    refuse('LimitExceeded', `Tags: a resource can have at most ${TAGS_PER_RESOURCE_MAX} tags, not ${count}`),
}

export const CLASSIC_TAG_REFUSALS: TagRefusals = {
  invalid: (problem) => refuse('Validation', problem),
  reserved: () => refuse('Validation', 'Add/Remove system tags is not allowed.'),
  tooMany: () => refuse('Validation', 'The request exceeds the maximum number of tags allowed per resource.'),
}

const checkTag = (refusals: TagRefusals, member: string, key: string, value = ''): Result<unknown> => {
  if (key.startsWith('aws:')) return refusals.reserved(member, key)
  const problem = textProblem(`${member}: the key '${key}'`, key) ?? textProblem(`Tags: the value of '${key}'`, value)
  return problem ? refusals.invalid(problem) : E.right(key)
}

/** Those of the supplied tags that are new or have a new value. */
const tagsToSet = (stored: Tags, supplied: Tags, refusals: TagRefusals): Result<Tags> => {
  const checked = E.sequenceArray(Object.entries(supplied).map((tag) => checkTag(refusals, 'Tags', ...tag)))
  if (E.isLeft(checked)) return checked
  const count = Object.keys({ ...stored, ...supplied }).length
  if (count > TAGS_PER_RESOURCE_MAX) return refusals.tooMany(count)
  return E.right(Object.fromEntries(Object.entries(supplied).filter(([key, value]) => stored[key] !== value)))
}

/** Those of the supplied keys that are there to remove. */
const keysToRemove = (stored: Tags, supplied: readonly string[], refusals: TagRefusals): Result<readonly string[]> =>
  pipe(
    E.sequenceArray(supplied.map((key) => checkTag(refusals, 'TagKeys', key))),
    E.map(() => Object.keys(stored).filter((key) => supplied.includes(key))),
  )

export const initialTags = (supplied: Tags = {}, refusals = TAG_REFUSALS): Result<Tags> =>
  tagsToSet({}, supplied, refusals)

/** What differs between the kinds of resource that have tags. */
interface Taggable<Event> {
  readonly tagged: (tags: Tags) => Event
  readonly untagged: (keys: readonly string[]) => Event
  readonly refusals?: TagRefusals
}

/** Decides a tag or untag command. The rules are the same for every kind of resource. */
export const decideTags = <Event>(
  command: TagCommand,
  stored: Tags,
  { tagged, untagged, refusals = TAG_REFUSALS }: Taggable<Event>,
): Decision<Event> =>
  command.type === 'Tag'
    ? pipe(
        tagsToSet(stored, command.tags, refusals),
        E.map((tags) => (Object.keys(tags).length > 0 ? [tagged(tags)] : [])),
      )
    : pipe(
        keysToRemove(stored, command.keys, refusals),
        E.map((keys) => (keys.length > 0 ? [untagged(keys)] : [])),
      )

export const withoutKeys = <Value>(
  map: Readonly<Record<string, Value>>,
  keys: readonly string[],
): Record<string, Value> => Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)))
