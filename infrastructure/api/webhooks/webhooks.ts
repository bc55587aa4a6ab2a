// Takes a provider's request from its URL to the bus.
import * as E from 'fp-ts/lib/Either.js'
import { callerFor } from '../../../domain/aggregates/event-source/feed.js'
import { inGrace, type EventSource, type Webhook } from '../../../domain/aggregates/event-source/state.js'
import {
  authenticationProblem,
  type AcceptedCredentials,
} from '../../../domain/aggregates/event-source/webhook/authenticate.js'
import {
  validateWebhookRequest,
  authorizeWebhook,
  submitWebhook,
  TOO_LARGE,
  webhookHeaders,
} from '../../../domain/aggregates/event-source/webhook/request.js'
import type { EntryResult } from '../../../domain/publishing/publish.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { memoize } from '../../support/memoize.js'
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import type { Call } from '../operation.js'
import { decompressed } from './decompress.js'
import { createRejectionLog } from './rejections.js'

export interface IncomingWebhook {
  readonly urlId: string
  readonly method: string
  readonly rawHeaders: readonly string[]
  /** It is absent if it was too large to keep. */
  readonly body?: Uint8Array
  readonly requestId: string
}

type Receipt = Promise<Result<EntryResult | undefined>>

export interface Webhooks {
  /** It never rejects: a fault of ours is an `Internal` refusal. */
  receive(incoming: IncomingWebhook): Receipt
  /** Says where the server listens. That is the base of every URL unless `publicUrl` is set. */
  servedAt(endpoint: string): void
  readonly baseUrl: () => string
}

const NO_SUCH_WEBHOOK = refuse('ResourceNotFound', 'There is no such webhook')

export const createWebhooks = (context: Context, publisher: Publisher, secrets: SecretStore): Webhooks => {
  const { clock, log, settings } = context
  const { buses, eventSources } = context.projections
  const logRejection = createRejectionLog(context)
  let ownEndpoint = 'http://127.0.0.1'

  // Any change of credentials makes a new webhook object, so what was read goes with the old one.
  const revealed = new WeakMap<Webhook, Map<string, string>>()
  const reveal = async (webhook: Webhook, ref: string): Promise<string | undefined> => {
    const known = memoize(revealed, webhook, () => new Map<string, string>())
    const unreadable = (err: unknown) => void log.error({ err }, "A webhook's credential could not be read")
    const secret = known.get(ref) ?? (await secrets.get(ref).catch(unreadable))
    if (secret !== undefined) known.set(ref, secret)
    return secret
  }

  /** Reads the credentials that the webhook accepts now. Returns `undefined` if the current one cannot be read. */
  const acceptedBy = async (webhook: Webhook): Promise<AcceptedCredentials | undefined> => {
    const { secretRef, usernameRef } = webhook
    const refs = [secretRef, inGrace(webhook, clock.nowMs())?.secretRef, usernameRef]
    const [current, previous, username] = await Promise.all(refs.map(async (ref) => ref && reveal(webhook, ref)))
    if (!current || (usernameRef && !username)) return undefined
    return { secrets: previous ? [current, previous] : [current], username }
  }

  const publish = async (source: EventSource, { method, rawHeaders, body }: IncomingWebhook, origin: Call): Receipt => {
    const configuration = source.configuration.WebhookEventsConfiguration
    if (!source.webhook || !configuration || !buses.byId(source.busId))
      return refuse('ResourceNotFound', 'The event bus has been deleted')
    if (!body) return TOO_LARGE
    const received = decompressed({ headers: webhookHeaders(rawHeaders), body })
    if (E.isLeft(received)) return received
    const request = received.right
    const metadata = validateWebhookRequest(method, request, configuration)
    if (E.isLeft(metadata)) return metadata

    const accepted = await acceptedBy(source.webhook)
    const problem = accepted
      ? authenticationProblem(request, configuration.AuthConfiguration, accepted, clock.nowMs())
      : 'The credential cannot be read from the secret store'
    if (problem) return refuse('AccessDenied', problem)

    // Either may have changed while the secret was being read.
    const [latest, bus] = [eventSources.byId(source.id), buses.byId(source.busId)]
    if (!latest || !bus) return NO_SUCH_WEBHOOK
    const submitted = E.flatMap(authorizeWebhook(bus, latest, configuration, metadata.right), () =>
      submitWebhook(source, configuration, request, metadata.right),
    )
    if (E.isLeft(submitted)) return submitted
    const { account, region } = origin.caller
    const put = await publisher.put(bus.arn, {
      origin,
      account,
      region,
      submitted: submitted.right,
      authorize: E.right,
    })
    return E.isLeft(put) ? put : E.right(put.right[0])
  }

  return {
    async receive(incoming) {
      const { urlId, requestId } = incoming
      try {
        await context.catchUp()
        const source = eventSources.byUrlId(urlId)
        if (!source) return NO_SUCH_WEBHOOK
        const origin = { cause: 'PutWebhookEvents', caller: callerFor(source, requestId) }
        const receipt = await publish(source, incoming, origin)
        if (E.isLeft(receipt)) await logRejection(origin, source.arn, receipt.left)
        return receipt
      } catch (err) {
        log.error({ err, requestId }, 'A webhook request failed')
        return refuse('Internal', 'The request failed inside ledgerbus')
      }
    },
    servedAt: (endpoint) => void (ownEndpoint = endpoint),
    baseUrl: () => (settings.publicUrl ?? ownEndpoint).replace(/\/$/, ''),
  }
}
