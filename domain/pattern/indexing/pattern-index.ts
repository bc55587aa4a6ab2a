import { readDocument } from '../../support/json/document.js'
import type { Pattern } from '../pattern.js'
import { FilterIndex } from './filter-index.js'

/** An index of patterns by key. It parses an event once, and evaluates only the patterns that it nearly matches. */
export class PatternIndex<Key = string> {
  readonly #index = new FilterIndex<Key>()

  /** Adds the key or replaces its pattern. */
  set(key: Key, { alternatives }: Pattern): void {
    this.#index.set(key, [{ scope: 'DATA', alternatives }])
  }

  delete(key: Key): void {
    this.#index.delete(key)
  }

  /** Returns the matching keys, ordered as `FilterIndex` orders them. Text that is not JSON matches none. */
  matching(eventText: string): Key[] {
    const document = readDocument(eventText)
    return document ? this.#index.matching({ data: () => document, metadata: none, systemMetadata: none }) : []
  }
}

const none = () => ({})
