// undici's parser has no lenient mode. It fails a response for an unasked 100 Continue, a folded header, a bare LF or a
// repeated Content-Length, although the target has taken the request. So undici is given a rewritten head.
import { HEADERS_READ } from '../../../../domain/targets/http/exchange.js'

const STATUS_LINE = /^[\r\n]*(HTTP\/\d\.\d) +([1-9]\d\d)\b[^\n]*\n/
const FOLD = /\r?\n[ \t]+/g

const FRAMING = ['connection', 'content-encoding', 'content-length', 'keep-alive', 'transfer-encoding']
const USED_HEADER = new RegExp(
  `\\n(${[...FRAMING, ...HEADERS_READ].join('|')})[ \\t]*:([\\t\\x20-\\x7E\\x80-\\xFF]*)(?=\\r?\\n)`,
  'gi',
)

/** Rewrites the headers that we use strictly. Transfer-Encoding overrides Content-Length, and equal lengths merge. */
const usedHeaders = (head: string): string => {
  const lengths = new Set<string>()
  let hasTransferEncoding = false
  let lines = ''
  const unfolded = head.replace(FOLD, ' ')
  for (let found; (found = USED_HEADER.exec(unfolded));) {
    const name = found[1]!.toLowerCase()
    const value = found[2]!
    hasTransferEncoding ||= name === 'transfer-encoding'
    if (name === 'content-length') for (const length of value.split(',')) lengths.add(length.trim())
    else lines += `${name}: ${value.trim()}\r\n`
  }
  return hasTransferEncoding || lengths.size === 0 ? lines : `${lines}content-length: ${[...lengths].join()}\r\n`
}

/** Reads the status line and the headers of one response, and skips the 1xx responses before it. */
export class ResponseHead {
  /** The final status as soon as its line has arrived, and 0 until then. */
  status = 0
  /** The incomplete head so far, with one character for each byte. */
  #unread = ''

  /** Returns the rewritten head and the bytes after it, or undefined if the head is still incomplete. */
  read(bytes: Buffer): Buffer | undefined {
    let text = this.#unread + bytes.toString('latin1')
    for (;;) {
      const [line, version, status] = STATUS_LINE.exec(text) ?? []
      // If a whole line has arrived and is no status line, this is not HTTP, and undici reports that.
      if (line === undefined && text.trimStart().includes('\n')) return Buffer.from(text, 'latin1')
      if (line === undefined) break
      if (Number(status) >= 200) this.status = Number(status)
      const rest = text.slice(line.length - 1)
      const end = /\n\r?\n/.exec(rest)
      if (!end) break
      text = rest.slice(end.index + end[0].length)
      if (this.status === 0) continue
      return Buffer.from(`${version} ${status} \r\n${usedHeaders(rest.slice(0, end.index + 1))}\r\n${text}`, 'latin1')
    }
    this.#unread = text
    return undefined
  }
}
