import type { RefusalCode } from '../../domain/event-sourcing/refusal.js'
import { statusOf } from '../api/aws/protocols.js'
import { isAt, plainText, type Endpoint } from '../api/endpoint.js'
import { PERMISSION_PATH, type Permission } from './mode.js'

/** AWS's wording is meant for an SDK's user, and this is read by someone at a sign-in form. */
const IN_PLAIN_WORDS: Partial<Record<RefusalCode, string>> = {
  UnrecognizedClient: "This server has no access key with that id. The ids are in the server's setting accessKeys.",
  InvalidSignature: 'That is not the secret of this access key. Check that it was pasted whole, with nothing added.',
}

/** Tells the page what its access key may do, so that it offers nothing that would be refused. */
export const consolePermission: Endpoint = {
  takes: isAt(PERMISSION_PATH),
  needsCaller: true,
  bodyBytesMax: 0,
  refusal: ({ code, message }) => plainText(statusOf(code), IN_PLAIN_WORDS[code] ?? message),
  answer: (_, { readOnly }) => plainText(200, (readOnly ? 'read' : 'write') satisfies Permission),
}
