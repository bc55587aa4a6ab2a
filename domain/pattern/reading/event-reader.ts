import type { JsonDocument } from '../../support/json/document.js'
import { exactObject, exactValue, type EventObject, type Leaf } from './event-value.js'
import { isExtreme, isWrittenOnceAtMost, roundedSizes, takeKeyCensus, type KeyCount } from './parse-loss.js'

/** How matching looks at an event. Every key and leaf goes through here, so the reader knows what was relied on. */
export interface EventReader {
  readonly root: unknown
  member(object: EventObject, key: string): unknown
  leaf(value: Leaf): Leaf
  /** True, at most once, when what was read may be wrong. `root` is then exact, and the caller must read again. */
  correct(): boolean
}

/** Searching the text for more keys than this costs more than one census of all its keys. */
const KEY_SEARCHES_MAX = 2

function ownMember(object: EventObject, key: string): unknown {
  // Quicker than `hasOwn` for every key: all else that a plain object inherits is a function, which JSON never is.
  if (key === '__proto__' && !Object.hasOwn(object, key)) return undefined
  const member = object[key]
  return typeof member === 'function' ? undefined : member
}

/** Whichever reader first needs a document's exact value parses it for all the others. */
const exactValues = new WeakMap<JsonDocument, unknown>()

/** Reads the parsed value, checking just the keys and numbers that are looked at for what parsing may have lost. */
export class DocumentReader implements EventReader {
  root: unknown
  private state: 'trusted' | 'doubted' | 'exact'
  /** Keys whose check is put off until it is known whether there are enough of them to pay for a census. */
  private readonly uncheckedKeys: string[] = []
  private census: KeyCount | undefined
  private rounded: ReadonlySet<number> | undefined
  private roundedExtremes: ReadonlySet<number> | undefined

  constructor(private readonly document: JsonDocument) {
    const exact = exactValues.get(document)
    this.root = exact ?? document.value
    this.state = exact === undefined ? 'trusted' : 'exact'
  }

  member(object: EventObject, key: string): unknown {
    if (this.state === 'trusted') {
      if (this.census) this.checkByCensus(key)
      else this.checkLater(key)
    }
    return ownMember(object, key)
  }

  leaf(value: Leaf): Leaf {
    if (typeof value === 'number' && this.state === 'trusted') {
      const rounded = isExtreme(value)
        ? (this.roundedExtremes ??= roundedSizes(this.document.text, true))
        : (this.rounded ??= roundedSizes(this.document.text, false))
      if (rounded.size > 0 && rounded.has(Math.abs(value))) this.state = 'doubted'
    }
    return value
  }

  correct(): boolean {
    if (this.state === 'trusted') {
      for (const key of this.uncheckedKeys) {
        if (this.census || !isWrittenOnceAtMost(key, this.document.text)) this.checkByCensus(key)
      }
    }
    if (this.state !== 'doubted') return false
    this.root = exactValue(this.document.text)
    this.state = 'exact'
    exactValues.set(this.document, this.root)
    return true
  }

  private checkLater(key: string): void {
    if (this.uncheckedKeys.includes(key)) return
    if (this.uncheckedKeys.length < KEY_SEARCHES_MAX) this.uncheckedKeys.push(key)
    else this.checkByCensus(key)
  }

  private checkByCensus(key: string): void {
    this.census ??= takeKeyCensus(this.document)
    if (this.census.mayRepeatKeys || this.census.dottedSteps?.has(key)) this.state = 'doubted'
  }
}

/** Reads metadata, which was never text and so has lost nothing. */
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
