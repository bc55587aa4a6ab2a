import type { AttemptResult } from '../../domain/targets/attempt-result.js'
import { MASK, shortened, type Mask } from '../../domain/targets/http/mask.js'

const SEARCHED_MAX = 100

/** A receipt handle is Base64 on AWS, and emulators' are made of much the same characters. */
const WORD = /[\w+/=#:.%-]{16,}/g

/** Returns the bytes with their text changed. They stay the same object if the text does, since they may be binary. */
const edited = (bytes: Uint8Array, edit: (text: string) => string): Uint8Array => {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString()
  const changed = edit(text)
  return changed === text ? bytes : Buffer.from(changed)
}

/**
 * Makes the copies that are recorded of what one batch sent and received. It takes out the messages' receipt handles,
 * with which anyone could delete them, and the enrichment's credentials.
 */
export class Redactor {
  /** The records of a batch share most of their texts. */
  readonly #copies = new Map<Uint8Array | string, Uint8Array | string>()
  #mask: Mask | undefined

  /** Each handle as it is, and as it is written in a URL. */
  readonly #handles: ReadonlySet<string>

  constructor(receiptHandles: readonly string[]) {
    this.#handles = new Set(receiptHandles.flatMap((handle) => [handle, encodeURIComponent(handle)]))
  }

  addMask(mask: Mask | undefined): void {
    this.#mask = mask
  }

  bytes(bytes: Uint8Array | undefined): Uint8Array | undefined {
    if (!bytes || (this.#handles.size === 0 && !this.#mask)) return bytes
    return this.#once(bytes, () => edited(bytes, (text) => this.#redact(text)))
  }

  /** Takes out only the handles, for a payload that is to be delivered. A short credential may also be part of the data. */
  withoutHandles(payload: Uint8Array): Uint8Array {
    return edited(payload, (text) => this.#withoutHandles(text))
  }

  /** Whether the payload quotes one of the enrichment's credentials. */
  quotesCredential(payload: Uint8Array): boolean {
    const mask = this.#mask
    return mask !== undefined && edited(payload, (text) => mask(text, false, Infinity)) !== payload
  }

  result({ output, ...result }: AttemptResult): AttemptResult {
    const { failure, response, request } = result
    return {
      ...result,
      failure: failure && { ...failure, message: this.#excerpt(failure.message) },
      response: response && this.#excerpt(response),
      body: request && this.bytes(result.body),
      parameters: this.bytes(result.parameters),
    }
  }

  #excerpt(text: string): string {
    return this.#once(text, () => shortened(this.#redact(text)))
  }

  #once<Text extends Uint8Array | string>(original: Text, copy: () => Text): Text {
    if (!this.#copies.has(original)) this.#copies.set(original, copy())
    return this.#copies.get(original) as Text
  }

  #redact(text: string): string {
    const redacted = this.#withoutHandles(text)
    return this.#mask?.(redacted, false, Infinity) ?? redacted
  }

  /** A handle that is cut short is of no use to anyone, so only whole ones are looked for. */
  #withoutHandles(text: string): string {
    const receiptHandles = this.#handles
    // Searching a large batch for each of its handles would take seconds. There a handle is found only as a whole word.
    if (receiptHandles.size > SEARCHED_MAX)
      return text.replace(WORD, (word) => (receiptHandles.has(word) ? MASK : word))
    for (const handle of receiptHandles) text = text.replaceAll(handle, MASK)
    return text
  }
}
