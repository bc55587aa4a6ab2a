// All that the commands print goes through here, because payloads and responses are other people's text.
import { pipeline } from 'node:stream/promises'
import { styleText } from 'node:util'
import type { MaybeDamaged } from '../../projections/queries/readers/damage.js'
import { escapeControls } from '../support/escape-controls.js'
import { EXIT } from './failures.js'

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

export interface Styled {
  readonly style: Style
  readonly text: string
}

export const styled = (style: Style, text: string): Styled => ({ style, text })

/** A line of output. Styles are applied after control characters have been escaped, and only for a terminal. */
export type Line = string | readonly (string | Styled)[]

const textOf = (lines: readonly Line[], stream: NodeJS.WriteStream = process.stdout): string => {
  const hasColour = stream.isTTY && stream.hasColors()
  const partOf = (part: string | Styled): string =>
    typeof part === 'string'
      ? escapeControls(part)
      : hasColour
        ? styleText(part.style, escapeControls(part.text))
        : escapeControls(part.text)
  for (const clear of beforeOutput) clear()
  return lines.map((line) => `${[line].flat().map(partOf).join('')}\n`).join('')
}

/** Callbacks that clear whatever is drawn on the terminal, such as a progress bar, before a line is printed. */
export const beforeOutput = new Set<() => void>()

export const print = (...lines: Line[]): void => void process.stdout.write(textOf(lines))

export const warn = (message: string): void =>
  void process.stderr.write(textOf(message.trimEnd().split('\n'), process.stderr))

export interface OutputOptions {
  readonly json?: boolean
}

/** Prints a command's result: as one line of JSON, or in words. */
export const report = ({ json }: OutputOptions, result: object, ...words: Line[]): void =>
  print(...(json ? [JSON.stringify(result)] : words))

/** Prints rows with backpressure, and ends quietly if the reader closes the pipe. */
export const printEach = async <Row>(
  rows: Iterable<Row> | AsyncIterable<Row>,
  linesOf: (row: Row) => readonly Line[],
): Promise<void> => {
  async function* texts() {
    for await (const row of rows) yield textOf(linesOf(row))
  }
  await pipeline(texts, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // `handleOutputErrors` deals with a failure to write.
    if (error.syscall !== 'write') throw error
  })
}

/** Handles errors on standard output and standard error, so that a closed pipe does not stop work half done. */
export const handleOutputErrors = (): void => {
  process.stderr.on('error', () => undefined)
  process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
    if (code === 'EPIPE') return
    warn(`Cannot write the output: ${message}.`)
    process.exitCode = EXIT.failure
  })
}

/** Returns one warning line for each damaged record that an answer rests on. */
export const damageLines = ({ damage = [] }: MaybeDamaged, indent = ''): Line[] =>
  damage.map(({ summary }) => [styled('red', indent + summary)])
