// An independent model of each matcher: the values near its boundaries, and which of them it accepts. The real matcher
// is not used, because an event that it had chosen could never show it to be wrong.
import ipaddr from 'ipaddr.js'
import { addressBits } from '../../../domain/pattern/matchers/cidr.js'
import type { Matcher } from '../../../domain/pattern/matchers/matcher.js'
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'
import { IncomparableNumber } from '../../../domain/support/json/numbers.js'

/** Random material for the parts of a value that the matcher does not constrain. */
export interface Filler {
  readonly text: string
  readonly whole: number
}

export interface MatcherModel {
  accepts(leaf: Leaf): boolean
  /** Returns values near the matcher's boundaries, simplest first. */
  around(filler: Filler): Leaf[]
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
const eachCharacter = (text: string, change: (character: string) => string): string => [...text].map(change).join('')
const spellings = (character: string) => new Set([character, character.toLowerCase(), character.toUpperCase()])
const anyCase = (text: string) => eachCharacter(text, (each) => `(?:${[...spellings(each)].map(literal).join('|')})`)

/** Returns typical mistakes in a string: wrong case, a character at either end, or a number for its digits. */
const typos = (text: string): Leaf[] => {
  const characters = [...text]
  const asNumber = /^\d{1,15}$/.test(text) ? [Number(text)] : []
  const shortened = [characters.slice(0, -1).join(''), characters.slice(1).join('')]
  return [text, text.toUpperCase(), text.toLowerCase(), ...shortened, `${text} `, ` ${text}`, ...asNumber]
}

const textual = (source: string, example: (filler: string) => string): MatcherModel => {
  const expression = new RegExp(source, 's')
  return {
    accepts: (leaf) => typeof leaf === 'string' && expression.test(leaf),
    around: ({ text }) => [example(text), ...typos(example(''))],
  }
}

const beside = (value: number): Leaf[] => {
  const step = Math.max(Math.abs(value) * Number.EPSILON, Number.MIN_VALUE)
  return [value, value + 1, value - 1, value + step, value - step, String(value)]
}

const addressOf = (bits: string): string =>
  ipaddr.fromByteArray((bits.match(/.{8}/g) ?? []).map((byte) => parseInt(byte, 2))).toString()

const block = (blockBits: string): MatcherModel => ({
  accepts: (leaf) => typeof leaf === 'string' && addressBits(leaf)?.slice(0, blockBits.length) === blockBits,
  around({ whole }) {
    const [width, network] = [blockBits.startsWith('4') ? 32 : 128, blockBits.slice(1)]
    const neighbour = network.replace(/.$/, (bit) => (bit === '0' ? '1' : '0'))
    const hosts = [Math.abs(whole).toString(2), '0', '1']
    return [network, neighbour].flatMap((start) => hosts.map((host) => addressOf(start.padEnd(width, host))))
  },
})

export const modelOf = (matcher: Matcher): MatcherModel => {
  switch (matcher.type) {
    case 'equals': {
      const { value } = matcher
      const near = typeof value === 'number' ? beside(value) : typos(String(value))
      return { accepts: (leaf) => leaf === value, around: () => [value, ...near] }
    }
    case 'incomparable-number':
      return {
        accepts: (leaf) => leaf instanceof IncomparableNumber && leaf.text === matcher.text,
        around: () => [new IncomparableNumber(matcher.text), Number(matcher.text), matcher.text],
      }
    case 'prefix':
      return textual(`^${literal(matcher.text)}`, (filler) => matcher.text + filler)
    case 'suffix':
      return textual(`${literal(matcher.text)}$`, (filler) => filler + matcher.text)
    case 'equals-ignore-case':
      return textual(`^${anyCase(matcher.text)}$`, () => matcher.text)
    case 'prefix-ignore-case':
      return textual(`^${anyCase(matcher.text)}`, (filler) => matcher.text + filler)
    case 'suffix-ignore-case':
      return textual(`${anyCase(matcher.text)}$`, (filler) => filler + matcher.text)
    case 'wildcard':
      return textual(`^${matcher.pieces.map(literal).join('.*')}$`, (filler) => matcher.pieces.join(filler))
    case 'cidr':
      return block(matcher.blockBits)
    case 'numeric': {
      const { low, high, includesLow, includesHigh } = matcher
      const bounds = [low, high].filter(Number.isFinite)
      const within = (whole: number) =>
        low > -Infinity ? low + (Math.abs(whole) % (high - low)) : high - Math.abs(whole)
      return {
        accepts: (leaf) =>
          typeof leaf === 'number' &&
          ((low < leaf && leaf < high) || (includesLow && leaf === low) || (includesHigh && leaf === high)),
        around: ({ whole }) => [within(whole), ...bounds.flatMap(beside), low / 2 + high / 2],
      }
    }
    case 'anything-but': {
      const excluded = matcher.excluded.map(modelOf)
      return {
        accepts: (leaf) => excluded.every((each) => !each.accepts(leaf)),
        around: (filler) => excluded.flatMap((each) => each.around(filler)),
      }
    }
    case 'exists':
    case 'absent':
      return { accepts: () => matcher.type === 'exists', around: () => [] }
  }
}

/** Values near these matchers' edges, and then one of each type. All can be written as JSON. */
export const leavesAround = (models: readonly MatcherModel[], filler: Filler): Leaf[] => {
  const all = [...models.flatMap((each) => each.around(filler)), filler.text, filler.whole, null, true, false]
  return [...new Set(all)].filter((leaf) => typeof leaf !== 'number' || Number.isFinite(leaf))
}

/** An event as a pattern sees it: the leaf at each dotted path. Undefined stands for none. */
export type Leaves = ReadonlyMap<string, Leaf | undefined>

type Member = readonly [steps: readonly string[], leaf: Leaf]

export const leafText = (leaf: Leaf): string => (leaf instanceof IncomparableNumber ? leaf.text : JSON.stringify(leaf))

/** Writes an event as JSON. `inList` says whether to wrap the next value in a list, which changes no verdict. */
export const eventText = (leaves: Leaves, inList: () => boolean): string => {
  const member = (key: string, text: string) => `${JSON.stringify(key)}:${inList() ? `[${text}]` : text}`

  const objectText = (members: readonly Member[]): string => {
    const byKey = new Map<string, Member[]>()
    for (const [[key = '', ...rest], leaf] of members) byKey.set(key, [...(byKey.get(key) ?? []), [rest, leaf]])
    const texts = [...byKey].flatMap(([key, inner]) =>
      // One key cannot hold both a leaf and an object, so beside a leaf the longer paths are written with dots.
      inner.some(([steps]) => steps.length === 0)
        ? inner.map(([steps, leaf]) => member([key, ...steps].join('.'), leafText(leaf)))
        : [member(key, objectText(inner))],
    )
    return `{${texts.join()}}`
  }

  return objectText([...leaves].flatMap(([path, leaf]) => (leaf === undefined ? [] : [[path.split('.'), leaf]])))
}
