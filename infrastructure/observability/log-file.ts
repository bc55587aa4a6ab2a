import { appendFile, rename, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { locate } from '../location.js'
import { OperatorError } from '../operator-error.js'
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

/**
 * Records can hold payloads, and the server's own log is often shipped to other readers. So by default they go only
 * where the payloads are already: into the ledger's folder, if it has one.
 */
export const openLogSink = async (chosen: string | undefined, ledger: string): Promise<LogSink | undefined> => {
  if (chosen === undefined) {
    const location = locate(ledger)
    return location.kind === 'folder'
      ? rotatingFile(join(location.folder, DEFAULT_FILE), DEFAULT_FILE_BYTES)
      : undefined
  }
  const sink = appendingTo(chosen)
  await sink('').catch((error: Error) => {
    throw new OperatorError(`Cannot write subscriber logs to ${chosen}: ${error.message}.`)
  })
  return sink
}
