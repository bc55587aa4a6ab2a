// Masks secrets in arguments, which would otherwise be echoed in errors and show in `ps` while the command runs.
import { withoutPasswords } from '../storage/location.js'

/** Detects a long run of letters and digits that is no word or number, like the token in a Slack or Discord URL. */
const looksRandom = (segment: string): boolean =>
  /[0-9a-f]{8}(-[0-9a-f]{4}){3}-/i.test(segment) ||
  (segment.match(/[A-Za-z0-9]{16,}/g) ?? []).some((run) => /[A-Za-z]\d|\d[A-Za-z]|[A-Z]{2}/.test(run))

export const hasTokenInPath = ({ pathname }: URL): boolean => pathname.split('/').some(looksRandom)

/** Hides a URL's user, password and query, and what looks like a token in its path. It need not be a valid URL. */
export const maskedUrl = (url: string): string =>
  url
    .replace(URL.canParse(url) ? /\/\/[^/?#]*@/ : /\/\/.*@/s, '//***@')
    .replace(/[?#].*/s, '?***')
    .split('/')
    .map((part, index) => (index > 2 ? part.replace(/^[^?]+/, (name) => (looksRandom(name) ? '***' : name)) : part))
    .join('/')

const ARGUMENTS = process.argv.slice(2)

const isParameter = (word: string): boolean =>
  word.startsWith('--parameter=') || ARGUMENTS.some((each, at) => each === word && ARGUMENTS[at - 1] === '--parameter')

const SECRET_LENGTH_MIN = 16

/** No option takes a secret itself, but somebody may give one to `--secret-file`, or try `--secret`. */
const followsSecretOption = (word: string): boolean =>
  ARGUMENTS.some((each, at) => each === word && /^--secret(-file|-from-env)?$/.test(ARGUMENTS[at - 1] ?? '')) &&
  word.length >= SECRET_LENGTH_MIN &&
  !/^[A-Z_][A-Z\d_]*$/.test(word)

/** Masks one argument. JSON is hidden whole, because it may be a request with credentials. */
const shown = (word: string): string => {
  // Only the template says which of its parameters are secret.
  if (isParameter(word)) return word.replace(/^((?:--parameter=)?[^=]*=).*/s, '$1***')
  if (followsSecretOption(word)) return '***'
  if (/^--secret(-file|-from-env)?=/.test(word)) return word.replace(/=.*/s, '=***')
  // A field may be a header with a token.
  if (/^(--set=)?\w[^=\s]*Parameters[^=]*=/.test(word)) return word.replace(/^((?:--set=)?[^=]*=).*/s, '$1***')
  if (/^\s*\{.*"/s.test(word)) return '{…}'
  return /^https?:\/\//i.test(word) ? maskedUrl(word) : withoutPasswords(word)
}

const SECRET_ARGUMENTS = ARGUMENTS.filter((word) => word !== shown(word))

export const hideFromProcessList = (): void => {
  if (SECRET_ARGUMENTS.length > 0) process.title = ['ledgerbus', ...ARGUMENTS.map(shown)].join(' ')
}

/**
 * Masks secret arguments in a message. A URL given in place of a file is echoed as a path, so it is matched by what
 * follows its scheme.
 */
export const withoutSecretArguments = (message: string): string =>
  SECRET_ARGUMENTS.reduce((text, word) => {
    const start = isParameter(word) ? 0 : (/^[^{]*?:\/+/.exec(word)?.[0].length ?? 0)
    return text.replaceAll(word.slice(start), () => shown(word).slice(start))
  }, message)
