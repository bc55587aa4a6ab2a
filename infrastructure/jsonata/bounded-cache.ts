// Even the shortest text compiles to something of a size.
const ENTRY_CHARACTERS = 64

/** Remembers what `compile` made of the most recently used texts. A text's length stands for its compiled size. */
export const boundedCache = <T>(charactersMax: number, compile: (text: string) => T): ((text: string) => T) => {
  const entries = new Map<string, { readonly value: T; used: boolean }>()
  let characters = 0

  // An entry used since the last sweep gets a second chance, which spares a hit the cost of reordering.
  const makeRoom = (): void => {
    for (const [text, entry] of entries) {
      if (characters <= charactersMax) return
      entries.delete(text)
      if (entry.used) entries.set(text, { value: entry.value, used: false })
      else characters -= text.length + ENTRY_CHARACTERS
    }
  }

  return (text) => {
    const known = entries.get(text)
    if (known) {
      known.used = true
      return known.value
    }
    const value = compile(text)
    characters += text.length + ENTRY_CHARACTERS
    makeRoom()
    entries.set(text, { value, used: false })
    return value
  }
}
