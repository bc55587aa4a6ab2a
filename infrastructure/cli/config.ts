import * as E from 'fp-ts/lib/Either.js'
import { OperatorError } from '../operator-error.js'
import { checkSettings, type Settings } from '../runtime/settings.js'
import { readObject } from './json-input.js'

/** Reads the settings in a `--config` file, or says all that is wrong with them. */
export const readConfig = async (file: string): Promise<Partial<Settings>> => {
  const settings = checkSettings(await readObject(file))
  if (E.isRight(settings)) return settings.right
  throw new OperatorError(settings.left.map((problem) => `${file}: ${problem}.`).join('\n'))
}
