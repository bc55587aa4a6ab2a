import type { JsonDocument } from '../../support/json/document.js'
import { exactObject, exactValue, type EventObject, type Leaf } from './event-value.js'
import { isExtreme, isWrittenOnceAtMost, roundedMagnitudes, countKeys, type KeyCount } from './parse-loss.js'

/** Matching reads every key and leaf of an event through this, so that it knows what a result relied on. */
export interface EventReader {
  readonly root: unknown
  member(object: EventObject, key: string): unknown
  leaf(value: Leaf): Leaf
  /** Returns true, at most once, if a read may be wrong. `root` is then exact, and the caller must read again. */
  correct(): boolean
}

/** Searching the text for more keys than this costs more than counting all its keys once. */
const KEY_SEARCHES_MAX = 2

function ownMember(object: EventObject, key: string): unknown {
  // This is quicker than `hasOwn` for every key. Everything else that an object inherits is a function, so is not JSON.
  if (key === '__proto__' && !Object.hasOwn(object, key)) return undefined
  const member = object[key]
  return typeof member === 'function' ? undefined : member
}

/** Whichever reader first needs a document's exact value parses it for all the others. */
const exactValues = new WeakMap<JsonDocument, unknown>()

/**
 * Reads what `JSON.parse` returned. That loses repeated keys and rounds long numbers, so the reader checks the keys and
 * numbers that matching looks at, and parses the text again exactly only if one of them may be affected.
 */
export class DocumentReader implements EventReader {
  root: unknown
  private state: 'trusted' | 'uncertain' | 'exact'
  /** These keys are checked later, once it is known whether there are enough of them to justify counting all keys. */
  private readonly uncheckedKeys: string[] = []
  private keyCount: KeyCount | undefined
  private rounded: ReadonlySet<number> | undefined
  private roundedExtremes: ReadonlySet<number> | undefined

  constructor(private readonly document: JsonDocument) {
    const exact = exactValues.get(document)
    this.root = exact ?? document.value
    this.state = exact === undefined ? 'trusted' : 'exact'
  }

  member(object: EventObject, key: string): unknown {
    if (this.state === 'trusted') {
      if (this.keyCount) this.checkByKeyCount(key)
      else this.checkLater(key)
    }
    return ownMember(object, key)
  }

  leaf(value: Leaf): Leaf {
    if (typeof value === 'number' && this.state === 'trusted') {
      const rounded = isExtreme(value)
        ? (this.roundedExtremes ??= roundedMagnitudes(this.document.text, true))
        : (this.rounded ??= roundedMagnitudes(this.document.text, false))
      if (rounded.size > 0 && rounded.has(Math.abs(value))) this.state = 'uncertain'
    }
    return value
  }

  correct(): boolean {
    if (this.state === 'trusted') {
      for (const key of this.uncheckedKeys) {
        if (this.keyCount || !isWrittenOnceAtMost(key, this.document.text)) this.checkByKeyCount(key)
      }
    }
    if (this.state !== 'uncertain') return false
    this.root = exactValue(this.document.text)
    this.state = 'exact'
    exactValues.set(this.document, this.root)
    return true
  }

  private checkLater(key: string): void {
    if (this.uncheckedKeys.includes(key)) return
    if (this.uncheckedKeys.length < KEY_SEARCHES_MAX) this.uncheckedKeys.push(key)
    else this.checkByKeyCount(key)
  }

  private checkByKeyCount(key: string): void {
    this.keyCount ??= countKeys(this.document)
    if (this.keyCount.mayRepeatKeys || this.keyCount.dottedSteps?.has(key)) this.state = 'uncertain'
  }
}

/** Reads metadata, which was never parsed from text and so needs no correction. */
export class RecordReader implements EventReader {
  readonly root: unknown

  constructor(record: Readonly<Record<string, string>>) {
    this.root = Object.keys(record).some((key) => key.includes('.')) ? exactObject(Object.entries(record)) : record
  }

  member(object: EventObject, key: string): unknown {
    return ownMember(object, key)
  }

  leaf(value: Leaf): Leaf {
    return value
  }

  correct(): boolean {
    return false
  }
}
