import { parseResourceArn } from '../../aws/arn.js'
import type { ApiDestinationChange, HttpMethod } from './events.js'

export interface ApiDestination {
  readonly arn: string
  readonly name: string
  readonly description?: string
  /** Outlives the connection that it names. */
  readonly connectionArn: string
  /** Each `*` in its path stands for one of a subscriber's path parameters. */
  readonly endpoint: string
  readonly method: HttpMethod
  readonly ratePerSecond: number
  /** Present if its requests must be signed, even when the list is empty. The secrets are in the secret store. */
  readonly signingSecretRefs?: readonly string[]
  readonly createdMs: number
  readonly modifiedMs: number
}

export const evolve = (
  state: ApiDestination | undefined,
  event: ApiDestinationChange,
  timeMs: number,
): ApiDestination | undefined => {
  switch (event.type) {
    case 'ApiDestinationCreated': {
      const { type, ...given } = event
      return { ...given, name: parseResourceArn(event.arn).name, createdMs: timeMs, modifiedMs: timeMs }
    }
    case 'ApiDestinationUpdateAccepted':
      return state && { ...state, modifiedMs: timeMs }
    case 'ApiDestinationDescriptionChanged':
    case 'ApiDestinationConnectionChanged':
    case 'ApiDestinationEndpointChanged':
    case 'ApiDestinationMethodChanged':
    case 'ApiDestinationRateChanged': {
      const { type, ...changed } = event
      return state && { ...state, ...changed }
    }
    case 'ApiDestinationSigningSet':
      return state && { ...state, signingSecretRefs: event.secretRefs }
    case 'ApiDestinationSigningStopped': {
      if (state === undefined) return undefined
      const { signingSecretRefs, ...unsigned } = state
      return unsigned
    }
    case 'ApiDestinationDeleted':
      return undefined
  }
}

/** Every secret that the destination refers to. One that nothing refers to is erased. */
export const signingSecretRefsOf = (destination: ApiDestination | undefined): readonly string[] =>
  destination?.signingSecretRefs ?? []
