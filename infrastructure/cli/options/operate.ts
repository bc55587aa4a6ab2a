// The options of the commands that run a server, call its API, or maintain a ledger.
import { Option, type Command } from 'commander'
import { apiOf, OPERATION_NAMES } from '../../api/apis.js'
import type { ApplyOptions } from '../commands/apply.js'
import {
  among,
  asDuration,
  asList,
  asPort,
  asRepeated,
  asSeconds,
  asTime,
  asWholeNumber,
  checked,
  lazily,
  RESOURCE,
  withParameters,
  type CommandFactories,
} from './common.js'

export const addServe = ({ command, writing }: CommandFactories): void => {
  const serve = command('serve', 'run the bus')
    .option('--ledger <location>', 'a folder, memory:, postgres://… or esdb://… (default: .ledgerbus)')
    .option('--secrets <folder>', 'with esdb://: a folder for secrets, which every node shares')
    .option('--host <host>', 'beyond loopback it needs access keys (default: 127.0.0.1)')
    .option('--port <port>', '0 picks a free one (default: 4710)', asPort)
    .option('--config <file>', 'settings, as JSON')
    .option(
      '--subscriber-log <file>',
      "append subscribers' log records to this (default: a file in the ledger's folder)",
    )
    .option('--allow-local-targets', 'let API destinations use plain HTTP, and loopback and private addresses')
    .option('--keep-alive', 'reuse connections to API destinations')
    .option('--retry-every-status', "retry an API destination's statuses that AWS treats as permanent failures")
    .option('--release-imported', 'let an imported ledger deliver, from now on')
    .option('--allow-destination <name>', "let a template's API destination be called; * allows all", asRepeated)
    .option('--template <source>', 'apply this template, or CDK assembly, at start-up', asRepeated)
    .option('--region <region>', 'of the templates (default: AWS_REGION, AWS_DEFAULT_REGION or us-east-1)')
  withParameters(serve).action(lazily(async () => (await import('../commands/serve.js')).serve))

  withParameters(writing('apply', 'load the EventBridge resources of templates into a running server'))
    .argument('<source...>', 'a CloudFormation or SAM template, a cdk.out folder, or a file of parameters')
    .option('--dry-run', 'check the sources and change nothing; with --endpoint, say what would change there')
    .action(async (sources: string[], options: ApplyOptions, self: Command) => {
      const usesServer = !options.dryRun || self.getOptionValueSource('endpoint') !== 'default'
      await (await import('../commands/apply.js')).apply(sources, options, usesServer)
    })

  command('demo', 'run a short story on a real server, and leave its ledger to explore').action(
    lazily(async () => (await import('../commands/demo.js')).demo),
  )
}

const asOperation = checked(
  (name) => /^((classic|pipes):)?[A-Z][A-Za-z]*$/.test(name),
  "an operation's name, such as ListEventBuses",
)

const asDays = asDuration('d', 1, 365, 'a whole number of days from 1 to 365')

const API_TITLES = { v2: 'Custom Event Bus', classic: 'Classic', pipes: 'Pipes' }

/** Lists each API's operations as `call` takes them, in lines of at most 80 characters. */
const operationsInWords = (): string =>
  (['v2', 'classic', 'pipes'] as const)
    .map((api) => {
      const names = OPERATION_NAMES[api].map((name) => (apiOf(name) === api ? name : `${api}:${name}`))
      return `\n${API_TITLES[api]} operations:\n${names
        .join(' ')
        .replace(/(.{1,78})(?: |$)/g, '  $1\n')
        .trimEnd()}`
    })
    .join('\n')

export const addCalls = ({ writing }: CommandFactories): void => {
  writing('subscribe', "deliver a bus's events to a URL, making whatever is missing")
    .argument('<bus>', 'a name or an ARN')
    .argument('<url>', 'where to POST each event')
    .option('--filter <pattern>', "an event pattern for the event's data")
    .option('--name <name>', "the subscriber's name (default: made from the URL)")
    .option('--sign', 'sign its requests, and print the secret once; with --name, all that is made has that name')
    .option('--retries <count>', 'how often to retry a failed event (default when new: 185)', asWholeNumber(0, 185))
    .option('--max-age <time>', 'for how long to try an event, from 60s to 24h (default when new: 24h)', asSeconds)
    .option('--retry-every-status', 'retry a 404, a redirect and any other status (default when new)')
    .option('--no-retry-every-status', 'give an event up at a status that AWS treats as a permanent failure')
    .option('--retention <days>', 'how long the bus keeps events (default when new: 7)', asDays)
    .option('--keep-undelivered', 'keep undelivered events beyond that period')
    .option('--no-keep-undelivered', 'delete undelivered events when that period ends')
    .option('--force', 'shorten the retention even if that deletes waiting or undelivered events')
    .option('--rate <count>', 'the most requests in a second (default when new: 300)', asWholeNumber(1, 999_999_999))
    .option('--replace-secrets', "give the existing subscriber this URL's query and password, and add no other")
    .action(lazily(async () => (await import('../commands/subscribe.js')).subscribe))

  writing('publish', 'publish JSON Lines or a JSON array')
    .argument('<bus>', 'a name or an ARN; for a classic bus each value is a whole event, unless --source is given')
    .argument('[file]', 'default: standard input')
    .option('--group <id>', 'the event group, within which a FIFO subscriber keeps order')
    .option('--source <source>', 'with --detail-type: publish each value as the detail of a PutEvents envelope')
    .option('--detail-type <type>', 'see --source')
    .hook('preAction', (self) => {
      const { source, detailType } = self.opts()
      if ((source === undefined) !== (detailType === undefined))
        self.error('error: give both --source and --detail-type, or neither')
    })
    .action(lazily(async () => (await import('../commands/publish.js')).publish))

  writing('pause', 'stop a subscriber or a pipe, and keep its events waiting')
    .argument('<subscriber>', RESOURCE)
    .action(lazily(async () => (await import('../commands/pause-resume.js')).pause))

  writing('resume', 'start a paused subscriber or pipe again')
    .argument('<subscriber>', RESOURCE)
    .option('--latest', 'skip the events that are waiting')
    .action(lazily(async () => (await import('../commands/pause-resume.js')).resume))

  writing('call', 'call any operation of any API')
    .argument(
      '<operation>',
      'such as DescribeSubscriber, or classic:PutEvents for a name that several APIs have',
      asOperation,
    )
    .argument('[input]', 'JSON, or @FILE; a name can stand for an ARN', '{}')
    .addHelpText('after', operationsInWords)
    .action(lazily(async () => (await import('../commands/call.js')).call))
}

const ends = async () => (await import('../../../projections/delivery/redrivable.js')).REDRIVABLE_ENDS
const codes = async () => Object.keys((await import('../../../domain/targets/attempt-result.js')).ErrorCode.keys)

export const addRedrive = ({ reading }: CommandFactories): void => {
  const choosing = (name: string, description: string) =>
    reading(name, description)
      .argument('<subscriber>', RESOURCE)
      .option('--since <time>', 'only deliveries that ended at or after this time', asTime)
      .option('--until <time>', 'only deliveries that ended at or before this time', asTime)
      .option('--end <end>', 'only dead-lettered, dropped, expired or skipped ones (default: all but skipped)', asList)
      .option('--code <code>', 'only those whose last error had this code, such as THROTTLING', asList)
      .option('--id <id>', 'only the event with this id or sequence number', asList)
      .option('--dry-run', 'say which events would be chosen, and change nothing')
      .hook('preAction', among('end', ends))
      .hook('preAction', among('code', codes))

  choosing('redrive', 'deliver again what was dead-lettered, dropped or expired, or send what a filter missed')
    .option('--ignore-filter', "also send events that the subscriber's filters now reject")
    .addOption(
      new Option('--missed', 'send instead the retained events that it now matches, and was never given').conflicts([
        'end',
        'code',
        'ignoreFilter',
      ]),
    )
    .option('--include-not-subscribed', 'with --missed: also those from before it existed, or while it was disabled')
    .action(lazily(async () => (await import('../commands/redrive.js')).redrive))

  choosing('dismiss', 'let go of undelivered events, so that their subscriber is no longer failing').action(
    lazily(async () => (await import('../commands/redrive.js')).dismiss),
  )
}

export const addMaintenance = ({ command, reading }: CommandFactories): void => {
  reading('verify', 'check the hashes, derive the decisions again, and print a digest to keep')
    .option('--digest <digest>', 'also check that the ledger has only grown since this digest, or the one in @FILE')
    .action(lazily(async () => (await import('../commands/verify.js')).verify))

  command('rebuild', 'make the projections anew from a ledger that is not in use')
    .option('--ledger <location>', 'a folder or a URL (default: .ledgerbus)')
    .action(lazily(async () => (await import('../commands/rebuild.js')).rebuild))

  command('export', 'write a ledger to a bundle, without its secrets')
    .argument('<file>', 'the bundle to write, as JSON Lines')
    .option('--ledger <location>', 'a folder or a URL, with or without a server (default: .ledgerbus)')
    .option('--event <id>', 'for an auditor: only this event, and the subscribers that were given it')
    .option('--subscriber <name>', 'for an auditor: only this subscriber, rule, target or pipe, and its events')
    .option('--since <time>', "only the subscriber's events that were published at or after this time", asTime)
    .option('--until <time>', 'only those published at or before this time', asTime)
    .option('--digest <digest>', "end an auditor's bundle where this earlier digest, or the one in @FILE, does")
    .option('--force', 'replace the file if there is one')
    .action(lazily(async () => (await import('../commands/export.js')).exportCommand))

  command('import', 'make a ledger from a bundle, or add evidence from AWS to one')
    .argument(
      '<file...>',
      'one bundle; or files and folders of descriptions, events, dead letters, CloudTrail and logs',
    )
    .option('--ledger <location>', 'a folder or a URL that no server has open (default: .ledgerbus)')
    .option('--bus <bus>', 'the ARN or name of the bus that captured events are from, if that is in doubt')
    .action(lazily(async () => (await import('../commands/import.js')).importCommand))

  command('simulate', 'put the bus through generated stories of faults, and check what comes of each')
    .option('--seed <n>', "the first run's seed, which the others count on from", asWholeNumber(0, 1e15), 1)
    .option('--runs <n>', 'how many', asWholeNumber(1, 1e9), 100)
    .option('--jobs <n>', 'how many threads share the runs', asWholeNumber(1, 256), 1)
    .option('--out <folder>', "where to save the ledgers of failures (default: the system's temporary folder)")
    .action(lazily(async () => (await import('../commands/simulate.js')).simulate))
}
