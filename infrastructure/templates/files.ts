// Opens the files of one reading. They must be regular files, because a pipe or a device may never end.
import * as E from 'fp-ts/lib/Either.js'
import { readFileSync, statSync } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import type { Template } from '../../domain/templates/cloudformation/stack.js'
import { entriesOf, type Node } from '../../domain/templates/node.js'
import { placeInWords, type Notice } from '../../domain/templates/set-up.js'
import { isSystemError } from '../support/errors.js'
import { textOf } from '../support/input/text.js'
import { parse } from './parse.js'

const BYTES_MAX = 64 * 2 ** 20

export interface SourceFile {
  readonly file: string
  /** The maps and lists at the top of the file. A template has one. */
  readonly documents: readonly Node[]
}

export const isFolder = (path: string): boolean =>
  E.exists<boolean>(Boolean)(E.tryCatch(() => statSync(path).isDirectory(), String))

export const isTemplate = ({ documents }: SourceFile): boolean =>
  documents.some((each) => entriesOf(each).has('Resources'))

/** Returns the path that one file gives for another. A URL or an absolute path is never followed. */
export const pathFrom = (file: string, relative: string): string | undefined =>
  isAbsolute(relative) || /^[a-z][a-z0-9+.-]*:|^\\|\0/i.test(relative) ? undefined : join(dirname(file), relative)

export class Files {
  readonly #opened = new Map<string, E.Either<Notice, SourceFile>>()
  #bytes = 0

  open(file: string): E.Either<Notice, SourceFile> {
    const opened = this.#opened.get(resolve(file)) ?? this.#read(file)
    this.#opened.set(resolve(file), opened)
    return opened
  }

  /** `locate` finds the file of a nested stack, given the location that a template has for it. */
  template(source: SourceFile, locate = pathFrom): E.Either<Notice, Template> {
    const { file, documents } = source
    // CDK writes a stack that has no resources without the section.
    if (!isTemplate(source) && (locate === pathFrom || documents[0]?.kind !== 'map'))
      return E.left({ file, message: 'It has no Resources.', remedy: 'Give a template.' })
    if (documents[1]) {
      const message = 'A second document starts here, and a template is one document.'
      return E.left({ file, line: documents[1].line, message, remedy: 'Put each in a file of its own.' })
    }
    const nested = (location: string) => {
      const path = locate(file, location)
      if (path === undefined) return E.left('Its location is not a relative path.')
      const template = E.flatMap(this.open(path), (child) => this.template(child, locate))
      return E.mapLeft((notice: Notice) => `${placeInWords(notice)}: ${notice.message}`)(template)
    }
    return E.right({ file, root: documents[0]!, nested })
  }

  #read(file: string): E.Either<Notice, SourceFile> {
    const refused = (message: string, remedy: string) => E.left({ file, message, remedy })
    try {
      const stats = statSync(file)
      if (!stats.isFile()) return refused('It is not a regular file.', 'Save it to a file first.')
      if (this.#bytes + stats.size > BYTES_MAX)
        return refused(`The sources are larger than ${BYTES_MAX} bytes.`, 'Read fewer at once.')
      this.#bytes += stats.size
      const text = textOf(readFileSync(file))
      if (text === undefined) return refused('It is not UTF-8 text.', 'Save it as UTF-8.')
      return E.map((documents: Node[]) => ({ file, documents }))(parse(text, file))
    } catch (error) {
      if (!isSystemError(error)) throw error
      return refused(
        error.code === 'ENOENT' ? 'There is no such file.' : `It cannot be read (${error.code}).`,
        'Check the path.',
      )
    }
  }
}
