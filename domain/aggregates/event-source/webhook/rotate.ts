import * as E from 'fp-ts/lib/Either.js'
import { isRepeat, tokenUseOf } from '../../../aws/client-token.js'
import { refuse, type Decision } from '../../../event-sourcing/refusal.js'
import type { EventSourceChange } from '../events.js'
import { recentRotations, type Webhook } from '../state.js'
import type { RotationWithSecretRef } from './extract-secrets.js'

/** AWS does not publish its limit, so this is the same as for filter changes. */
const ROTATIONS_PER_DAY_MAX = 24

export interface RotateCredential extends RotationWithSecretRef {
  readonly type: 'Rotate'
  readonly nowMs: number
}

export const rotate = (command: RotateCredential, id: string, webhook: Webhook): Decision<EventSourceChange> => {
  const { request, secretRef, nowMs } = command
  const clientToken = tokenUseOf(request)
  const rotations = recentRotations(webhook, nowMs)
  const earlier = clientToken && rotations.findLast((each) => each.clientToken?.token === clientToken.token)
  const repeat = isRepeat(request, earlier, nowMs)
  if (E.isLeft(repeat)) return repeat

  // Whoever retries a supplied value is about to use it, so it must work even if another rotation has come between.
  const isReinstated = repeat.right && request.fingerprint !== undefined && earlier !== rotations.at(-1)
  if (repeat.right && !isReinstated) return E.right([])
  return rotations.length >= ROTATIONS_PER_DAY_MAX
    ? refuse('LimitExceeded', `A credential can be rotated at most ${ROTATIONS_PER_DAY_MAX} times in 24 hours`)
    : E.right([{ type: 'WebhookCredentialRotated', id, secretRef, isReinstated, clientToken }])
}
