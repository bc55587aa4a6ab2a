// Signs requests to API destinations as the Standard Webhooks specification says. AWS has no such thing.
import { hidden, plain } from '../../../domain/api-destination/http/fields.js'
import { alsoMasking, type Mask } from '../../../domain/api-destination/http/mask.js'
import { withHeaders, type RequestPlan } from '../../../domain/api-destination/http/request.js'
import { parseArn, parseResourceArn } from '../../../domain/api/arn.js'
import { signatureOf, STANDARD_WEBHOOKS } from '../../../domain/event-source/webhook/signature.js'
import { LOCAL_ACCOUNT } from '../../api/access/authentication.js'
import { valueOf, type ConfiguredSecret } from '../../configured-secret.js'
import { OperatorError } from '../../operator-error.js'
import type { Context } from '../../runtime/context.js'
import type { Settings } from '../../runtime/settings.js'
import type { Errand } from '../http/transport.js'

const SIGNATURE_HEADER = 'webhook-signature'

const KEY_BYTES = { min: 24, max: 64 }

const keyOf = (secret: ConfiguredSecret, path: string): Buffer => {
  const encoded = valueOf(secret, path)
    .trim()
    .replace(/^whsec_/, '')
  const key = Buffer.from(encoded, 'base64')
  if (key.toString('base64') !== encoded || key.length < KEY_BYTES.min || key.length > KEY_BYTES.max)
    throw new OperatorError(`${path} must be whsec_ and ${KEY_BYTES.min} to ${KEY_BYTES.max} bytes in Base64.`)
  return key
}

/** The subscriber is part of it, since two subscribers may send a destination different things for one event. */
const messageIdOf = ({ eventIds, subscriberArn }: Errand): string =>
  `msg_${eventIds.join('_')}_${parseResourceArn(subscriberArn).id}`

const signingOf = ({ signing, resources }: Settings) =>
  signing.map((item, index) => ({
    ...item,
    account: item.account ?? resources?.account ?? LOCAL_ACCOUNT,
    path: `signing[${index}]`,
  }))

/** A slip in a name would leave requests unsigned. A deleted destination is no slip, and must not stop a restart. */
export const checkSignedDestinations = ({ projections, settings }: Context): void => {
  for (const { destination, account, path } of signingOf(settings)) {
    const namesakes = projections.directory.named(destination)
    if (!namesakes.some(({ kind, arn }) => kind === 'api-destination' && parseArn(arn).account === account))
      throw new OperatorError(
        `${path}.destination is '${destination}', and account ${account} has no such API destination. Declare it, or create it first.`,
      )
  }
}

/** A receiver may quote the signatures back. */
export const maskOfSigned = ({ request }: RequestPlan, mask: Mask): Mask => {
  const signatures = request.headers[SIGNATURE_HEADER]
  return signatures ? alsoMasking(mask, signatures.split(' ')) : mask
}

export const createWebhookSigner = ({ clock, settings }: Context) => {
  // The account is part of the name, or another could call its own destination the same and have its events signed.
  const keysByDestination = new Map<string, Buffer[]>()
  for (const { destination, account, secrets, path } of signingOf(settings)) {
    const name = `${account}/${destination}`
    if (keysByDestination.has(name)) throw new OperatorError(`${path} names '${destination}' a second time.`)
    const keys = secrets.map((secret, place) => keyOf(secret, `${path}.secrets[${place}]`))
    keysByDestination.set(name, keys)
  }
  const nameOf = ({ arn, name }: { arn: string; name: string }) => `${parseArn(arn).account}/${name}`

  return {
    /** Call it as the request leaves, because the signature covers the time. */
    sign(
      destination: { arn: string; name: string },
      invocation: RequestPlan,
      errand: Errand,
      body?: Uint8Array,
    ): RequestPlan {
      const keys = keysByDestination.size > 0 && keysByDestination.get(nameOf(destination))
      if (!keys) return invocation
      const [id, seconds] = [messageIdOf(errand), String(Math.floor(clock.nowMs() / 1000))]
      const message = { messageId: id, timestamp: seconds, body: body ?? new Uint8Array() }
      const signatureBy = (key: Buffer) => `v1,${signatureOf(STANDARD_WEBHOOKS, key, message)}`
      return withHeaders(invocation, [
        plain('webhook-id', id),
        plain('webhook-timestamp', seconds),
        // Whoever read it in the ledger could repeat the request.
        hidden(SIGNATURE_HEADER, keys.map(signatureBy).join(' ')),
      ])
    },
  }
}
