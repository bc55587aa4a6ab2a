import * as t from 'io-ts'
import { SIGNING_SECRETS_MAX } from '../../domain/aggregates/api-destination/signing.js'
import { Account } from '../../domain/aws/members.js'
import { flag, isMap, list, structure } from '../../domain/aws/shape.js'
import { Name } from '../../domain/aws/classic-api.js'
import type { Answer, Invocation } from '../../domain/targets/invocation.js'
import { isLogicalId } from '../../domain/targets/routes.js'
import { TARGET_SERVICES } from '../../domain/targets/target-types.js'
import { ConfiguredSecret } from './configured-secret.js'

/**
 * A function that acts as a target. It accepts every entry by returning nothing, and fails them all by throwing.
 * `signal` aborts at the deadline.
 */
export type RouteFunction = (invocation: Invocation, signal: AbortSignal) => Answer | void | Promise<Answer | void>

/** An HTTP URL, or a function. */
export type Route = string | RouteFunction

/** The services that can have an endpoint. Kafka cannot, because only a route reaches it. DynamoDB is only a source. */
const SERVICES = [...TARGET_SERVICES.filter((service) => service !== 'kafka'), 'dynamodb']

const Signing = structure(
  { destination: Name },
  { account: Account, secrets: list(ConfiguredSecret, { min: 1, max: SIGNING_SECRETS_MAX }), unsigned: flag },
)

export interface TargetSettings {
  /** Routes by a template's logical id, or by target ARN, in which `*` matches any text. The first that matches is used. */
  readonly routes: Readonly<Record<string, Route>>
  /** Where each service's API is. */
  readonly endpoints: Readonly<Partial<Record<string, string>>>
  /** Calls AWS itself for a service with no endpoint, and signs every call with the usual credential chain. */
  readonly useAws: boolean
  /** The accounts that may use endpoints, `useAws` and every route. The default is the sole account, or none. */
  readonly trustedAccounts?: readonly string[]
  /** As on AWS, a connection whose credentials are refused sends nothing until UpdateConnection gives them again. */
  readonly stopWhenDeauthorized: boolean
  /** Declares API destinations signed as Standard Webhooks, or unsigned. One that is left out stays as it is. */
  readonly signing: readonly t.TypeOf<typeof Signing>[]
}

export const TARGET_DEFAULTS: TargetSettings = {
  routes: {},
  endpoints: {},
  useAws: false,
  stopWhenDeauthorized: false,
  signing: [],
}

const isHttpUrl = (value: unknown): value is string =>
  typeof value === 'string' && URL.canParse(value) && /^https?:$/.test(new URL(value).protocol)

/** Makes a codec for a map. Its errors never quote a value, or a URL in a key, since either may hold a password. */
const mapOf = <Value>(problemOf: (key: string, value: unknown) => string | undefined) =>
  new t.Type<Readonly<Record<string, Value>>>(
    'map',
    (value): value is Record<string, Value> => isMap(value),
    (value, context) => {
      if (!isMap(value)) return t.failure(undefined, context, 'be an object')
      const errors = Object.entries(value).flatMap(([key, member]) => {
        const message = problemOf(key, member)
        return message
          ? [
              {
                value: undefined,
                context: t.appendContext(context, key.replace(/:\/\/.*/s, '://…'), t.unknown),
                message,
              },
            ]
          : []
      })
      return errors.length > 0 ? t.failures(errors) : t.success(value as Record<string, Value>)
    },
    t.identity,
  )

export const TARGET_MEMBERS = {
  routes: mapOf<Route>((pattern, route) => {
    if (!/^(arn:|\*)/.test(pattern) && !isLogicalId(pattern))
      return 'be named by a logical id, or by a target ARN, in which * is any text'
    return typeof route === 'function' || isHttpUrl(route) ? undefined : 'be an http or https URL'
  }),
  endpoints: mapOf<string>((service, url) => {
    if (!SERVICES.some((known) => known === service)) return `be named by one of ${SERVICES.join(', ')}`
    if (!isHttpUrl(url)) return 'be an http or https URL'
    const { username, password, search, hash } = new URL(url)
    return username + password + search + hash === '' ? undefined : 'have no user, password or query'
  }),
  useAws: flag,
  trustedAccounts: list(Account, { max: 10_000 }),
  stopWhenDeauthorized: flag,
  signing: list(Signing, { max: 100_000 }),
}
