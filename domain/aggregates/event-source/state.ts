import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../aws/arn.js'
import type { CreatedWithToken, TokenUse } from '../../aws/client-token.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { withoutKeys, type Tags } from '../../aws/tags.js'
import { DAY_MS } from '../../support/time.js'
import type { EventSourceChange, WebhookRefs } from './events.js'
import type { Configuration } from './requests.js'

const GRACE_MS = 15 * 60_000

export interface Webhook extends WebhookRefs {
  /** The credential that the last rotation replaced, which is accepted until `untilMs`. */
  readonly previous?: { readonly secretRef: string; readonly untilMs: number }
  /** The recent rotations, oldest first. Each new one drops those that are more than a day old. */
  readonly rotations: readonly CreatedWithToken[]
}

/** An event source has no `state` member. Every change is complete when it is answered, so it is always ACTIVE. */
export interface EventSource {
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly busArn: string
  readonly busId: string
  readonly configuration: Configuration
  readonly description?: string
  readonly tags: Tags
  readonly webhook?: Webhook
  readonly revoked: boolean
  readonly clientToken?: TokenUse
  readonly createdMs: number
  readonly modifiedMs: number
}

export const recentRotations = ({ rotations }: Webhook, nowMs: number): CreatedWithToken[] =>
  rotations.filter(({ createdMs }) => nowMs - createdMs < DAY_MS)

/** Returns `undefined` while no event source has the stream's name. */
export const evolve = (
  source: EventSource | undefined,
  event: EventSourceChange,
  timeMs: number,
): EventSource | undefined => {
  if (event.type === 'EventSourceCreated') {
    const { type, webhook, ...created } = event
    return {
      ...created,
      busId: parseResourceArn(created.busArn).id,
      webhook: webhook && { ...webhook, rotations: [] },
      revoked: false,
      createdMs: timeMs,
      modifiedMs: timeMs,
    }
  }
  if (!source) throw new Error(`${event.type} was recorded for event source ${event.id}, which does not exist`)
  const withWebhook = (change: (webhook: Webhook) => Partial<Webhook>): EventSource => ({
    ...source,
    webhook: source.webhook && { ...source.webhook, ...change(source.webhook) },
  })
  switch (event.type) {
    case 'EventSourceUpdateAccepted':
      return { ...source, modifiedMs: timeMs }
    case 'EventSourceDescriptionChanged':
      return { ...source, description: event.description }
    case 'EventSourceConfigurationReplaced':
      return { ...source, configuration: event.configuration }
    case 'EventSourceTagged':
      return { ...source, tags: { ...source.tags, ...event.tags } }
    case 'EventSourceUntagged':
      return { ...source, tags: withoutKeys(source.tags, event.keys) }
    case 'WebhookCredentialRotated':
      return withWebhook((webhook) => ({
        secretRef: event.secretRef,
        previous: event.isReinstated ? undefined : { secretRef: webhook.secretRef, untilMs: timeMs + GRACE_MS },
        rotations: [...recentRotations(webhook, timeMs), { createdMs: timeMs, clientToken: event.clientToken }],
      }))
    case 'WebhookGraceEnded':
      return withWebhook(() => ({ previous: undefined }))
    case 'WebhookCredentialRevealed':
      return source
    case 'EventSourceRevoked':
      return { ...source, revoked: true, modifiedMs: timeMs }
    case 'EventSourceDeleted':
      return undefined
  }
}

/**
 * Returns the previous credential while it is still accepted. It expires on time even if `WebhookGraceEnded` is
 * recorded late.
 */
export const inGrace = ({ previous }: Webhook, nowMs: number): Webhook['previous'] =>
  previous && nowMs < previous.untilMs ? previous : undefined

export const secretRefsOf = (source: EventSource | undefined): string[] => {
  const { secretRef, saltRef, usernameRef, previous } = source?.webhook ?? {}
  return [secretRef, saltRef, usernameRef, previous?.secretRef].flatMap((ref) => ref ?? [])
}

export const unrevoked = (source: EventSource): Result<EventSource> =>
  source.revoked
    ? refuse('InvalidState', "The event bus's owner has revoked this EventSource, so it can only be deleted")
    : E.right(source)

export const eventSourceNotFound = (arn: string): Result<never> =>
  refuse('ResourceNotFound', `EventSource not found: ${arn}`)

export const NOT_A_WEBHOOK = refuse('InvalidInput', 'EventSourceArn must name a webhook EventSource')
