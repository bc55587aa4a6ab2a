// The options of the commands that only read a ledger.
import { Option, type Command } from 'commander'
import { KINDS } from '../../../projections/resources/kinds.js'
import { EXAMPLES_MAX, EXAMPLES_USUAL } from '../../../projections/queries/what-if/examples.js'
import type { WhatIfTemplatesOptions } from '../commands/what-if-templates.js'
import {
  among,
  asCount,
  asList,
  asPort,
  asRepeated,
  asTime,
  asWholeNumber,
  checked,
  lazily,
  RESOURCE,
  withParameters,
  type CommandFactories,
} from './common.js'

const OF_TEMPLATES = /^(against|parameter.*|stack|account|region)$/

const asPosition = checked((each) => /^\d{1,18}$/.test(each), 'a position from the log')

const verdicts = async () => (await import('../../../projections/queries/explain/verdicts.js')).VERDICTS

export const addInvestigations = ({ command, reading }: CommandFactories): void => {
  reading('list', 'list the buses, subscribers, rules and every other resource')
    .option('--region <region>', 'only this region (default: all)')
    .action(lazily(async () => (await import('../commands/list.js')).list))

  reading('log', 'print the raw domain events')
    .option('--stream <stream>', 'one stream, or a category such as subscriber or deliveries')
    .option('--after <position>', 'start after this position', asPosition)
    .option('--follow', 'wait at the end for more')
    .action(lazily(async () => (await import('../commands/log.js')).log))

  command('console', 'look at a ledger in a browser, read-only (a server has its own console at its port)')
    .option('--ledger <location>', 'a folder, a URL or an export file (default: .ledgerbus)')
    .option('--port <port>', '0 picks a free one (default: 4711)', asPort)
    .action(lazily(async () => (await import('../commands/console.js')).consoleCommand))

  reading('events', 'search or follow the events of a bus, or the records that a pipe read')
    .argument('<bus>', 'a name or an ARN')
    .option('--contains <text>', 'only those with this text in their data, metadata or ids, in any letter case')
    .option('--where <pattern>', 'only those whose data matches this event pattern')
    .option('--since <time>', 'only those published at or after this time', asTime)
    .option('--until <time>', 'only those published at or before this time', asTime)
    .option('--group <id>', 'only those with this EventGroupId')
    .option('--subscriber <subscriber>', `show each one's verdict for this subscriber, rule or target: ${RESOURCE}`)
    .option('--verdict <verdict>', 'only those with this verdict, such as filtered-out or dropped', asList)
    .option('--after <id>', 'start after the event with this id or sequence number')
    .option('--limit <count>', 'stop after this many', asCount)
    .option('--follow', 'wait for new events; give --since or --after to see earlier ones first')
    .hook('preAction', among('verdict', verdicts))
    .action(lazily(async () => (await import('../commands/events.js')).events))

  reading('explain', 'say what became of an event, and why')
    .argument('<event>', "its EventId or SequenceNumber, or the messageId or eventID of a pipe's record")
    .option('--subscriber <subscriber>', `only this subscriber, rule, target or pipe, in full: ${RESOURCE}`)
    .option('--bus <bus>', 'the bus that a sequence number belongs to')
    .option('--all', 'leave nothing out: every subscriber, every attempt, and whole bodies')
    .action(lazily(async () => (await import('../commands/explain.js')).explain))

  const ofAnyKind = (name: string, description: string) =>
    reading(name, description).addOption(new Option('--kind <kind>', 'only a resource of this kind').choices(KINDS))

  ofAnyKind('history', 'who changed what, when, and what it reset')
    .argument('[resource]', `${RESOURCE}; default: all of them`)
    .option('--since <time>', 'only at or after this time', asTime)
    .option('--until <time>', 'only at or before this time', asTime)
    .option('--by <caller>', 'only by this access key, account or request id, or by "server"')
    .action(lazily(async () => (await import('../commands/history.js')).history))

  ofAnyKind('show', 'a resource as it is, or as it was')
    .argument('<resource>', RESOURCE)
    .option('--at <time>', 'default: now', asTime)
    .action(lazily(async () => (await import('../commands/show.js')).show))

  ofAnyKind('diff', 'compare a resource at two times, field by field')
    .argument('<resource>', RESOURCE)
    .requiredOption('--from <time>', 'the earlier time', asTime)
    .option('--to <time>', 'default: now', asTime)
    .action(lazily(async () => (await import('../commands/diff.js')).diff))

  const instead = "in place of the resource's setting"
  reading('logs', "print a subscriber's or a webhook's log records, as JSON Lines")
    .argument('<resource>', RESOURCE)
    .addOption(new Option('--level <level>', instead).choices(['ERROR', 'INFO']))
    .addOption(new Option('--include-payload <when>', instead).choices(['ON_ERROR_ONLY', 'FULL']))
    .option('--since <time>', 'only those at or after this time', asTime)
    .option('--until <time>', 'only those at or before this time', asTime)
    .option('--limit <count>', 'stop after this many', asCount)
    .option('--follow', 'wait at the end for more')
    .action(lazily(async () => (await import('../commands/logs.js')).logs))

  withParameters(reading('what-if', 'try an update, or a change of templates, on retained events, changing nothing'))
    .argument('[subscriber]', RESOURCE)
    .argument('[file]', 'an UpdateSubscriber, PutRule, PutTargets or UpdatePipe as JSON; it need not name its resource')
    .option(
      '--template <source>',
      'a new template, CDK assembly or Terraform plan, in place of the arguments',
      asRepeated,
    )
    .option(
      '--against <source>',
      "the old one (default: a plan's prior state, or the ledger's configuration)",
      asRepeated,
    )
    .option(
      '--account <id>',
      "the templates' account (default: that of the events)",
      checked((id) => /^\d{12}$/.test(id), 'twelve digits'),
    )
    .option('--region <region>', "the templates' region (default: that of the events)")
    .option('--since <time>', 'only events published at or after this time', asTime)
    .option('--until <time>', 'only events published at or before this time', asTime)
    .option(
      '--examples <count>',
      `how many events to show of each kind (default: ${EXAMPLES_USUAL})`,
      asWholeNumber(0, EXAMPLES_MAX),
    )
    .option('--check', 'exit with status 1 on a refusal, a silent reset, any difference or anything not judged')
    .action(
      async (
        subscriber: string | undefined,
        file: string | undefined,
        options: WhatIfTemplatesOptions,
        self: Command,
      ) => {
        if (options.template) {
          if (subscriber !== undefined)
            self.error('error: give either a subscriber and a file, or --template before each source')
          return (await import('../commands/what-if-templates.js')).whatIfTemplates(options)
        }
        const stray = self.options.find(
          (option) => OF_TEMPLATES.test(option.name()) && option.attributeName() in options,
        )
        if (stray) self.error(`error: ${stray.long} needs --template`)
        if (subscriber === undefined || file === undefined)
          self.error(`error: missing required argument '${subscriber === undefined ? 'subscriber' : 'file'}'`)
        return (await import('../commands/what-if.js')).whatIf(subscriber, file, options)
      },
    )
}
