// Request members that mean the same for every kind of resource on a Custom Event Bus.
import { arnShape, NAME } from './arn.js'
import { integer, isMap, text } from './shape.js'

export const Name = text({ min: 1, max: 256, pattern: NAME })

export const Account = text({ pattern: '[0-9]{12}' })

export const Description = text({ max: 512, pattern: '[^\\u0000-\\u001F\\u007F-\\u009F\\u2028\\u2029]*' })

/** A blank description is how a request says "none". */
export const descriptionOf = (supplied: string): string | undefined => (supplied.trim() === '' ? undefined : supplied)

export const LIST_MEMBERS = {
  NamePrefix: Name,
  NextToken: text({ min: 1, max: 4096 }),
  MaxResults: integer({ min: 1, max: 100 }),
}

export const EVENT_SOURCE_KINDS = 'event-sourcev2/(aws\\.service|aws\\.partner|webhook)'

export const ResourceArn = arnShape(`(event-busv2|subscriber|${EVENT_SOURCE_KINDS})`)

/** Anything deeper is a user's own map, whose keys are not members. */
const MEMBER_DEPTH_MAX = 3

/** The innermost members that a request supplies, such as `RetryPolicy.MaxRetryAttempts`. An empty block is one. */
export const memberPaths = (block: object, depth = 1): string[] =>
  Object.entries(block).flatMap(([name, value]: [string, unknown]) => {
    if (value === undefined) return []
    const isBlock = typeof value === 'object' && value !== null && !Array.isArray(value) && depth < MEMBER_DEPTH_MAX
    const inner = isBlock ? memberPaths(value, depth + 1) : []
    return inner.length === 0 ? [name] : inner.map((path) => `${name}.${path}`)
  })

/** The paths of the members that decoding dropped, such as `Filters[0].Patern`. */
export const droppedMembers = (given: unknown, kept: unknown, path = ''): string[] => {
  if (Array.isArray(given) && Array.isArray(kept))
    return given.flatMap((item, index) => droppedMembers(item, kept[index], `${path}[${index}]`))
  if (!isMap(given) || !isMap(kept)) return []
  return Object.entries(given).flatMap(([name, value]) => {
    const member = path === '' ? name : `${path}.${name}`
    if (value === null || value === undefined) return []
    return Object.hasOwn(kept, name) ? droppedMembers(value, kept[name], member) : [member]
  })
}
