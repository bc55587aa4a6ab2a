import { once } from 'node:events'
import { createReadStream, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { LISTS } from '../../domain/aws-import/documents.js'
import { isSystemError } from '../support/errors.js'
import { unreadable } from '../support/input/text.js'
import { isInputError, readDocuments, type InputDocument, type InputPosition } from '../support/input/values.js'
import type { Watch } from '../queries/sources.js'
import { OperatorError } from '../support/operator-error.js'

export type FilePlace = InputPosition & { readonly file: string }
export type FileDocument = InputDocument & FilePlace

export const placeOf = ({ file, line, item }: FilePlace): string =>
  `${file}, line ${line}${item === undefined ? '' : ` (item ${item})`}`

export const refusalAt = (place: FilePlace, problem: string): OperatorError =>
  new OperatorError(`${placeOf(place)}: ${problem}. Nothing was imported.`)

/** JSON logs shrink to a tenth or so. A file that grows far more than that, once it is large, is refused. */
const EXPANSION_MAX = 200
const ANY_EXPANSION_BYTES = 2 ** 26

/** Yields a file, or the files under a folder in order of name. It leaves out hidden ones, and follows no link. */
function* filesAt(path: string): Generator<string, void, void> {
  if (!statSync(path).isDirectory()) return yield path
  for (const entry of readdirSync(path, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1)))
    if (!entry.name.startsWith('.') && (entry.isFile() || entry.isDirectory())) yield* filesAt(join(path, entry.name))
}

/** Decompresses the input if it starts as gzip does. AWS writes trails and logs so, under any name. */
const decompressed = async (input: Readable, file: string): Promise<Readable> => {
  await once(input, 'readable')
  const start = input.read() as Buffer | null
  if (start) input.unshift(start)
  if (start?.[0] !== 0x1f || start[1] !== 0x8b) return input
  const gunzip = createGunzip()
  async function* bounded(chunks: AsyncIterable<Buffer>) {
    let bytes = 0
    for await (const chunk of chunks) {
      if ((bytes += chunk.length) > Math.max(ANY_EXPANSION_BYTES, EXPANSION_MAX * gunzip.bytesWritten))
        throw new OperatorError(`${file} expands to over ${EXPANSION_MAX} times its size. Nothing was imported.`)
      yield chunk
    }
  }
  return pipeline(input, gunzip, () => undefined).compose<Readable>(bounded)
}

async function* documentsOf(file: string, watch: Watch): AsyncGenerator<FileDocument> {
  const input = createReadStream(file)
  try {
    const { size } = statSync(file)
    for await (const each of readDocuments(await decompressed(input, file), LISTS)) {
      if (isInputError(each)) throw refusalAt({ ...each, file }, each.problem)
      watch.signal?.throwIfAborted()
      watch.onProgress?.(input.bytesRead, size)
      yield { ...each, file }
    }
  } catch (error) {
    throw isSystemError(error) || String((error as NodeJS.ErrnoException).code).startsWith('Z_')
      ? unreadable(file, error as Error)
      : error
  } finally {
    input.on('error', () => undefined).destroy()
  }
}

/** The JSON values in the files and folders. Each file is read once, so that it may be a pipe. */
export async function* documentsIn(paths: readonly string[], watch: Watch): AsyncGenerator<FileDocument> {
  for (const path of paths)
    try {
      for (const file of filesAt(path)) yield* documentsOf(file, watch)
    } catch (error) {
      throw isSystemError(error) ? unreadable(path, error) : error
    }
}
