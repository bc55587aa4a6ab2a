// An argument may hold a secret, which would come back in an error, and show in `ps` for as long as the command ran.
import { withoutPasswords } from '../storage/location.js'
import { maskedUrl } from './masked-url.js'

const ARGUMENTS = process.argv.slice(2)

/** JSON may be a request with credentials. */
const shown = (word: string): string => {
  if (/^\s*\{.*"/s.test(word)) return '{…}'
  return /^https?:\/\//i.test(word) ? maskedUrl(word) : withoutPasswords(word)
}

const SECRET_ARGUMENTS = ARGUMENTS.filter((word) => word !== shown(word))

export const hideFromProcessList = (): void => {
  if (SECRET_ARGUMENTS.length > 0) process.title = ['ledgerbus', ...ARGUMENTS.map(shown)].join(' ')
}

/** A URL that was given in place of a file comes back as a path, so it is known by what follows its scheme. */
export const withoutSecretArguments = (message: string): string =>
  SECRET_ARGUMENTS.reduce((text, word) => {
    const start = /^[^{]*?:\/+/.exec(word)?.[0].length ?? 0
    return text.replaceAll(word.slice(start), () => shown(word).slice(start))
  }, message)
