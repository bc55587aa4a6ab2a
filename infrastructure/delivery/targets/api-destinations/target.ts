import type { ResolvedHttpParameters } from '../../../../domain/targets/http/request.js'
import type { AttemptResult, Failure } from '../../../../domain/targets/attempt-result.js'
import type { DeliveryRef } from '../http/transport.js'

/**
 * Sends at once, with no wait before the request leaves. Resolves with nothing, unsent, if the target has changed
 * since it was prepared.
 */
export type Send = () => Promise<AttemptResult | undefined>

export interface Target {
  /** Rejects only for a fault of ours, such as a secret store that cannot be read. */
  prepare(
    deliveryRef: DeliveryRef,
    parameters: ResolvedHttpParameters | undefined,
    body: Uint8Array,
    retriesEveryStatus?: boolean,
  ): Promise<Send>
}

export const failing =
  (failure: Failure): Send =>
  () =>
    Promise.resolve({ failure })
