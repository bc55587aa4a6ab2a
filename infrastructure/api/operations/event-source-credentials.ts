import * as E from 'fp-ts/lib/Either.js'
import { EventSourceRequest, RotateCredentialsRequest } from '../../../domain/aggregates/event-source/requests.js'
import { NOT_A_WEBHOOK } from '../../../domain/aggregates/event-source/state.js'
import { authOf, credentialMemberOf } from '../../../domain/aggregates/event-source/webhook/credentials.js'
import { extractRotationSecret } from '../../../domain/aggregates/event-source/webhook/extract-secrets.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { secretArnOf } from '../../../projections/resources/responses/event-source.js'
import type { Context } from '../../runtime/context.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import { operation } from '../operation.js'
import { eventSourceCommands, runAndEraseUnused } from './commands.js'
import { endGraceWhenDue } from './follow-ups.js'

const secretGone = (advice: string) =>
  refuse('InvalidState', `The secret of this EventSource is not in the secret store. ${advice}`)

const USERNAME_GONE = secretGone('A rotation keeps the username, so delete the EventSource and create it again.')

export const credentialOperations = (context: Context, secrets: SecretStore) => {
  const { random, projections } = context
  const read = (ref: string | undefined) => (ref === undefined ? Promise.resolve(undefined) : secrets.get(ref))

  return {
    RotateWebhookCredentials: operation(RotateCredentialsRequest, async (request, call) => {
      const found = projections.eventSources.byArn(request.EventSourceArn, call.caller)
      if (E.isLeft(found)) return found
      const { id, arn, webhook } = found.right
      const extracted = extractRotationSecret(request, found.right, await read(webhook?.saltRef), () => random.uuid())
      if (E.isLeft(extracted)) return extracted
      if (webhook?.usernameRef && (await read(webhook.usernameRef)) === undefined) return USERNAME_GONE

      const { withRefs } = extracted.right
      await secrets.put(extracted.right.secrets)
      const rotation = (nowMs: number) => ({ type: 'Rotate', ...withRefs, nowMs }) as const
      try {
        const rotated = await runAndEraseUnused(context, secrets, call, arn, rotation, [withRefs.secretRef])
        return E.as(rotated, { SecretArn: secretArnOf(found.right) })
      } finally {
        // This runs even after a failure, because a rotation may have been recorded without our learning so.
        const source = projections.eventSources.byId(id)
        if (source?.webhook?.secretRef === withRefs.secretRef) await endGraceWhenDue(context, secrets, source)
      }
    }),

    /** This operation stands in for Secrets Manager. Nothing is given out until the ledger has recorded who asked. */
    RevealWebhookCredential: operation(EventSourceRequest, async ({ EventSourceArn }, call) => {
      const revealed = await eventSourceCommands.run(context, call, EventSourceArn, () => ({ type: 'Reveal' }))
      if (E.isLeft(revealed)) return revealed
      const { webhook, configuration } = revealed.right
      const auth = authOf(configuration)
      if (!webhook || !auth) return NOT_A_WEBHOOK
      const [secret, Username] = await Promise.all([read(webhook.secretRef), read(webhook.usernameRef)])
      if (webhook.usernameRef && Username === undefined) return USERNAME_GONE
      return secret === undefined
        ? secretGone('Give it one with RotateWebhookCredentials.')
        : E.right({
            SecretArn: secretArnOf(revealed.right),
            Username,
            Credential: { [credentialMemberOf(auth)]: secret },
          })
    }),
  }
}
