// Patterns are composed as text, because they may repeat a key or hold a number that JSON.stringify cannot write.
// Wherever there is a choice the simplest form comes first, and a counterexample shrinks towards it.
import fc from 'fast-check'

type Text = fc.Arbitrary<string>

export const simplestFirst = <A>(...choices: fc.Arbitrary<A>[]): fc.Arbitrary<A> =>
  fc.oneof({ withCrossShrink: true }, ...choices)

/** With `minLength: 1` instead, fast-check would never shrink away a list's last item. */
export const nonEmpty = <A>(item: fc.Arbitrary<A>, maxLength: number): fc.Arbitrary<A[]> =>
  fc.array(item, { maxLength }).filter((items) => items.length > 0)

const json = (value: fc.Arbitrary<unknown>): Text => value.map((each) => JSON.stringify(each))
const listOf = (item: Text): Text => nonEmpty(item, 3).map((items) => `[${items.join()}]`)
const memberOf = (key: Text, value: Text): Text =>
  fc.tuple(key, value).map(([name, text]) => `${JSON.stringify(name)}:${text}`)
const operator = (names: string[], operand: Text): Text =>
  memberOf(fc.constantFrom(...names), operand).map((member) => `{${member}}`)
const oneOrMore = (item: Text): Text => simplestFirst(item, listOf(item))

/** There are few keys, so that conditions often share a path. */
const key = fc.constantFrom('a', 'b', 'c', 'detail', 'a.b', 'é', '__proto__')
const character = fc.constantFrom('a', 'b', 'B', '1', ' ', '.', '*', '\\', '"', 'é', 'ß', '🚚')
const string = (minLength = 0): Text => json(fc.string({ unit: character, minLength, maxLength: 4 }))
const number = simplestFirst(fc.integer({ min: -9, max: 99 }), fc.constantFrom(0.1, -2.5, 6e9, 1e21))

const value = simplestFirst(
  json(number),
  string(),
  fc.constantFrom('null', 'true', 'false', '3.0e2', '-0.0', '9007199254740993', '1e400'),
)

const numeric = simplestFirst<unknown>(
  fc.tuple(fc.constantFrom('=', '<', '<=', '>', '>='), number),
  fc
    .tuple(fc.constantFrom('>', '>='), fc.integer({ min: -9, max: 99 }), fc.constantFrom('<', '<='), fc.nat(9))
    .map(([above, low, below, width]) => [above, low, below, low + width + 1]),
)

const cidr = simplestFirst(
  fc
    .tuple(fc.tuple(fc.nat(255), fc.nat(255), fc.nat(255), fc.nat(255)), fc.nat(31))
    .map(([bytes, bits]) => `${bytes.join('.')}/${bits}`),
  fc.tuple(fc.constantFrom('::', '2001:DB8::1', 'fe80:0:0:0:1:2:3:4'), fc.nat(127)).map((parts) => parts.join('/')),
)

const wildcard = json(
  fc
    .array(fc.constantFrom('a', '*', 'b', '.', '\\*', '\\\\'), { maxLength: 4 })
    .map((parts) => parts.filter((part, at) => part !== '*' || parts[at - 1] !== '*').join('')),
)

const matcher = (wildcards: boolean): Text =>
  simplestFirst(
    value,
    operator(['prefix', 'suffix', 'equals-ignore-case'], string()),
    operator(['exists'], json(fc.boolean())),
    operator(['numeric'], json(numeric)),
    operator(['anything-but'], simplestFirst(oneOrMore(json(number)), oneOrMore(string()))),
    operator(['anything-but'], operator(['prefix', 'suffix', 'equals-ignore-case'], oneOrMore(string(1)))),
    operator(['prefix', 'suffix'], operator(['equals-ignore-case'], string())),
    operator(['cidr'], json(cidr)),
    ...(wildcards
      ? [operator(['wildcard'], wildcard), operator(['anything-but'], operator(['wildcard'], oneOrMore(wildcard)))]
      : []),
  )

/** A condition with its path from the root. Each step is a key, or the number of an `$or` branch. */
type ConditionAtPath = readonly [path: readonly (string | number)[], condition: string]

/** Members keep the order of their conditions, which matters: a later one on a path overrides an earlier one. */
const membersOf = (conditions: readonly ConditionAtPath[]): string[] => {
  const under = (step: unknown) =>
    membersOf(
      conditions.flatMap(([[first, ...rest], text]): ConditionAtPath[] => (first === step ? [[rest, text]] : [])),
    )
  const firsts = conditions.map(([[first]]) => first)
  const branches = [...new Set(firsts.filter((step) => typeof step === 'number'))]
  return conditions.flatMap(([[step], text], index) => {
    if (step === undefined) return [text]
    if (firsts.indexOf(step) < index) return []
    if (typeof step === 'string') return [`${JSON.stringify(step)}:{${under(step).join()}}`]
    if (branches.length === 1) return under(step)
    return step === branches[0] ? [`"$or":[${branches.map((each) => `{${under(each).join()}}`).join()}]`] : []
  })
}

/**
 * The text of a pattern, over the whole language. A subscriber's filter cannot have `wildcards`.
 * It is generated as a flat list, because a tree could never shrink to one of its own branches.
 */
export const validPattern = ({ wildcards = true }: { readonly wildcards?: boolean } = {}): Text => {
  const path = fc.array(simplestFirst<string | number>(key, fc.nat(2), fc.nat(1)), { maxLength: 3 })
  const condition = memberOf(key, listOf(matcher(wildcards)))
  return nonEmpty(fc.tuple(path, condition), 6).map((all) => `{${membersOf(all).join()}}`)
}

const INVALID_MATCHERS = [
  '[1]',
  '{}',
  '{"regex":"a"}',
  '{"prefix":"a","suffix":"b"}',
  '{"prefix":1}',
  '{"exists":"true"}',
  '{"numeric":[">"]}',
  '{"numeric":[">",2,"<",1]}',
  '{"numeric":["=",9007199254740993]}',
  '{"anything-but":null}',
  '{"anything-but":[1,"a"]}',
  '{"anything-but":{"prefix":""}}',
  '{"cidr":"10.0.0.1/32"}',
  '{"cidr":"10.0.0/8"}',
  '{"wildcard":"**"}',
]

const INVALID_MEMBERS = [
  '"a":1',
  '"a":[]',
  '"a":{}',
  '"a":',
  '"$or":[{"a":[1]}]',
  '"$or":[{"a":[1]},{"prefix":[1]}]',
  ...INVALID_MATCHERS.map((each) => `"a":[${each}]`),
]

/** The text of a pattern with one mistake in it. */
export const invalidPattern = (): Text =>
  fc
    .tuple(fc.constantFrom(...INVALID_MEMBERS), fc.option(validPattern({ wildcards: false })))
    .map(([mistake, rest]) => (rest === null ? `{${mistake}}` : `{${mistake},${rest.slice(1)}`))
