// Secrets that can be recognised from any eight characters of them, and a search that shares no code with the masking.
import { hash } from 'node:crypto'

const PIECE = 8

export const createPlanter = () => {
  const namesByPiece = new Map<string, string>()

  /** For a secret that something else made. */
  const watch = (name: string, text: string) => {
    for (const run of text.match(/[a-z0-9]+/gi) ?? [])
      for (let at = 0; at + PIECE <= run.length; at++) namesByPiece.set(run.slice(at, at + PIECE), name)
    return text
  }

  /** 32 bytes by default, with characters in the middle that every encoding treats in its own way. */
  const plant = (name: string, middle = '/+&"') => {
    const letters = hash('sha256', name, 'base64').replace(/\W/g, 'x')
    return watch(name, letters.slice(0, 14) + middle + letters.slice(14, 28))
  }

  const readingsOf = (text: string, depth: number): string[] => {
    const unescaped = text.replace(/(?:\\+u00|%)([0-7][0-9a-f])/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)))
    if (depth === 0) return [unescaped]
    const runs = [...new Set(unescaped.match(/[\w+/-]{11,}/g))]
    const decoded = [0, 1, 2, 3].flatMap((skip) => runs.map((run) => Buffer.from(run.slice(skip), 'base64')))
    return [text, unescaped, ...readingsOf(decoded.map((bytes) => bytes.toString('latin1')).join(' '), depth - 1)]
  }

  /** The names of the secrets of which the text has a piece: plainly, escaped, or in Base64 up to twice over. */
  const foundIn = (text: string): string[] => {
    const found = new Set<string>()
    for (const run of new Set(
      readingsOf(text, 2)
        .join(' ')
        .match(/[a-z0-9]{8,}/gi),
    ))
      for (let at = 0; at + PIECE <= run.length; at++) found.add(namesByPiece.get(run.slice(at, at + PIECE)) ?? '')
    return [...found].filter(Boolean).sort()
  }

  return { plant, watch, foundIn }
}
