// What creating and updating both need to know, beyond the request.
import * as E from 'fp-ts/lib/Either.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import type { Bus } from '../bus/state.js'
import type { Principal } from '../../policy/authorize.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { originOf } from './configuration.js'
import type { Configuration } from './requests.js'

export type OfferState = 'PENDING' | 'ACTIVE'

export interface DecisionContext {
  readonly caller: AccountRegion & Principal
  readonly bus: Bus | undefined
  /** The state of the partner source that the request names, if that was offered to the caller. */
  readonly offer: OfferState | undefined
}

/** Refuses a partner event source unless it was offered to the caller and no other event source has activated it. */
export const checkPartnerOffer = (configuration: Configuration, offer: OfferState | undefined): Result<unknown> => {
  if (!configuration.PartnerEventsConfiguration || offer === 'PENDING') return E.right(undefined)
  const partnerSource = `The partner event source ${originOf(configuration)}`
  return offer
    ? refuse('InvalidState', `${partnerSource} must be PENDING, but another EventSource has activated it`)
    : refuse('ResourceNotFound', `${partnerSource} has not been offered to this account. See OfferPartnerEventSource.`)
}
