import { createReadStream, existsSync } from 'node:fs'
import { appendFile, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { isMap } from '../../domain/aws/shape.js'
import { readDocument } from '../../domain/support/json/document.js'
import type { LogRecord } from '../../projections/queries/logs/log-record.js'
import { afterErasure, withoutContents } from '../../projections/queries/logs/log-contents.js'
import { causeOf } from '../support/errors.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'
import { locate } from '../storage/location.js'
import { OperatorError } from '../support/operator-error.js'
import { lineOf, type IsErased, type LogSink } from './live-logs.js'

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
    .map((record) => lineOf(withoutContents(record)))
  await writeFile(file, lines.join(''))
}

/** A record begins with these, so that most lines need not be parsed. */
const HEAD =
  /"timestamp":"(?<timestamp>[^"]*)".*?"resource_arn":"(?<resource_arn>[^"]*)".*?"eventId":"(?<eventId>[^"]*)"/

/** Yields each line of a file, and what it is to be after an erasure. One that a crash cut short is left out. */
async function* linesAfterErasure(file: string, isErased: IsErased) {
  for await (const text of createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
    const [line, head] = [`${text}\n`, HEAD.exec(text)?.groups as Parameters<IsErased>[0] | undefined]
    if (!head || !isErased(head)) yield [line, line] as const
    else {
      const record = readDocument(text)?.value
      yield [line, isMap(record) ? lineOf(afterErasure(record as unknown as LogRecord)) : ''] as const
    }
  }
}

/** Replaces the file if any line must change. Nothing may append to it meanwhile. */
const eraseIn = async (given: string, isErased: IsErased): Promise<string[]> => {
  if (!existsSync(given)) return []
  const stats = await stat(given)
  if (!stats.isFile()) return [`Subscriber logs went to ${given}, which is not a file that can be rewritten.`]
  const file = await realpath(given)
  const draft = `${file}.erasing`
  try {
    let hasChanges = false
    for await (const [before, after] of linesAfterErasure(file, isErased)) hasChanges ||= before !== after
    if (!hasChanges) return []
    const lines = async function* () {
      for await (const [, after] of linesAfterErasure(file, isErased)) yield after
    }
    await writeFile(draft, lines(), { mode: stats.mode, flush: true })
    await rename(draft, file)
    return []
  } catch (error) {
    await rm(draft, { force: true })
    return [`The subscriber logs in ${given} could not be rewritten: ${causeOf(error)}.`]
  }
}

/** Lets an erasure rewrite the sink's files, between two writes. */
const erasable = (sink: LogSink, files: readonly string[]): LogSink => {
  const inTurn = createKeyedMutex()
  const erase: LogSink['erase'] = (isErased) =>
    inTurn('', async () => (await Promise.all(files.map((file) => eraseIn(file, isErased)))).flat())
  return Object.assign((lines: string) => inTurn('', () => sink(lines)), { erase })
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
      : Object.assign(erasable(rotatingFile(usual, DEFAULT_FILE_BYTES), [usual, `${usual}.1`]), { omitsContents: true })
  const sink = appendingTo(chosen)
  await sink('').catch((error: Error) => {
    throw new OperatorError(`Cannot write subscriber logs to ${chosen}: ${error.message}.`)
  })
  return erasable(sink, [chosen])
}
