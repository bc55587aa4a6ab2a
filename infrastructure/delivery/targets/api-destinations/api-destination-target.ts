import * as E from 'fp-ts/lib/Either.js'
import type { Access } from '../../../../domain/aggregates/api-destination/http/access.js'
import {
  noAccess,
  noConnection,
  noDestination,
  noSigningSecret,
  notAuthorized,
} from '../../../../domain/targets/http/failures.js'
import { planRequest, type RequestPlan, type ResolvedHttpParameters } from '../../../../domain/targets/http/request.js'
import { classifyResponse } from '../../../../domain/targets/http/response.js'
import { writeResolved } from '../../../../domain/targets/resolved.js'
import type { ApiDestination } from '../../../../domain/aggregates/api-destination/state.js'
import { isIn } from '../../../../domain/catalogue.js'
import type { ConnectionChange } from '../../../../domain/aggregates/connection/events.js'
import { isUsable, type Connection } from '../../../../domain/aggregates/connection/state.js'
import type { AttemptResult, Failure, Period } from '../../../../domain/targets/attempt-result.js'
import { WAIT_MIN_MS } from '../../../../domain/delivery/delays.js'
import { memoize } from '../../../support/memoize.js'
import type { Context } from '../../../runtime/context.js'
import type { SecretStore } from '../../../storage/secrets/secret-store.js'
import type { DeliveryRef, HttpTransport } from '../http/transport.js'
import { createAuthorizer } from './authorizer.js'
import { mayAuthorizeAhead, whyWithheld } from './from-templates.js'
import { createWebhookSigner, maskOfSigned } from './webhook-signing.js'

/** Sends a prepared request at once. If the target has since changed, it sends nothing and gives `undefined`. */
export type Send = () => Promise<AttemptResult | undefined>

interface RequestOptions {
  readonly retriesEveryStatus?: boolean
  /** The result's `request` has these parameters, and the request that was sent is in its `parameters`. */
  readonly recordedAs?: ResolvedHttpParameters
  /** The result has the whole answer as its `output`, up to this size. */
  readonly outputBytesMax?: number
}

/** Makes the requests to API destinations. */
export interface ApiDestinationTarget {
  /** Starts authorizing connections, beginning with those that a crash interrupted. */
  start(): void
  /** Prepares a request. It rejects only for an internal error, such as a secret store that cannot be read. */
  prepare(
    deliveryRef: DeliveryRef,
    parameters: ResolvedHttpParameters | undefined,
    body: Uint8Array,
    options?: RequestOptions,
  ): Promise<Send>
}

const NO_PARAMETERS: ResolvedHttpParameters = {}

const CHANGES_OF_STATE: readonly ConnectionChange['type'][] = [
  'ConnectionCreated',
  'ConnectionCredentialsReplaced',
  'ConnectionAuthorized',
  'ConnectionAuthorizationFailed',
  'ConnectionDeauthorized',
  'ConnectionDeleted',
]

/** Returns whether a request prepared for `before` is still right. A change of status alone does not affect it. */
const makesSameRequests = (before: Connection | undefined, now: Connection | undefined): boolean =>
  before === now ||
  (before !== undefined &&
    now !== undefined &&
    before.credentialsVersion === now.credentialsVersion &&
    before.parameters === now.parameters &&
    isUsable(before) === isUsable(now))

type Plans = WeakMap<ResolvedHttpParameters, E.Either<Failure, RequestPlan>>

export const createApiDestinationTarget = (
  context: Context,
  secrets: SecretStore,
  transport: HttpTransport,
): ApiDestinationTarget => {
  const { clock, log, projections, settings } = context
  const authorizer = createAuthorizer(context, secrets, transport)
  const signer = createWebhookSigner(context, secrets)

  // Any change replaces the object that is one of the three keys, so no plan is ever stale or needs evicting.
  const plans = new WeakMap<Access, WeakMap<ApiDestination, Plans>>()
  const planFor = (destination: ApiDestination, access: Access, parameters: ResolvedHttpParameters) => {
    const byDestination = memoize(plans, access, () => new WeakMap<ApiDestination, Plans>())
    const byParameters = memoize(byDestination, destination, (): Plans => new WeakMap())
    return memoize(byParameters, parameters, () => planRequest(destination, access, parameters, settings.keepAlive))
  }

  const prepare: ApiDestinationTarget['prepare'] = async (
    deliveryRef,
    parameters = NO_PARAMETERS,
    payload,
    options = {},
  ) => {
    const { retriesEveryStatus, recordedAs, outputBytesMax } = options
    const { targetArn } = deliveryRef
    const destination = projections.apiDestinations.byArn(targetArn)
    // A deleted destination never comes back.
    if (destination === undefined) return () => Promise.resolve({ failure: noDestination(targetArn) })
    const connectionNow = () => projections.connections.byArn(destination.connectionArn)
    const connection = connectionNow()
    const hasChanged = () =>
      projections.apiDestinations.byArn(targetArn) !== destination || !makesSameRequests(connection, connectionNow())
    const failUnlessChanged =
      (failure: Failure, tokenWait?: Period): Send =>
      () =>
        Promise.resolve(hasChanged() ? undefined : { failure, tokenWait })
    const withheld = whyWithheld(context, destination)
    if (withheld) return failUnlessChanged(noAccess('ACCESS_DENIED', targetArn, withheld))
    if (connection === undefined) return failUnlessChanged(noConnection(destination.connectionArn))
    if (!isUsable(connection)) return failUnlessChanged(notAuthorized(connection))

    const keys = destination.signingSecretRefs && (await signer.keysOf(destination))
    if (destination.signingSecretRefs && !keys) return failUnlessChanged(noSigningSecret(targetArn))

    let access = authorizer.ready(connection)
    let tokenWait: Period | undefined
    if (access === undefined) {
      const fromMs = clock.nowMs()
      const opened = await authorizer.open(connection)
      const toMs = clock.nowMs()
      if (connection.authorizationType === 'OAUTH_CLIENT_CREDENTIALS' && toMs - fromMs >= WAIT_MIN_MS)
        tokenWait = { fromMs, toMs }
      if (opened === undefined) return prepare(deliveryRef, parameters, payload, options)
      // Another delivery may get a token while this one waits for its turn, and this one then need not fail.
      if (E.isLeft(opened))
        return () =>
          authorizer.ready(connectionNow() ?? connection)
            ? Promise.resolve(undefined)
            : failUnlessChanged(opened.left, tokenWait)()
      access = opened.right
    }

    const plan = planFor(destination, access, parameters)
    if (E.isLeft(plan)) return failUnlessChanged(plan.left)
    const shown = recordedAs && planFor(destination, access, recordedAs)
    if (shown && E.isLeft(shown)) return failUnlessChanged(shown.left)
    const body = plan.right.bodyFor(payload)
    if (E.isLeft(body)) return failUnlessChanged(body.left)

    return async () => {
      if (hasChanged() || authorizer.wasRefused(access)) return undefined
      const asSent = connectionNow() ?? connection
      const signed = keys ? signer.sign(keys, plan.right, deliveryRef, body.right) : plan.right
      const request = outputBytesMax ? { ...signed.request, responseBytesMax: outputBytesMax } : signed.request
      const outcome = await transport.exchange(request, body.right, deliveryRef)
      const retryEveryStatus = retriesEveryStatus || settings.retryEveryStatus
      const mask = maskOfSigned(signed, access.mask)
      let result = classifyResponse(outcome, signed, { mask, nowMs: clock.nowMs(), retryEveryStatus })
      if (shown && result.request) {
        const resolved = writeResolved({ parameters: { HttpParameters: parameters }, request: result.request })
        result = { ...result, request: shown.right.sent, parameters: resolved }
      }
      const reaction = authorizer.answered(asSent, access, destination.name, result)
      // The request has been made, so its result must be recorded. The next such answer will try this again.
      if (reaction)
        await reaction.catch((err: unknown) =>
          log.error({ err, targetArn }, "A connection's state could not be recorded"),
        )
      if (outputBytesMax && outcome.kind === 'response')
        return { ...result, tokenWait, output: { bytes: outcome.body, isCut: outcome.isCut, mask } }
      return tokenWait ? { ...result, tokenWait } : result
    }
  }

  const authorizeInBackground = (arn: string): void => {
    if (mayAuthorizeAhead(context, arn)) context.inBackground(`authorizing ${arn}`, () => authorizer.authorize(arn))
  }

  const react = ({ type, arn }: ConnectionChange): void => {
    if (!CHANGES_OF_STATE.includes(type)) return
    const connection = projections.connections.byArn(arn)
    const { status = 'DELETED', reason } = connection ?? {}
    const isStopped = connection === undefined || !isUsable(connection)
    if (isStopped || type === 'ConnectionCredentialsReplaced') authorizer.forget(arn)
    if (status === 'AUTHORIZING') authorizeInBackground(arn)
    const consequence = isStopped
      ? 'its API destinations are sent nothing until UpdateConnection gives it credentials'
      : 'attempts go on, and one that succeeds authorizes it again'
    if (status === 'DEAUTHORIZED') log.warn({ connectionArn: arn, reason }, `Connection deauthorized: ${consequence}`)
    else log.info({ connectionArn: arn }, `Connection ${status.toLowerCase()}`)
  }

  const start = (): void => {
    context.onRecorded((recorded) => {
      if (isIn('connection', recorded)) react(recorded.event)
    })
    for (const { arn, status } of projections.connections.all())
      if (status === 'AUTHORIZING') authorizeInBackground(arn)
  }

  return { start, prepare }
}
