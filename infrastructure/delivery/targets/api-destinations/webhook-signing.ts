// Signs requests to API destinations as the Standard Webhooks specification says. AWS has no such thing.
import { hidden, plain } from '../../../../domain/targets/http/fields.js'
import { alsoMasking, type Mask } from '../../../../domain/targets/http/mask.js'
import { withHeaders, type RequestPlan } from '../../../../domain/targets/http/request.js'
import { keyOfSigningSecret, SIGNING_HEADERS } from '../../../../domain/aggregates/api-destination/signing.js'
import { signingSecretRefsOf, type ApiDestination } from '../../../../domain/aggregates/api-destination/state.js'
import { signatureOf, STANDARD_WEBHOOKS } from '../../../../domain/aggregates/event-source/webhook/signature.js'
import type { Context } from '../../../runtime/context.js'
import type { SecretStore } from '../../../storage/secrets/secret-store.js'
import type { DeliveryRef } from '../http/transport.js'

/** The id includes the subscription, since two of them may send a destination different bodies for one event. */
const messageIdOf = ({ eventIds, subscriptionId = '' }: DeliveryRef): string =>
  `msg_${eventIds.join('_')}_${subscriptionId}`

/** Extends a mask with the request's signatures, which a receiver may quote back. */
export const maskOfSigned = ({ request }: RequestPlan, mask: Mask): Mask => {
  const signatures = request.headers[SIGNING_HEADERS.signature]
  return signatures ? alsoMasking(mask, signatures.split(' ')) : mask
}

export const createWebhookSigner = (context: Context, secrets: SecretStore) => {
  const { clock, log, projections } = context
  // A change of secrets makes a new destination object, so nothing here is ever stale.
  const knownKeys = new WeakMap<ApiDestination, readonly Buffer[]>()
  const warnedOf = new WeakSet<ApiDestination>()

  return {
    /** Returns the keys, or `undefined` if a secret is missing. That is not cached, so a restored one is found. */
    async keysOf(destination: ApiDestination): Promise<readonly Buffer[] | undefined> {
      const known = knownKeys.get(destination)
      if (known) return known
      const found = await Promise.all(signingSecretRefsOf(destination).map((ref) => secrets.get(ref)))
      const keys = found.map((secret = '') => keyOfSigningSecret(secret))
      if (keys.length > 0 && keys.every((key) => key !== undefined)) {
        knownKeys.set(destination, keys)
        return keys
      }
      // Another node erases a secret once it is replaced, which this one may have yet to read.
      await context.catchUp()
      if (projections.apiDestinations.byArn(destination.arn) === destination && !warnedOf.has(destination)) {
        warnedOf.add(destination)
        log.warn(
          { targetArn: destination.arn },
          'A signed API destination is sent nothing, because its signing secret is missing',
        )
      }
      return undefined
    },

    /** Adds the signature headers. Call it as the request leaves, because the signature covers the time. */
    sign(keys: readonly Buffer[], plan: RequestPlan, deliveryRef: DeliveryRef, body?: Uint8Array): RequestPlan {
      const [id, seconds] = [messageIdOf(deliveryRef), String(Math.floor(clock.nowMs() / 1000))]
      const message = { messageId: id, timestamp: seconds, body: body ?? new Uint8Array() }
      const signatureBy = (key: Buffer) => `v1,${signatureOf(STANDARD_WEBHOOKS, key, message)}`
      return withHeaders(plan, [
        plain(SIGNING_HEADERS.id, id),
        plain(SIGNING_HEADERS.timestamp, seconds),
        // The signature is masked, because whoever read it in the ledger could replay the request.
        hidden(SIGNING_HEADERS.signature, keys.map(signatureBy).join(' ')),
      ])
    },
  }
}
