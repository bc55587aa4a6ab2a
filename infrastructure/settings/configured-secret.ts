import type * as t from 'io-ts'
import { isMap, structure, text, wrapping } from '../../domain/aws/shape.js'
import { OperatorError } from '../support/operator-error.js'

const SecretText = text({ min: 1, max: 1024 })
const FromEnv = structure({ fromEnv: text({ min: 1, max: 256 }) })

/** The secret itself, or the environment variable that holds it. */
export type ConfiguredSecret = string | t.TypeOf<typeof FromEnv>

export const ConfiguredSecret = wrapping<ConfiguredSecret>(FromEnv, (value, context) =>
  (isMap(value) ? FromEnv : SecretText).validate(value, context),
)

/** Describes an unset variable. A name that does not look like one may be the secret, so it is not quoted. */
export const unsetProblem = (name: string): string =>
  /^([A-Z_][A-Z\d_]*|[a-z_]+)$/.test(name)
    ? `needs the environment variable ${name}, which is not set`
    : "needs an environment variable that is not set. Give fromEnv the variable's name, not its value"

/** Returns the secret, reading it from the environment if need be. `user` names the setting in the error. */
export const valueOf = (secret: ConfiguredSecret, user: string): string => {
  if (typeof secret === 'string') return secret
  const value = process.env[secret.fromEnv]
  if (!value) throw new OperatorError(`${user} ${unsetProblem(secret.fromEnv)}.`)
  return value
}
