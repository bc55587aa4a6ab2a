/** A long run of letters and digits that is no word or number, as the token in a Slack or Discord URL is. */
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
