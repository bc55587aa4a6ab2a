import { writtenMembersOf } from '../../support/json/members.js'

const strictUtf8 = new TextDecoder('utf-8', { fatal: true })

const parseObject = (payload: Uint8Array): { text: string; keys: string[] } | undefined => {
  try {
    const text = strictUtf8.decode(payload)
    return text.trimStart().startsWith('{') ? { text, keys: Object.keys(JSON.parse(text) as object) } : undefined
  } catch {
    return undefined
  }
}

const membersExcept = (text: string, dropped: ReadonlyMap<string, string>): string[] =>
  writtenMembersOf(text).flatMap((member) => (dropped.has(member.key) ? [] : [member.text]))

/**
 * Returns a function that appends the parameters to a JSON object as string members, replacing any with the same keys.
 * That function returns `undefined` for a payload that is not a JSON object.
 */
export const withBodyParameters = (parameters: Iterable<readonly [string, string]>) => {
  const values = new Map(parameters)
  const added = [...values].map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`)
  return (payload: Uint8Array): Uint8Array | undefined => {
    const object = parseObject(payload)
    if (object === undefined) return undefined
    const { text, keys } = object
    const keepsAll = keys.length > 0 && !keys.some((key) => values.has(key))
    const kept = keepsAll ? [text.slice(text.indexOf('{') + 1, text.lastIndexOf('}'))] : membersExcept(text, values)
    return Buffer.from(`{${[...kept, ...added].join(',')}}`)
  }
}
