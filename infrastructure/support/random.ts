import { randomBytes, randomInt, randomUUID } from 'node:crypto'

/** The runtime's only source of randomness, so that a test can seed it. */
export interface Random {
  /** Returns a version 4 UUID. */
  uuid(): string
  /** Returns a number from 0 up to, but not including, 1. */
  fraction(): number
  /** Returns `SALT_LENGTH` characters of Base64url. */
  salt(): string
}

/** This many characters hold 132 bits. */
export const SALT_LENGTH = 22

/** Each bus event needs a salt, and one call for many costs little more than a call for one. */
const SALTS_AT_ONCE = 1000
let salts = ''
let nextSalt = 0

const salt = (): string => {
  if (nextSalt === salts.length) {
    salts = randomBytes((SALTS_AT_ONCE * SALT_LENGTH * 3) / 4).toString('base64url')
    nextSalt = 0
  }
  return salts.slice(nextSalt, (nextSalt += SALT_LENGTH))
}

export const systemRandom: Random = { uuid: randomUUID, fraction: () => randomInt(2 ** 47) / 2 ** 47, salt }

/** The id in the ARN of a bus or a subscriber: 25 lower-case letters and digits. */
export const resourceId = (random: Random): string =>
  BigInt(`0x${random.uuid().replaceAll('-', '')}`)
    .toString(36)
    .padStart(25, '0')
