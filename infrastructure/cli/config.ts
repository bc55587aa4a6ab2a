import * as E from 'fp-ts/lib/Either.js'
import { flag, integer, structure } from '../../domain/api/shape.js'
import { AWS_QUOTAS, QUOTA_MEMBERS, Quotas } from '../../domain/quotas.js'
import { OperatorError } from '../operator-error.js'
import type { Settings } from '../runtime/settings.js'
import { isObject, readObject } from './json-input.js'

const DAY_MS = 86_400_000

const MEMBERS = {
  propagationDelayMs: integer({ min: 0, max: DAY_MS }),
  busTransitionMs: integer({ min: 0, max: DAY_MS }),
  quotas: Quotas,
  allowLocalTargets: flag,
  keepAlive: flag,
  retryEveryStatus: flag,
} satisfies Record<keyof Settings, unknown>

/** A request may have members that nobody knows. Here one is a slip that would otherwise go unnoticed. */
const unknownMembers = (given: object, known: object, path = ''): string[] =>
  Object.keys(given)
    .filter((name) => !Object.hasOwn(known, name))
    .map((name) => `${path}${name} is not a setting. There are: ${Object.keys(known).join(', ')}`)

/** Reads the settings in a `--config` file, or says all that is wrong with them. */
export const readConfig = async (file: string): Promise<Partial<Settings>> => {
  const given = await readObject(file)
  const quotas = given.quotas === 'aws' ? AWS_QUOTAS : (given.quotas ?? {})
  const settings = structure({}, MEMBERS).decode({ ...given, quotas: isObject(quotas) ? quotas : undefined })
  const problems = [
    ...unknownMembers(given, MEMBERS),
    ...(isObject(quotas) ? unknownMembers(quotas, QUOTA_MEMBERS, 'quotas.') : ['quotas must be an object, or "aws"']),
    ...(E.isLeft(settings) ? settings.left : []).map(
      ({ context, message }) => `${context.flatMap(({ key }) => key || []).join('.')} must ${message}`,
    ),
  ]
  if (E.isRight(settings) && problems.length === 0) return settings.right
  throw new OperatorError(problems.map((problem) => `${file}: ${problem}.`).join('\n'))
}
