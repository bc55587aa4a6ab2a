import jsonata from 'jsonata'
import { hash } from 'node:crypto'
import { describeFailure } from '../../domain/targets/transform/expression.js'
import { ARRAY_LENGTH_MAX, tooLarge } from './evaluator.js'
import { isBeyondSafe, NEEDS_EXACT_OPERATORS, numbersOf } from './numbers/long-numbers.js'
import { parseData } from './values.js'

/** Where an evaluation's environment keeps its `Entropy`. No expression can name a symbol. */
export const ENTROPY = Symbol('entropy')

/** Gives 32 more random bytes each time it is called. */
type Entropy = () => Buffer

export const entropyFrom = (seed: string): Entropy => {
  let draws = 0
  return () => hash('sha256', `${draws++}/${seed}`, 'buffer')
}

const draw = ({ environment }: jsonata.Focus): Buffer => (environment.lookup(ENTROPY) as Entropy)()

const fractionOf = (bytes: Buffer): number => Number(bytes.readBigUInt64BE() >> 11n) / 2 ** 53

// JSONata reads parameter names from a function's source to apply it partially, so none here has defaults or a rest.

function random(this: jsonata.Focus, seed: number | string | undefined): number {
  return fractionOf(seed === undefined ? draw(this) : entropyFrom(String(seed))())
}

function uuid(this: jsonata.Focus): string {
  const bytes = draw(this)
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x40, 6) // Version 4.
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8) // The standard variant.
  return bytes.toString('hex', 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
}

function shuffle(this: jsonata.Focus, items: unknown[] | undefined): unknown[] | undefined {
  return items
    ?.map((item) => ({ item, rank: fractionOf(draw(this)) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item)
}

const HASH_ALGORITHMS = ['MD5', 'SHA-1', 'SHA-256', 'SHA-384', 'SHA-512']

function digest(text: string | undefined, algorithm: string): string | undefined {
  if (!HASH_ALGORITHMS.includes(algorithm)) throw new Error(`$hash takes one of ${HASH_ALGORITHMS.join(', ')}`)
  return text === undefined ? undefined : hash(algorithm.replace('-', ''), text)
}

function parse(this: jsonata.Focus, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : parseData(text, numbersOf(this), text)
  } catch (cause) {
    if (cause === NEEDS_EXACT_OPERATORS) throw cause
    throw new Error(`$parse was not given usable JSON: ${describeFailure(cause)}`, { cause })
  }
}

function partition(items: unknown[] | undefined, size: number): unknown[][] | undefined {
  if (!Number.isInteger(size) || size < 1) throw new Error('$partition takes a whole chunk size of at least 1')
  if (items === undefined) return undefined
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size))
}

// Without it, rounding would drop the end of `$range(0, 0.3, 0.1)`.
const STEP_TOLERANCE = 1e-9

function range(from: number, to: number, step: number): number[] {
  if (![from, to, step].every(Number.isFinite) || step === 0) {
    throw new Error('$range takes a start, an end and a step other than 0')
  }
  const length = Math.max(0, Math.floor((to - from) / step + STEP_TOLERANCE) + 1)
  if (length > ARRAY_LENGTH_MAX) throw tooLarge()
  if (isBeyondSafe(to - from)) throw new Error('$range cannot be exact between ends more than 2^53 apart')
  return Array.from({ length }, (_, at) => from + at * step)
}

const standardToMillis = jsonata('$toMillis')

/** JSONata reads an ISO time with no offset in the machine's zone, and machines differ. */
async function toMillis(this: jsonata.Focus, text: string | undefined, picture: string | undefined): Promise<unknown> {
  const { implementation } = (await standardToMillis.evaluate(null)) as { implementation: typeof toMillis }
  const lacksOffset = picture === undefined && text !== undefined && /T[\d:.]+$/.test(text)
  return implementation.call(this, lacksOffset ? `${text}Z` : text, picture)
}

function refuseEval(): never {
  throw new Error('$eval is not available')
}

/** What EventBridge adds to JSONata's library or takes away, and the functions that must be made repeatable. */
export const FUNCTIONS = new Map<string, [Parameters<jsonata.Expression['registerFunction']>[1], signature?: string]>([
  ['eval', [refuseEval]],
  ['hash', [digest, '<s-s:s>']],
  ['parse', [parse, '<s-:j>']],
  ['partition', [partition, '<an:a>']],
  ['random', [random, '<(ns)?:n>']],
  ['range', [range, '<nnn:a<n>>']],
  ['shuffle', [shuffle, '<a:a>']],
  ['toMillis', [toMillis, '<s-s?:n>']],
  ['uuid', [uuid, '<:s>']],
])
