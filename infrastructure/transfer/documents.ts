import { createReadStream, statSync } from 'node:fs'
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

/** The JSON values in the files, each of which is read once, so that it may be a pipe. */
export async function* documentsIn(files: readonly string[], watch: Watch): AsyncGenerator<FileDocument> {
  for (const file of files) {
    const input = createReadStream(file)
    try {
      const { size } = statSync(file)
      for await (const each of readDocuments(input)) {
        if (isInputError(each)) throw refusalAt({ ...each, file }, each.problem)
        watch.signal?.throwIfAborted()
        watch.onProgress?.(input.bytesRead, size)
        yield { ...each, file }
      }
    } catch (error) {
      throw isSystemError(error) ? unreadable(file, error) : error
    } finally {
      input.on('error', () => undefined).destroy()
    }
  }
}
