import { existsSync } from 'node:fs'
import { appendFile, readFile, rename, stat, writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { isMap } from '../../domain/aws/shape.js'
import { readDocument } from '../../domain/support/json/document.js'
import type { LogRecord } from '../../projections/queries/logs/log-record.js'
import { withoutContents } from '../../projections/queries/logs/log-contents.js'
import { escapeControls } from '../support/escape-controls.js'
import { locate } from '../storage/location.js'
import { OperatorError } from '../support/operator-error.js'
import type { LogSink } from './live-logs.js'

const DEFAULT_FILE = 'subscriber-logs.jsonl'
const DEFAULT_FILE_BYTES = 32 * 2 ** 20

/** Opens the file for each write, so that it may be moved or deleted at any time. Only its owner may read it. */
const appendingTo =
  (file: string): LogSink =>
  (lines) =>
    appendFile(file, lines, { mode: 0o600 })

/** Keeps one older file beside it, so that logs which nobody collects cannot fill the ledger's disk. */
export const rotatingFile =
  (file: string, bytesMax: number): LogSink =>
  async (lines) => {
    await appendingTo(file)(lines)
    if ((await stat(file)).size >= bytesMax) await rename(file, `${file}.1`)
  }

/** Every record that 0.1.0 wrote with contents has one of these members. */
const MARKS_OF_CONTENTS = ['"event_metadata"', '"event_system_metadata"', '"error_message"']

/** Rewrites a file in which 0.1.0 kept events' contents. A line that a crash cut short is left out. */
const removeContents = async (file: string): Promise<void> => {
  if (!existsSync(file)) return
  const bytes = await readFile(file)
  if (!MARKS_OF_CONTENTS.some((mark) => bytes.includes(mark))) return
  const records = bytes
    .toString()
    .split('\n')
    .map((line) => readDocument(line)?.value)
  const lines = records
    .filter((record): record is LogRecord => isMap(record) && isMap(record.details))
    .map((record) => `${escapeControls(JSON.stringify(withoutContents(record)))}\n`)
  await writeFile(file, lines.join(''))
}

/**
 * Opens the file for subscribers' logs. Retention cannot reach into a log file, so the default one in the ledger's
 * folder holds no event's contents. A file that the operator names is a destination, as a target is, and gets whole
 * records.
 */
export const openLogSink = async (chosen: string | undefined, ledger: string): Promise<LogSink | undefined> => {
  const location = locate(ledger)
  const usual = location.kind === 'folder' ? resolve(location.folder, DEFAULT_FILE) : undefined
  if (usual !== undefined && (chosen === undefined || resolve(chosen) !== usual))
    for (const file of [usual, `${usual}.1`]) await removeContents(file)
  if (chosen === undefined)
    return usual === undefined
      ? undefined
      : Object.assign(rotatingFile(usual, DEFAULT_FILE_BYTES), { omitsContents: true })
  const sink = appendingTo(chosen)
  await sink('').catch((error: Error) => {
    throw new OperatorError(`Cannot write subscriber logs to ${chosen}: ${error.message}.`)
  })
  return sink
}
