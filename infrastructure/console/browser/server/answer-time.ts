// An age such as `1h` is counted on the server's clock, which may differ from the browser's.
import { ASKED_AT } from '../../../api/query-lines.js'

let lastMs = 0

/** Only a question that takes a time moves the moment that a page shows. */
export const noteAnswerTime = (request: object, { headers }: Response): void => {
  if (['since', 'until', 'at'].some((member) => member in request))
    lastMs = Date.parse(headers.get(ASKED_AT) ?? '') || lastMs
}

/** The server's time when it was last asked such a question. */
export const answerTimeMs = (): number => lastMs
