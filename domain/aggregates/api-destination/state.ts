import { parseResourceArn } from '../../aws/arn.js'
import type { ApiDestinationChange, HttpMethod } from './events.js'

export interface ApiDestination {
  readonly arn: string
  readonly name: string
  readonly description?: string
  /** It stays set when the connection is deleted. */
  readonly connectionArn: string
  /** Each `*` in its path stands for one of a subscriber's path parameters. */
  readonly endpoint: string
  readonly method: HttpMethod
  readonly ratePerSecond: number
  /** Present if its requests must be signed, even when the list is empty. The secrets are in the secret store. */
  readonly signingSecretRefs?: readonly string[]
  /** By reference, when each secret that a rotation replaced stops signing. */
  readonly retiringAtMs?: Readonly<Record<string, number>>
  readonly createdMs: number
  readonly modifiedMs: number
}

export const evolve = (
  destination: ApiDestination | undefined,
  event: ApiDestinationChange,
  timeMs: number,
): ApiDestination | undefined => {
  switch (event.type) {
    case 'ApiDestinationCreated': {
      const { type, ...given } = event
      return { ...given, name: parseResourceArn(event.arn).name, createdMs: timeMs, modifiedMs: timeMs }
    }
    case 'ApiDestinationUpdateAccepted':
      return destination && { ...destination, modifiedMs: timeMs }
    case 'ApiDestinationDescriptionChanged':
    case 'ApiDestinationConnectionChanged':
    case 'ApiDestinationEndpointChanged':
    case 'ApiDestinationMethodChanged':
    case 'ApiDestinationRateChanged': {
      const { type, ...changed } = event
      return destination && { ...destination, ...changed }
    }
    case 'ApiDestinationSigningSet':
      return destination && { ...destination, signingSecretRefs: event.secretRefs, retiringAtMs: event.retiringAtMs }
    case 'ApiDestinationSecretsRetired':
      return (
        destination && {
          ...destination,
          signingSecretRefs: destination.signingSecretRefs?.filter((ref) => !event.secretRefs.includes(ref)),
          retiringAtMs: Object.fromEntries(retiringOf(destination).filter(([ref]) => !event.secretRefs.includes(ref))),
        }
      )
    case 'ApiDestinationSigningStopped': {
      if (destination === undefined) return undefined
      const { signingSecretRefs, retiringAtMs, ...unsigned } = destination
      return unsigned
    }
    case 'ApiDestinationDeleted':
      return undefined
  }
}

/** Lists the secrets that the destination refers to. A secret that nothing refers to is erased. */
export const signingSecretRefsOf = (destination: ApiDestination | undefined): readonly string[] =>
  destination?.signingSecretRefs ?? []

/** Lists the secrets that a rotation replaced and that still sign, each with the end of its overlap. */
export const retiringOf = ({ retiringAtMs = {} }: ApiDestination): [secretRef: string, atMs: number][] =>
  Object.entries(retiringAtMs)
