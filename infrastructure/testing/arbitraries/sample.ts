// Writes a pattern's values into a sample event, and says which values the envelope of PutEvents can hold.
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'
import { leafText, type Leaves } from './leaves.js'

/** JSON, with objects as maps so that any key is safe. */
export type Tree = Leaf | readonly Tree[] | ReadonlyMap<string, Tree>

const isList = (tree: Tree | undefined): tree is readonly Tree[] => Array.isArray(tree)
const isObject = (tree: Tree | undefined): tree is ReadonlyMap<string, Tree> => tree instanceof Map

export const treeOf = (json: unknown): Tree => {
  if (Array.isArray(json)) return json.map(treeOf)
  if (typeof json !== 'object' || json === null) return json as Leaf
  return new Map(Object.entries(json).map(([key, value]) => [key, treeOf(value)]))
}

const textOf = (tree: Tree): string => {
  if (isList(tree)) return `[${tree.map(textOf).join()}]`
  if (!isObject(tree)) return leafText(tree)
  return `{${[...tree].map(([key, value]) => `${JSON.stringify(key)}:${textOf(value)}`).join()}}`
}

/** Returns the rest of a path that begins with a key. A key may have dots of its own. */
const below = (path: string, key: string): string | undefined =>
  `${path}.`.startsWith(`${key}.`) ? path.slice(key.length + 1) : undefined

export const leavesAt = (tree: Tree, path: string): Leaf[] => {
  if (isList(tree)) return tree.flatMap((item) => leavesAt(item, path))
  if (!isObject(tree)) return path === '' ? [tree] : []
  return [...tree].flatMap(([key, value]) => {
    const rest = below(path, key)
    return rest === undefined ? [] : leavesAt(value, rest)
  })
}

/** Puts a leaf at a path, or removes what is there. Every item of a list on the way gets it. */
const withLeaf = (tree: Tree | undefined, path: string, leaf: Leaf | undefined): Tree | undefined => {
  if (leaf === undefined && (tree === undefined || leavesAt(tree, path).length === 0)) return tree
  if (path === '') return isList(tree) ? (leaf === undefined ? [] : [leaf]) : leaf
  if (isList(tree)) return (tree.length > 0 ? tree : [undefined]).map((item) => withLeaf(item, path, leaf) ?? null)
  const members = new Map(isObject(tree) ? tree : [])
  const key = [...members.keys()].find((each) => below(path, each) !== undefined) ?? path.split('.', 1).join()
  const value = withLeaf(members.get(key), below(path, key)!, leaf)
  if (value === undefined) members.delete(key)
  else members.set(key, value)
  return members
}

/** Returns the sample's JSON with those leaves, unless one of them would overwrite another. */
export const sampleWith = (sample: Tree, leaves: Leaves): string | undefined => {
  const tree = [...leaves].reduce((next, [path, leaf]) => withLeaf(next, path, leaf) ?? next, sample)
  const holds = ([path, leaf]: [string, Leaf | undefined]) => {
    const found = leavesAt(tree, path)
    return found.every((each) => each === leaf) && (leaf === undefined || found.length > 0)
  }
  return [...leaves].every(holds) ? textOf(tree) : undefined
}

export const ENVELOPE = {
  version: '0',
  id: '00000000-0000-4000-8000-000000000000',
  'detail-type': 'Sample',
  source: 'sample',
  account: '000000000000',
  time: '2027-02-01T00:00:00Z',
  region: 'us-east-1',
  resources: [],
  detail: {},
}

/** The form of each of the envelope's strings, and another value that has it. */
const FORMS = new Map<string, readonly [form: RegExp, other: string]>([
  ['version', [/^0$/, '0']],
  ['id', [/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/, '11111111-1111-4111-8111-111111111111']],
  ['detail-type', [/^.{1,128}$/s, 'Other']],
  ['source', [/^.{1,256}$/s, 'other']],
  ['account', [/^\d{12}$/, '111111111111']],
  ['time', [/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/, '2028-12-31T23:59:59Z']],
  ['region', [/^[a-z]{2}(-[a-z]+)+-\d$/, 'eu-west-1']],
])

/** Of the choices for a path, returns those that an envelope can have there. */
export const inEnvelope = (path: string, choices: readonly (Leaf | undefined)[]): (Leaf | undefined)[] => {
  const [form, other] = FORMS.get(path) ?? []
  if (form) return [...choices, other].filter((leaf) => typeof leaf === 'string' && form.test(leaf))
  if (path.startsWith('detail.')) return [...choices]
  const takesText = path === 'resources' || path === 'replay-name'
  return choices.filter((leaf) => leaf === undefined || (takesText && typeof leaf === 'string'))
}
