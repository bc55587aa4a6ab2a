// The tree of a source. Parsing gives one, and evaluating gives another whose scalars say how far they can be trusted.
import { hash } from 'node:crypto'
import type { Place, StandIn } from './set-up.js'

/** Says why a scalar is not the value that AWS would have. It matters only if the scalar reaches a request. */
export type Caveat = { readonly message: string; readonly remedy: string } & (
  | Pick<StandIn, 'reason' | 'key'>
  /** The source is wrong. Without a place, it is wrong where the scalar is used. */
  | { readonly reason: 'error'; readonly place?: Place }
)

export interface Scalar {
  readonly kind: 'scalar'
  readonly line: number
  /** The text as it was written, so that `012345670123` and `2010-09-09` lose nothing. */
  readonly text: string
  /** The JSON for a number, a boolean or null that was written without quotes. */
  readonly literal?: string
  readonly caveats?: readonly Caveat[]
  /** The caveats that apply if a parameter's default in the text turns out to be a placeholder. */
  readonly defaults?: readonly Caveat[]
  /** The parts of the text that are secret, each with the key under which the user can supply it. */
  readonly secrets?: readonly { readonly text: string; readonly key: string }[]
  /** The values of a key that was given more than once. The scalar is then an error. */
  readonly repeats?: readonly Node[]
}

export interface List {
  readonly kind: 'list'
  readonly line: number
  readonly items: readonly Node[]
}

export interface Mapping {
  readonly kind: 'map'
  readonly line: number
  readonly entries: ReadonlyMap<string, Node>
}

export type Node = Scalar | List | Mapping

export const scalar = (text: string, line: number): Scalar => ({ kind: 'scalar', line, text })

/** What `nodeOf` takes: plain data, in which any part may already be a node. */
export type Draft = Node | string | undefined | readonly Draft[] | ReadonlyMap<string, Draft> | DraftMembers
type DraftMembers = { readonly [member: `${Uppercase<string>}${string}`]: Draft }

/** Builds a node, and leaves out the parts that are undefined. */
export const nodeOf = (draft: NonNullable<Draft>, line: number): Node => {
  if (typeof draft === 'string') return scalar(draft, line)
  if ('kind' in draft) return draft
  if (!Array.isArray(draft)) return mappingOf(draft instanceof Map ? draft : Object.entries(draft), line)
  const items = (draft as Draft[]).flatMap((item) => (item === undefined ? [] : nodeOf(item, line)))
  return { kind: 'list', line, items }
}

/** Builds a mapping. A later entry replaces an earlier one, or removes it if it is undefined. */
export const mappingOf = (drafts: Iterable<readonly [string, Draft]>, line: number): Mapping => {
  const entries = new Map<string, Node>()
  for (const [key, draft] of drafts)
    if (draft === undefined) entries.delete(key)
    else entries.set(key, nodeOf(draft, line))
  return { kind: 'map', line, entries }
}

const NO_ENTRIES: ReadonlyMap<string, Node> = new Map()

export const entriesOf = (node: Node | undefined): ReadonlyMap<string, Node> =>
  node?.kind === 'map' ? node.entries : NO_ENTRIES

export const itemsOf = (node: Node | undefined): readonly Node[] => (node?.kind === 'list' ? node.items : [])

export const textOf = (node: Node | undefined): string | undefined =>
  node?.kind === 'scalar' && !isNull(node) ? node.text : undefined

export const isNull = (node: Node): boolean => node.kind === 'scalar' && node.literal === 'null'

const BOOLEANS = /^(?:(true|yes|on)|false|no|off)$/i

export const booleanIn = (text: string): boolean | undefined => {
  const match = BOOLEANS.exec(text)
  return match ? match[1] !== undefined : undefined
}

/** Returns a mapping with some members changed. Any other node is returned as it is, for validation to refuse. */
export const withMembers = (node: Node, changes: DraftMembers | ReadonlyMap<string, Draft>): Node =>
  node.kind === 'map'
    ? mappingOf([...node.entries, ...(changes instanceof Map ? changes : Object.entries(changes))], node.line)
    : node

/** Follows keys down from a node. A null is absent, and a value that is in doubt stands for all that it would hold. */
export const at = (node: Node | undefined, ...keys: string[]): Node | undefined => {
  for (const key of keys) if (!isInDoubt(node)) node = entriesOf(node).get(key)
  return node && isNull(node) ? undefined : node
}

/** Each value that was written for a key. There is one unless the key was repeated. */
export const versionsOf = (node: Node | undefined): readonly Node[] =>
  node === undefined ? [] : (node.kind === 'scalar' && node.repeats) || [node]

/** The caveats of a value that is unknown or wrong. A generated name is not among them, since it can be computed with. */
export const doubtsOf = (node: Node | undefined): Caveat[] =>
  (node?.kind === 'scalar' && node.caveats?.filter(({ reason }) => reason !== 'generated-name')) || []

export const isInDoubt = (node: Node | undefined): node is Scalar & { caveats: readonly Caveat[] } =>
  node?.kind === 'scalar' && node.caveats !== undefined && doubtsOf(node).length > 0

/** Shortens a name to fit, with a hash that keeps different names apart. A FIFO queue's or topic's keeps its ending. */
export const fitted = (name: string, lengthMax: number): string => {
  if (name.length <= lengthMax) return name
  const ending = `-${hash('sha256', name).slice(0, 8)}${name.endsWith('.fifo') ? '.fifo' : ''}`
  return name.slice(0, lengthMax - ending.length) + ending
}

export const parameterFor = (key: string): string =>
  `--parameter ${/^[\w.:/-]+$/.test(key) ? `${key}=VALUE` : `'${key}=VALUE'`}`

export const toSupply = (key: string): string => `Give it with ${parameterFor(key)}.`

/** A stand-in for a value that cannot be known offline. Its text is valid in a name. */
export const unknown = (key: string, message: string, line: number, remedy = toSupply(key)): Scalar => ({
  ...scalar(fitted(`unknown-${key.match(/[A-Za-z0-9]+/g)?.join('-') ?? ''}`, 32), line),
  caveats: [{ reason: 'unknown', key, message, remedy }],
})

/** A stand-in for a name or an id that AWS would generate. */
export const generated = (text: string, key: string, line: number): Scalar => ({
  ...scalar(text, line),
  caveats: [{ reason: 'generated-name', key, message: `Only AWS knows the real ${key}.`, remedy: toSupply(key) }],
})

/** A value that is an error wherever a request needs it. */
export const wrong = (place: Place & { line: number }, message: string, remedy: string): Scalar => ({
  ...scalar('', place.line),
  caveats: [{ reason: 'error', place, message, remedy }],
})

const unionOf = <A>(parts: readonly Scalar[], listOf: (part: Scalar) => readonly A[] | undefined): A[] | undefined =>
  parts.some(listOf) ? [...new Set(parts.flatMap((part) => listOf(part) ?? []))] : undefined

/** Text that was built from other scalars, and so has their caveats and secrets. */
export const derived = (text: string, parts: readonly Scalar[], line: number): Scalar => ({
  kind: 'scalar',
  line,
  text,
  caveats: unionOf(parts, (part) => part.caveats),
  defaults: unionOf(parts, (part) => part.defaults),
  // A secret that was cut up or encoded can no longer be found in the text, so all of the text is secret.
  secrets: unionOf(parts, (part) =>
    part.secrets?.map((secret) => (text.includes(secret.text) ? secret : { ...secret, text })),
  ),
})

export const scalarsIn = (node: Node): Scalar[] =>
  node.kind === 'scalar' ? [node] : (node.kind === 'list' ? node.items : [...node.entries.values()]).flatMap(scalarsIn)

const jsonOf = (node: Node): string => {
  if (node.kind === 'scalar') return node.literal ?? JSON.stringify(node.text)
  if (node.kind === 'list') return `[${node.items.map(jsonOf).join(',')}]`
  return `{${[...node.entries].map(([key, value]) => `${JSON.stringify(key)}:${jsonOf(value)}`).join(',')}}`
}

/**
 * Returns a stand-in for what is computed from a value in doubt and from `inputs`. Other inputs give another stand-in,
 * so that a comparison of two set-ups sees the change. Secrets are left out of the hash.
 */
export const standInFrom = (inDoubt: Scalar, inputs: readonly Node[]): Scalar => {
  const digests = inputs.map(digestOf)
  return derived(`${inDoubt.text}-${hash('sha256', digests.join()).slice(0, 6)}`, [inDoubt], inDoubt.line)
}

/** Hashes a value. It returns `undefined` for one that holds a secret, or a mistake whose text is lost. */
export const digestOf = (node: Node): string | undefined =>
  scalarsIn(node).some((each) => each.secrets ?? each.caveats?.some(({ reason }) => reason === 'error'))
    ? undefined
    : hash('sha256', jsonOf(node)).slice(0, 16)

/** Writes a node as JSON text. A number keeps all of its digits. */
export const toJsonText = (node: Node): Scalar => derived(jsonOf(node), scalarsIn(node), node.line)
