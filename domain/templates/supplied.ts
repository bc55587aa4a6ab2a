// The values that the user gives in place of those that only AWS has.
import { NOT_SECRET } from './secrets.js'

export interface Supplied {
  readonly text: string
  /** It was read from a file that was written for AWS or by it, and so may be outdated or more than is needed. */
  readonly isFromSource?: true
  /** The user lets the ledger record it, although the source calls it a secret. */
  readonly isNotSecret?: true
}

/** A key is a parameter, an export, a dynamic reference, `Id` or `Id.Attribute`. `STACK:KEY` is for one stack alone. */
export class SuppliedValues {
  readonly #asked = new Set<string>()

  constructor(private readonly values: ReadonlyMap<string, Supplied>) {}

  get(key: string): Supplied | undefined {
    this.#asked.add(key).add(NOT_SECRET + key)
    const notSecret = this.values.get(NOT_SECRET + key)
    return notSecret ? { ...notSecret, isNotSecret: true } : this.values.get(key)
  }

  inStack(stack: string, key: string): Supplied | undefined {
    const [forStack, forAll] = [this.get(`${stack}:${key}`), this.get(key)]
    return forStack ?? forAll
  }

  /** The keys that the user typed and nothing asked for, which may be misspelt. */
  unused(): string[] {
    return [...this.values].flatMap(([key, { isFromSource }]) => (isFromSource || this.#asked.has(key) ? [] : key))
  }
}
