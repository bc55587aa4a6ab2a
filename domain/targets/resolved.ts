// What expressions or paths made of a target's parameters derives from the bus event's contents. So an attempt records
// it among its record's payloads, which are kept apart from the hashed body.
import type { SentRequest } from './attempt-result.js'
import type { TargetParameters } from './parameter-blocks.js'
import { isErased } from '../event-sourcing/erased.js'

interface Resolved {
  readonly parameters: TargetParameters
  /** The request that a rule or a pipe sent to an API destination. The one in the record's body shows the paths instead. */
  readonly request?: SentRequest
}

export const writeResolved = ({ parameters, request }: Resolved): Uint8Array =>
  Buffer.from(JSON.stringify({ ...parameters, request }))

export const readResolved = (payload: Uint8Array): Resolved => {
  if (isErased(payload)) return { parameters: {} }
  const written = JSON.parse(Buffer.from(payload).toString()) as TargetParameters & Pick<Resolved, 'request'>
  const { request, ...parameters } = written
  return { parameters, request }
}
