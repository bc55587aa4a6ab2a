import { parseResourceArn } from '../api/arn.js'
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
    case 'ApiDestinationDeleted':
      return undefined
  }
}
