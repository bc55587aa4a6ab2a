import fc from 'fast-check'

// Patterns and events are drawn from a few keys and values, so that they often meet. Objects are lists of members and
// leaves are text, so that they can hold what JSON.stringify cannot write.

export type EventTree = string | EventTree[] | { members: [string, EventTree][] }
export interface PatternTree {
  members: [key: string, value: PatternTree | { matchers: string[] } | { branches: PatternTree[] }][]
}

const key = fc.constantFrom('a', 'a', 'a', 'b', 'b', 'c', 'a.b', '__proto__')

export const LEAVES = ['1', '1.0', '2', '0', '9007199254740992', '9007199254740993', '1e-400', 'null'].concat(
  ['x', 'xy', 'XY', 'a', 'a.b', ':', '"a":', '10.0.0.1'].map((text) => JSON.stringify(text)),
)

const INCOMPARABLE = ['9007199254740993', '1e-400']
const number = (leaf: string) => (/^\d/.test(leaf) && !INCOMPARABLE.includes(leaf) ? Number(leaf) : NaN)
export const ABSENT = '{"exists":false}'

/** Each matcher, with what it means for the text of a leaf. */
export const MATCHERS: Record<string, (leaf: string) => boolean> = {
  '1': (leaf) => number(leaf) === 1,
  '0': (leaf) => number(leaf) === 0,
  '9007199254740992': (leaf) => leaf === '9007199254740992',
  '9007199254740993': (leaf) => leaf === '9007199254740993',
  null: (leaf) => leaf === 'null',
  '"x"': (leaf) => leaf === '"x"',
  '{"prefix":"x"}': (leaf) => leaf.startsWith('"x'),
  '{"prefix":""}': (leaf) => leaf.startsWith('"'),
  '{"suffix":"y"}': (leaf) => leaf.endsWith('y"'),
  '{"equals-ignore-case":"xY"}': (leaf) => leaf.toLowerCase() === '"xy"',
  '{"prefix":{"equals-ignore-case":"X"}}': (leaf) => /^"x/i.test(leaf),
  '{"cidr":"10.0.0.0/8"}': (leaf) => leaf === '"10.0.0.1"',
  '{"numeric":[">",1]}': (leaf) => number(leaf) > 1,
  '{"numeric":[">=",0,"<",2]}': (leaf) => number(leaf) < 2,
  '{"anything-but":1}': (leaf) => number(leaf) !== 1,
  '{"anything-but":{"prefix":"x"}}': (leaf) => !leaf.startsWith('"x'),
  '{"exists":true}': () => true,
  [ABSENT]: () => false,
}

function eventObject(depth: number): fc.Arbitrary<EventTree> {
  const leaf = fc.constantFrom(...LEAVES)
  const item = depth === 0 ? leaf : fc.oneof(leaf, eventObject(depth - 1))
  const list = fc.array(fc.oneof(item, item, fc.array(item, { maxLength: 1 })), { maxLength: 3 })
  const member = fc.tuple(key, fc.oneof(item, item, list))
  const distinct = fc.uniqueArray(member, { maxLength: 3, selector: ([name]) => name })
  return fc.record({ members: fc.oneof(distinct, distinct, fc.array(member, { maxLength: 3 })) })
}

function patternObject(depth: number): fc.Arbitrary<PatternTree> {
  const matcher = fc.constantFrom(...Object.keys(MATCHERS), ABSENT, '{"exists":true}')
  const list = fc.tuple(key, fc.record({ matchers: fc.array(matcher, { minLength: 1, maxLength: 3 }) }))
  if (depth === 0) return fc.record({ members: fc.array(list, { minLength: 1, maxLength: 2 }) })
  const inner = patternObject(depth - 1)
  const or = fc.tuple(fc.constant('$or'), fc.record({ branches: fc.tuple(inner, inner) }))
  return fc.record({ members: fc.array(fc.oneof(list, fc.tuple(key, inner), or), { minLength: 1, maxLength: 2 }) })
}

export const eventTree = eventObject(2)
export const patternTree = patternObject(2)

export const eventStyle = fc.constantFrom('compact', 'compact', 'spaced', 'escaped')

export function printEvent(tree: EventTree, style = 'compact'): string {
  if (typeof tree === 'string') return tree
  if (Array.isArray(tree)) return `[${tree.map((element) => printEvent(element, style)).join()}]`
  const members = tree.members.map(([name, value], place) => {
    const spelling = style === 'escaped' && place === 0 ? name.replace('a', '\\u0061').replace('.', '\\u002E') : name
    return `"${spelling}"${style === 'spaced' ? '\n: ' : ':'}${printEvent(value, style)}`
  })
  return `{${members.join()}}`
}

export function printPattern(tree: PatternTree): string {
  const members = tree.members.map(([name, value]) => {
    if ('members' in value) return `"${name}":${printPattern(value)}`
    return `"${name}":[${('matchers' in value ? value.matchers : value.branches.map(printPattern)).join()}]`
  })
  return `{${members.join()}}`
}
