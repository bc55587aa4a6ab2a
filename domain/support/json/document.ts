/** JSON text with its parsed value. Matching reads the value, and turns to the text for what parsing loses. */
export interface JsonDocument {
  readonly text: string
  /** Must be `JSON.parse(text)`. */
  readonly value: unknown
}

/** Returns `undefined` if the text is not JSON. */
export function readDocument(text: string): JsonDocument | undefined {
  try {
    return { text, value: JSON.parse(text) }
  } catch {
    return undefined
  }
}

// The bytes are delivered as they came, so what is not strictly UTF-8 JSON must not pass for it.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

export const readJson = (bytes: Uint8Array): JsonDocument | undefined => {
  try {
    return readDocument(utf8.decode(bytes))
  } catch {
    return undefined
  }
}
