/** JSON text with its parsed value. Matching reads the value, and turns to the text for what parsing loses. */
export interface JsonDocument {
  readonly text: string
  /** Must be `JSON.parse(text)`. */
  readonly value: unknown
}

/** Undefined when the text is not JSON. */
export function readDocument(text: string): JsonDocument | undefined {
  try {
    return { text, value: JSON.parse(text) }
  } catch {
    return undefined
  }
}
