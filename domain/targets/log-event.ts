// What a log group in CloudWatch Logs is sent: each payload is the message of one log event.
import { parseArn } from '../aws/arn.js'
import { readIsoTime } from '../support/iso-time.js'

/** A group's name may hold slashes, and its ARN may end in `:*`. */
export const logGroupNameOf = (arn: string): string => parseArn(arn).resource.split(':')[1] ?? ''

/** Reads milliseconds since 1970, or an ISO 8601 time. Returns NaN for anything else. */
export const logTimeMsOf = (timestamp: string): number =>
  /^\d{1,15}$/.test(timestamp) ? Number(timestamp) : readIsoTime(timestamp)
