// The JSON paths of rules and pipes, such as `$.detail.items[0].sku`. A path selects from the text of a document, so
// numbers keep their spelling and members their order.
import { compactJson, writtenItemsOf, writtenMembersOf } from '../../support/json/members.js'

const EVERY = Symbol('every')

/** A step is a member's name, an item's index, or every member or item. */
export type Path = readonly (string | number | typeof EVERY)[]

const PATH = /^\$(\.([\w/-]+|\*)(\[(\d+|\*)\])*)*$/

/** Returns `undefined` if the text is not a path. */
export const parsePath = (text: string): Path | undefined =>
  PATH.test(text)
    ? Array.from(text.matchAll(/([.[])([^.[\]]+)/g), ([, opening, step]) =>
        step === '*' ? EVERY : opening === '[' ? Number(step) : step!,
      )
    : undefined

/** Valid JSON text that paths select from. Each object or array in it is split once, when a path first enters it. */
export class PathSubject {
  #children: Map<string | number, PathSubject> | undefined
  /** What paths with wildcards found. They may visit the whole document, and a template may repeat one. */
  #arrays: Map<Path, string> | undefined

  constructor(private readonly json: string) {}

  /**
   * Returns the value at the path as compact JSON, or `undefined` if a step finds nothing. A path with a wildcard gives
   * the array of all that it finds, even if that is one value or none.
   */
  select(path: Path): string | undefined {
    if (!path.includes(EVERY)) return this.#find(path)[0]
    const arrays = (this.#arrays ??= new Map<Path, string>())
    if (!arrays.has(path)) arrays.set(path, `[${this.#find(path).join(',')}]`)
    return arrays.get(path)
  }

  #find(path: Path): string[] {
    let found: PathSubject[] = [this]
    for (const step of path) {
      const parents = found
      found = []
      for (const parent of parents) {
        const children = (parent.#children ??= parent.#split())
        if (step === EVERY) for (const child of children.values()) found.push(child)
        else if (children.has(step)) found.push(children.get(step)!)
      }
    }
    return found.map(({ json }) => compactJson(json))
  }

  #split(): Map<string | number, PathSubject> {
    const children = new Map<string | number, PathSubject>()
    const json = this.json.trimStart()
    if (json[0] === '{') for (const { key, value } of writtenMembersOf(json)) children.set(key, new PathSubject(value))
    if (json[0] === '[') for (const item of writtenItemsOf(json)) children.set(children.size, new PathSubject(item))
    return children
  }
}
