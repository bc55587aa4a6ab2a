import { startOf } from '../../domain/support/excerpt.js'
import { refuse, type Result } from '../../domain/event-sourcing/refusal.js'

/** The Custom Event Bus API, or the classic one, which manages connections and API destinations. */
export type Api = 'v2' | 'classic'

/** The API that has, or would have, an operation of this name. Where both do, it is the Custom Event Bus's. */
export const apiOf = (operation: string): Api =>
  /Connection|ApiDestination|Rule|Target|Archive|Replay|^TestEventPattern$/.test(operation) ? 'classic' : 'v2'

const SUPPORTED: Record<Api, string> = {
  v2: 'It has every operation of the Custom Event Bus API, so check the spelling.',
  classic:
    'Of the classic API it has only connections, API destinations and TestEventPattern: no classic buses, rules or ' +
    'pipes. For buses, subscribers and publishing, use the EventBridgeV2 client.',
}

export const unknownOperation = (api: Api, name: string): Result<never> =>
  refuse('UnknownOperation', `ledgerbus has no operation ${startOf(name, 128)}. ${SUPPORTED[api]}`)
