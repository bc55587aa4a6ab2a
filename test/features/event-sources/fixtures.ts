import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { apiOf } from '../../../infrastructure/api/apis.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { KEYS, ORDERS, startAccounts } from '../api/accounts-fixtures.js'

export const MINUTE_MS = 60_000

export const webhook = (AuthConfiguration, more = {}, account = ORDERS) => ({
  WebhookEventsConfiguration: { AuthConfiguration, RoleArn: `arn:aws:iam::${account}:role/hook`, ...more },
})
export const token = (SecretValue?) => ({ StaticTokenAuthConfiguration: { TokenHttpHeader: 'X-Token', SecretValue } })
export const service = (more = {}) => ({ AwsServiceEventsConfiguration: { AwsService: 'aws.s3', ...more } })

export const GITHUB = {
  Algorithm: 'SHA256',
  Encoding: 'HEX',
  SignatureHttpHeader: 'X-Hub-Signature-256',
  SignaturePrefix: 'sha256=',
  SignedMessageComposition: 'BODY',
}

export const STRIPE = {
  Algorithm: 'SHA256',
  Encoding: 'HEX',
  SignatureHttpHeader: 'Stripe-Signature',
  TimestampHttpHeader: 'stripe-signature',
  Delimiter: ',',
  SignaturePrefix: 'v1=',
  TimestampPrefix: 't=',
  SignedMessageComposition: 'TIMESTAMP_DOT_BODY',
}

/** The accounts' server, with ways to make event sources on its bus and to send to them. */
export const startSources = async (settings = {}, ports = {}) => {
  const bus = await startAccounts(settings, ports)
  const { EventBusArn, orders } = bus

  /** Only the path is taken from the URL, so that it still serves after a restart on another port. */
  const send = (url, headers = {}, body = '{"ok":true}', method = 'POST') =>
    new Promise((resolve, reject) => {
      request(bus.endpoint + new URL(url).pathname, { method, headers }, async (response) =>
        resolve({ status: response.statusCode, ...JSON.parse(await text(response)) }),
      )
        .on('error', reject)
        .end(Buffer.from(body))
    })

  return Object.assign(bus, {
    send,

    async create(Name, Configuration, more = {}, { v2 } = orders) {
      const created = await v2.createEventSource({ Name, EventBusArn, Configuration, ...more })
      const url = created.EventSourceDetails?.WebhookDetails.WebhookUrl
      const status = async (...parts) => (await send(url, ...parts)).status
      return { created, url, status, arn: created.EventSourceArn, ref: { EventSourceArn: created.EventSourceArn } }
    },

    /** An operation that no SDK has. A refusal gives its code. */
    async call(keyId, operation, input) {
      const { account, label, readOnly, operator } = KEYS.find(({ id }) => id === keyId)
      const caller = { ...bus.owner, account, keyLabel: label, readOnly, operator }
      const result = await bus.runtime.service(apiOf(operation), operation, input, caller)
      return result.right ?? result.left.code
    },

    published: async () =>
      (await bus.recorded()).flatMap(({ event }) =>
        event.type === 'BusEventsPublished'
          ? event.entries.map((entry, index) => ({
              ...entry,
              account: event.account,
              data: Buffer.from(event.payloads[index]).toString(),
            }))
          : [],
      ),

    history: (resource, { inspector } = orders) => collect(inspector.history({ resource })),

    storedSecrets: async () => Promise.all((await bus.secrets.refs()).map((ref) => bus.secrets.get(ref))),
  })
}
