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
