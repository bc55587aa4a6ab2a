import { randomInt, randomUUID } from 'node:crypto'

/** The runtime's only source of randomness, so that a test can seed it. */
export interface Random {
  /** Returns a version 4 UUID. */
  uuid(): string
  /** Returns a number from 0 up to, but not including, 1. */
  fraction(): number
}

export const systemRandom: Random = { uuid: randomUUID, fraction: () => randomInt(2 ** 47) / 2 ** 47 }

/** The id in the ARN of a bus or a subscriber: 25 lower-case letters and digits. */
export const resourceId = (random: Random): string =>
  BigInt(`0x${random.uuid().replaceAll('-', '')}`)
    .toString(36)
    .padStart(25, '0')
