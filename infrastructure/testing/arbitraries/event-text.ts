import { IncomparableNumber } from '../../../domain/support/json/numbers.js'
import type { Leaf } from '../../../domain/pattern/reading/event-value.js'

/** An event as a pattern sees it: the leaf at each dotted path. Undefined stands for none. */
export type Leaves = ReadonlyMap<string, Leaf | undefined>

type Member = readonly [steps: readonly string[], leaf: Leaf]

const leafText = (leaf: Leaf): string => (leaf instanceof IncomparableNumber ? leaf.text : JSON.stringify(leaf))

/** `inList` says whether to put the next value in a list of one, which changes no verdict. */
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
