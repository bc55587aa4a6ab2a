import type { JsonDocument } from './document.js'
import { type EventObject, exactObject, exactValue, type Leaf } from './event-value.js'
import { ParseLoss } from './parse-loss.js'

/** How matching looks at an event. Every key and leaf goes through here, so the reader knows what was relied on. */
export interface EventReader {
  readonly root: unknown
  member(object: EventObject, key: string): unknown
  leaf(value: Leaf): Leaf
  /** True, at most once, when what was read may be wrong. `root` is then exact, and the caller must read again. */
  correct(): boolean
}

const ownMember = (object: EventObject, key: string): unknown => (Object.hasOwn(object, key) ? object[key] : undefined)

/** Whichever reader first needs a document's exact value parses it for all the others. */
const exactValues = new WeakMap<JsonDocument, unknown>()

/** Reads the parsed value on trust, and afterwards checks just the keys and numbers that were looked at. */
export class DocumentReader implements EventReader {
  root: unknown
  private isExact: boolean
  private readonly keys = new Set<string>()
  private readonly numbers: number[] = []

  constructor(private readonly document: JsonDocument) {
    this.isExact = exactValues.has(document)
    this.root = this.isExact ? exactValues.get(document) : document.value
  }

  member(object: EventObject, key: string): unknown {
    this.keys.add(key)
    return ownMember(object, key)
  }

  leaf(value: Leaf): Leaf {
    if (typeof value === 'number') this.numbers.push(value)
    return value
  }

  correct(): boolean {
    if (this.isExact) return false
    const loss = new ParseLoss(this.document)
    if (!loss.affectsKeys(this.keys) && !this.numbers.some((value) => loss.affectsNumber(value))) return false
    this.root = exactValue(this.document.text)
    this.isExact = true
    exactValues.set(this.document, this.root)
    return true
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
