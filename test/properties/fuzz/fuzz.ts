// Random bytes seldom get past a parser's first check, so most inputs here are valid ones that have been damaged.
import fc from 'fast-check'

/** `FUZZ=100` makes every run a hundred times as long. */
export const runs = (count) => ({ numRuns: count * Number(process.env.FUZZ ?? 1) })

export const INHERITED = ['__proto__', 'constructor', 'toString', 'hasOwnProperty']

const splinter = fc.oneof(
  fc.constantFrom(...' \t\r\n\0"\\/:;,.=*?%+-_{}[]09aZé😀\ud800'),
  fc.constantFrom('', '', 'null', '1e999', '9'.repeat(30), 'x'.repeat(3000), ...INHERITED),
  fc.string({ unit: 'binary', maxLength: 3 }),
)

const edits = (piece) => fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(4), piece), { maxLength: 3 })

/** One of the samples, with up to three stretches replaced. */
export const damaged = (...samples) =>
  fc.tuple(fc.constantFrom(...samples), edits(splinter)).map(([sample, changes]) =>
    changes.reduce((text, [place, length, by]) => {
      const at = place % (text.length + 1)
      return text.slice(0, at) + by + text.slice(at + length)
    }, sample),
  )

export const damagedBytes = (sample) =>
  edits(fc.uint8Array({ maxLength: 4 })).map((changes) =>
    changes.reduce((bytes, [place, length, by]) => {
      const at = place % (bytes.length + 1)
      return Buffer.concat([bytes.subarray(0, at), by, bytes.subarray(at + length)])
    }, Buffer.from(sample)),
  )

const pathsOf = (value) => [
  [],
  ...Object.entries(typeof value === 'object' && value ? value : {}).flatMap(([key, member]) =>
    pathsOf(member).map((path) => [key, ...path]),
  ),
]

const changed = (value, [key, ...rest], change) => {
  if (key === undefined) return change(value)
  const member = changed(value[key], rest, change)
  return Array.isArray(value) ? value.with(key, member) : { ...value, [key]: member }
}

/** A JSON value with one part replaced, damaged, or given another member. */
export const misshapen = (sample) =>
  fc.constantFrom(...pathsOf(sample)).chain((path) => {
    const part = path.reduce((value, key) => value[key], sample)
    const other = fc.oneof(splinter, fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(undefined, -1, 0, 2 ** 53))
    const similar =
      typeof part === 'string'
        ? damaged(part)
        : fc.tuple(fc.constantFrom(...INHERITED), other).map(([key, value]) => ({ ...part, [key]: value }))
    return fc.oneof(other, similar).map((by) => changed(sample, path, () => by))
  })
