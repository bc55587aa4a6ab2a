// It imports only a type, because the command line needs it before anything else.
import type { Kind } from '../../resources/directory.js'

export const KINDS = [
  'bus',
  'subscriber',
  'event-source',
  'api-destination',
  'connection',
] as const satisfies readonly Kind[]
