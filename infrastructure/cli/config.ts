import * as E from 'fp-ts/lib/Either.js'
import { dirname, resolve } from 'node:path'
import { readObject } from '../support/input/json.js'
import { OperatorError } from '../support/operator-error.js'
import { checkSettings, type Settings } from '../settings/settings.js'

/** Reads the settings in a `--config` file, or says all that is wrong with them. */
export const readConfig = async (file: string): Promise<Partial<Settings>> => {
  const settings = checkSettings(await readObject(file))
  if (E.isLeft(settings)) throw new OperatorError(settings.left.map((problem) => `${file}: ${problem}.`).join('\n'))
  const { tls, subscriberLog, templates } = settings.right
  const beside = (path: string): string => resolve(dirname(file), path)
  return {
    ...settings.right,
    ...(subscriberLog && { subscriberLog: beside(subscriberLog) }),
    ...(templates && {
      templates: templates.map((each) =>
        typeof each === 'string' ? beside(each) : { ...each, path: beside(each.path) },
      ),
    }),
    ...(tls && { tls: { certFile: beside(tls.certFile), keyFile: beside(tls.keyFile) } }),
  }
}
