// The argument parsers and options that several commands share.
import { InvalidArgumentError, Option, type Command } from 'commander'
import { TIME_FORMS, timeOf } from '../../../projections/queries/context/time.js'

export const DEFAULT_ENDPOINT = 'http://127.0.0.1:4710'

export const checked = (isValid: (text: string) => boolean, expected: string) => (text: string) => {
  if (!isValid(text)) throw new InvalidArgumentError(`Give ${expected}.`)
  return text
}

const asEndpoint = checked((url) => /^https?:\/\//.test(url) && URL.canParse(url), 'an http:// or https:// URL')

export const asTime = checked((time) => !Number.isNaN(timeOf(time, 0)), TIME_FORMS)

export const asWholeNumber = (min: number, max: number) => {
  const isInRange = (text: string) => /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max
  return (text: string): number => Number(checked(isInRange, `a whole number from ${min} to ${max}`)(text))
}

export const asCount = asWholeNumber(0, 999_999_999)
export const asPort = asWholeNumber(0, 65_535)

const UNITS_IN_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 }

/** Reads a time such as `90s` or `2h` as a whole number of `unit`, which is also the unit of a bare number. */
export const asDuration = (unit: string, min: number, max: number, expected: string) => (text: string) => {
  const [, amount, given] = /^(\d+)([smhd])?$/.exec(text) ?? []
  const count = (Number(amount) * UNITS_IN_SECONDS[given ?? unit]!) / UNITS_IN_SECONDS[unit]!
  if (!Number.isInteger(count) || count < min || count > max) throw new InvalidArgumentError(`Give ${expected}.`)
  return count
}

export const asSeconds = asDuration('s', 60, 86_400, 'a time from 60s to 24h, such as 90s, 10m or 2h')

/** Parses an option that may be repeated, or given as a list with commas. */
export const asList = (text: string, earlier: string[] = []): string[] => [...new Set([...earlier, ...text.split(',')])]

/** Returns a hook that checks a list option. It loads the choices only when needed, which keeps `--help` quick. */
export const among = (option: string, load: () => Promise<readonly string[]>) => async (command: Command) => {
  const given = command.getOptionValue(option) as string[] | undefined
  if (!given) return
  const choices = await load()
  const wrong = given.find((each) => !choices.includes(each))
  if (wrong !== undefined)
    command.error(
      `error: option '--${option}' argument '${wrong}' is invalid. Allowed choices are ${choices.join(', ')}.`,
    )
}

/** Returns an action that loads its command only when it runs, which keeps `--help` quick. */
export const lazily =
  <Given extends unknown[]>(load: () => Promise<(...given: Given) => Promise<void>>) =>
  async (...given: Given): Promise<void> =>
    (await load())(...given)

/** Parses an option that may be repeated, and whose values may hold commas. */
export const asRepeated = (text: string, earlier: string[] = []): string[] => [...earlier, text]

export const asPair = (text: string, earlier: Record<string, string> = {}): Record<string, string> => {
  const at = text.indexOf('=')
  if (at < 1) throw new InvalidArgumentError('Give a name, then =, then the value.')
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) }
}

export interface ParameterOptions {
  readonly parameter?: Readonly<Record<string, string>>
  readonly parameterFromEnv?: Readonly<Record<string, string>>
  readonly stack?: string
}

/** Adds the options that give a template's parameters. */
export const withParameters = (command: Command): Command =>
  command
    .option('--parameter <key=value>', 'a parameter, export, dynamic reference, Id or Id.Attribute', asPair)
    .option('--parameter-from-env <key=variable>', 'the same from the environment, for a secret', asPair)
    .option('--stack <name>', "the stack's name (default: the name of the template's folder)")

/** Returns those options as the setting `parameters`. */
export const parametersIn = ({ parameter, parameterFromEnv = {}, stack }: ParameterOptions) => ({
  ...parameter,
  ...Object.fromEntries(Object.entries(parameterFromEnv).map(([key, fromEnv]) => [key, { fromEnv }])),
  ...(stack !== undefined && { 'AWS::StackName': stack }),
})

export const RESOURCE = 'a name, BUS/NAME or an ARN'

/** Returns a factory for each kind of command, which adds the options that the kind shares. */
export const commandFactories = (program: Command) => {
  const command = (name: string, description: string) =>
    program.command(name).description(description).option('--json', 'print JSON')
  const connecting = (name: string, description: string) =>
    command(name, description).option('--endpoint <url>', 'the server', asEndpoint, DEFAULT_ENDPOINT)
  const writing = (name: string, description: string) =>
    connecting(name, description).option('--region <region>', 'default: AWS_REGION, AWS_DEFAULT_REGION or us-east-1')
  const reading = (name: string, description: string) =>
    connecting(name, description).addOption(
      new Option('--ledger <location>', 'read this folder or URL, with or without a server').conflicts('endpoint'),
    )
  return { command, writing, reading }
}

export type CommandFactories = ReturnType<typeof commandFactories>
