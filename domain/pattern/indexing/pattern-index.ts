import { readDocument } from '../../support/json/document.js'
import type { Pattern } from '../pattern.js'
import { FilterIndex } from './filter-index.js'

/** Many patterns, each under a key. An event is parsed once, and meets only the patterns that it nearly matches. */
export class PatternIndex<Key = string> {
  readonly #index = new FilterIndex<Key>()

  /** Adds the key or replaces its pattern. */
  set(key: Key, { alternatives }: Pattern): void {
    this.#index.set(key, [{ scope: 'DATA', alternatives }])
  }

  delete(key: Key): void {
    this.#index.delete(key)
  }

  /** Strings and numbers come in ascending order, and other keys in the order first set. What is not JSON matches none. */
  matching(eventText: string): Key[] {
    const document = readDocument(eventText)
    return document ? this.#index.matching({ data: () => document, metadata: none, systemMetadata: none }) : []
  }
}

const none = () => ({})
