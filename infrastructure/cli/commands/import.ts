import { plural } from '../../../projections/queries/context/wording.js'
import { DEFAULT_LEDGER, withoutPasswords } from '../../storage/location.js'
import type { ImportedEvidence, ImportedForBus } from '../../transfer/aws-import.js'
import { importInto, type Imported } from '../../transfer/import.js'
import type { ImportedBundle } from '../../transfer/restore.js'
import { withProgressBar } from '../long-work.js'
import { suggestion } from '../suggestion.js'
import { report, styled, type Line, type OutputOptions } from '../terminal.js'

export interface ImportCommandOptions extends OutputOptions {
  readonly ledger?: string
  readonly bus?: string
}

const bundleInWords = (
  { records, digest, connections, webhooks, signedDestinations, isScoped }: ImportedBundle,
  ledger: string,
): Line[] => [
  [styled('bold', `Imported ${plural(records, 'record')} into ${ledger}, and every hash fits.`)],
  isScoped
    ? "It holds only one event or one subscriber's period. A server shows it, and never changes it or sends anything."
    : 'A server on this copy sends nothing until it is started with --release-imported.',
  ...(connections.length > 0
    ? [`Secrets are not in a bundle. To deliver, give these again with UpdateConnection: ${connections.join(', ')}.`]
    : []),
  ...(signedDestinations
    ? [
        `These API destinations are signed. To deliver, give their secrets in the signing setting: ${signedDestinations.join(', ')}.`,
      ]
    : []),
  ...(webhooks.length > 0
    ? [
        `These webhooks lost their secrets. To receive, use RotateWebhookCredentials, or for Basic create them again: ${webhooks.join(', ')}.`,
      ]
    : []),
  `Digest: ${digest}`,
  [styled('dim', `Next: ${suggestion({ ledger }, 'verify')}`)],
]

const OUTCOMES = { stored: 'as described', unchanged: 'already there', outdated: 'left out' }

const NAMED_MAX = 20

const busInWords = ({ bus, stored, duplicates, steps }: ImportedForBus): string =>
  `  bus ${bus}: ${plural(stored, 'new event')}${duplicates ? `, ${duplicates} seen before` : ''}` +
  (steps ? `, ${plural(steps, 'new record')} of what became of events` : '')

const evidenceInWords = ({ subscribers, rules, calls, buses, warnings }: ImportedEvidence, ledger: string): Line[] => {
  const counts = {
    subscriber: new Set(subscribers.filter(({ outcome }) => outcome === 'stored').map(({ arn }) => arn)).size,
    call: calls,
    event: buses.reduce((sum, { stored }) => sum + stored, 0),
    record: buses.reduce((sum, { steps }) => sum + steps, 0),
  }
  const gains = Object.entries(counts).flatMap(([what, count]) => (count > 0 ? plural(count, what) : []))
  const answer =
    gains.length > 0 ? `Imported ${gains.join(' and ')} from AWS into ${ledger}.` : `Nothing here is new to ${ledger}.`
  const [bus, subscriber] = [buses[0]?.bus, subscribers[0]?.name]
  const next = bus ? ['events', bus] : subscriber ? ['show', subscriber] : ['history']
  const moreRules = rules.length > NAMED_MAX ? ` and ${rules.length - NAMED_MAX} more` : ''
  const ruleNames = rules.slice(0, NAMED_MAX).map(({ name }) => name)
  return [
    [styled('bold', answer)],
    ...subscribers.map(({ name, outcome }) => `  subscriber ${name}: ${OUTCOMES[outcome]}`),
    ...(rules.length > 0 ? [`  ${plural(rules.length, 'rule')}: ${ruleNames.join(', ')}${moreRules}`] : []),
    ...buses.map(busInWords),
    ...warnings.map((warning): Line => [styled('yellow', warning)]),
    [styled('dim', `Next: ${suggestion({ ledger }, ...next)}`)],
  ]
}

export const importInWords = (imported: Imported, ledger: string): Line[] =>
  imported.kind === 'bundle' ? bundleInWords(imported, ledger) : evidenceInWords(imported, ledger)

export const importCommand = async (files: string[], options: ImportCommandOptions): Promise<void> => {
  const { ledger = DEFAULT_LEDGER, bus } = options
  const imported = await withProgressBar((watch) => importInto(ledger, files, { ...watch, bus }))
  report(options, imported, ...importInWords(imported, withoutPasswords(ledger)))
}
