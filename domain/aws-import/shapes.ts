// What reading AWS's output needs beyond the shapes of requests.
import * as E from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { hash } from 'node:crypto'
import { PARTITION, REGION } from '../aws/arn.js'
import { NAME_PATTERN } from '../aws/classic-api.js'
import { text, timestamp, type Shape } from '../aws/shape.js'
import { readIsoTime } from '../support/iso-time.js'

export const ClassicBusArn = text({ pattern: `arn:${PARTITION}:events:${REGION}:[0-9]{12}:event-bus/${NAME_PATTERN}` })

export const RuleArn = text({ pattern: `arn:${PARTITION}:events:${REGION}:[0-9]{12}:rule(/${NAME_PATTERN}){1,2}` })

/** Makes a short key of whatever identifies a piece of evidence. */
export const keyOf = (...parts: readonly unknown[]): string => hash('sha256', JSON.stringify(parts)).slice(0, 25)

/** As milliseconds this is in 1973, and as seconds in the year 5138. */
const EPOCH_SECONDS_MAX = 1e11

const msOf = (value: unknown): number => {
  if (typeof value === 'number') return Math.round(value < EPOCH_SECONDS_MAX ? value * 1000 : value)
  if (typeof value === 'string' && /^\d{10,13}$/.test(value)) return msOf(Number(value))
  return typeof value === 'string' ? readIsoTime(value, { needsOffset: true }) : NaN
}

/** A time as the AWS CLI or an SDK writes it, read as epoch milliseconds. */
export const instant: Shape<number> = new t.Type(
  'instant',
  t.number.is,
  (value, context) =>
    timestamp.is(new Date(msOf(value)))
      ? t.success(msOf(value))
      : t.failure(value, context, 'be an ISO 8601 time with its offset, or an epoch time'),
  t.identity,
)

const capitalised = (name: string): string => (name.includes(':') ? name : name.charAt(0).toUpperCase() + name.slice(1))

/** A `Left` names the first member that does not fit, and quotes no value. */
export const readAs = <A>(shape: Shape<A>, value: unknown, spelled = capitalised): E.Either<string, A> =>
  E.mapLeft(([first]: t.Errors) => {
    const keys = first?.context.flatMap(({ key }) => (key ? spelled(key.replace(/\.member$/, '')) : [])) ?? []
    return `${keys.join('.')} ${first?.value === null ? 'is missing' : `must ${first?.message}`}`
  })(shape.decode(value))
