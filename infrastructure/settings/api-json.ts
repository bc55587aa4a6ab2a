// JSON has no timestamps and no bytes. These are the API's members that hold them, spelled as the AWS CLI spells them.
import { isMap } from '../../domain/aws/shape.js'
import { readIsoTime } from '../../domain/support/iso-time.js'
import { OperatorError } from '../support/operator-error.js'

type JsonObject = Record<string, unknown>

const EPOCH_SECONDS = /^\d+(\.\d+)?$/

const epochMsOf = (text: string): number =>
  EPOCH_SECONDS.test(text) ? Math.round(Number(text) * 1000) : readIsoTime(text)

type Reviver = (value: unknown, path: string) => unknown

const timestamp: Reviver = (value, path) => {
  const date = new Date(typeof value === 'string' || typeof value === 'number' ? epochMsOf(String(value)) : NaN)
  if (Number.isNaN(date.getTime())) throw new OperatorError(`${path} must be a time in ISO 8601, or epoch seconds.`)
  return date
}

const blob: Reviver = (value, path) => {
  const bytes = typeof value === 'string' ? Buffer.from(value, 'base64') : undefined
  // Decoding skips whatever is not Base64, so a mistake would otherwise be published as garbage.
  if (bytes?.toString('base64') !== String(value).replace(/\s/g, '')) throw new OperatorError(`${path} must be Base64.`)
  return bytes
}

/** Converts the named members. A value that is absent or of the wrong type is passed on for the server to validate. */
const members =
  (revivers: Readonly<Record<string, Reviver>>): Reviver =>
  (value, path) => {
    if (!isMap(value)) return value
    const revived = { ...value }
    for (const [name, revive] of Object.entries(revivers))
      if (value[name] !== undefined && value[name] !== null)
        revived[name] = revive(value[name], path === '' ? name : `${path}.${name}`)
    return revived
  }

const items =
  (revive: Reviver): Reviver =>
  (value, path) =>
    Array.isArray(value) ? value.map((item, index) => revive(item, `${path}[${index}]`)) : value

const request = members({
  Entries: items(members({ Time: timestamp, Data: blob })),
  EventStartTime: timestamp,
  EventEndTime: timestamp,
  PointInTimeConfiguration: members({ StartingPoint: timestamp, EndPoint: timestamp }),
})

export const requestFromJson = (json: JsonObject): JsonObject => request(json, '') as JsonObject

/** Writes a response as JSON. Times are in ISO 8601 for both APIs, though the classic one sends them as seconds. */
export const responseToJson = (response: object, indent: number): string =>
  JSON.stringify(
    response,
    (name, value: unknown) =>
      name.endsWith('Time') && typeof value === 'number' ? new Date(Math.round(value * 1000)).toISOString() : value,
    indent,
  )
