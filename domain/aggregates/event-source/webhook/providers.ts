// How some well-known senders sign their webhooks.
import type { HmacAuth } from '../requests.js'
import { STANDARD_WEBHOOKS } from './signature.js'

interface Preset {
  readonly label: string
  readonly signature: HmacAuth
  /** The headers that say what an event is, or that tell two deliveries with one body apart. */
  readonly headers: readonly string[]
  /** Whether the provider makes the secret. Otherwise its user chooses one. */
  readonly issuesSecret: boolean
}

export const PROVIDERS = {
  github: {
    label: 'GitHub',
    signature: {
      Algorithm: 'SHA256',
      Encoding: 'HEX',
      SignedMessageComposition: 'BODY',
      SignatureHttpHeader: 'X-Hub-Signature-256',
      SignaturePrefix: 'sha256=',
    },
    headers: ['X-GitHub-Event', 'X-GitHub-Delivery'],
    issuesSecret: false,
  },
  stripe: {
    label: 'Stripe',
    // Its secrets start with whsec_ too, but the key is the whole text and is not decoded.
    signature: {
      Algorithm: 'SHA256',
      Encoding: 'HEX',
      SignedMessageComposition: 'TIMESTAMP_DOT_BODY',
      SignatureHttpHeader: 'Stripe-Signature',
      SignaturePrefix: 'v1=',
      Delimiter: ',',
      TimestampHttpHeader: 'Stripe-Signature',
      TimestampPrefix: 't=',
    },
    headers: [],
    issuesSecret: true,
  },
  shopify: {
    label: 'Shopify',
    signature: {
      Algorithm: 'SHA256',
      Encoding: 'BASE64',
      SignedMessageComposition: 'BODY',
      SignatureHttpHeader: 'X-Shopify-Hmac-Sha256',
    },
    headers: ['X-Shopify-Topic', 'X-Shopify-Shop-Domain', 'X-Shopify-Webhook-Id', 'X-Shopify-Event-Id'],
    issuesSecret: true,
  },
  'standard-webhooks': {
    label: 'the sender',
    signature: STANDARD_WEBHOOKS,
    headers: ['webhook-id'],
    issuesSecret: true,
  },
} as const satisfies Record<string, Preset>

export type Provider = keyof typeof PROVIDERS
