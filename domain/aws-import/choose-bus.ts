// Chooses the bus for captured events that do not name their own.
import * as E from 'fp-ts/lib/Either.js'
import { classicBusArn } from '../aggregates/classic-bus/state.js'
import { BusArn, parseResourceArn } from '../aws/arn.js'
import { refuse, type Result } from '../event-sourcing/refusal.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { ClassicBusArn } from './shapes.js'

/** The buses that the events may be from, by ARN. */
export interface Candidates {
  /** Those that the ledger or this import shows to be on AWS. */
  readonly onAws: readonly string[]
  /** The ledger's own. Choosing one is refused later, with the reason. */
  readonly own: readonly string[]
}

const named = (arns: readonly string[], name: string | undefined): string[] =>
  [...new Set(arns)].filter((arn) => name === undefined || parseResourceArn(arn).name === name)

const inDoubt = (given: string | undefined, fitting: readonly string[], all: readonly string[], remedy: string) => {
  const problem =
    given === undefined
      ? 'Captured events do not say which bus they are from.'
      : `${fitting.length > 1 ? 'More than one' : 'No'} bus on AWS is known by the name '${given}'.`
  const choices = (fitting.length > 1 ? fitting : all).map((arn) => `\n  ${arn}`).join('')
  return refuse(
    'InvalidInput',
    `${problem} ${choices ? `Give --bus with one of these, or another ARN:${choices}` : remedy}`,
  )
}

/** Chooses for events that a subscriber received with their metadata. */
export const chooseCustomBus = (given: string | undefined, candidates: Candidates): Result<string> => {
  if (given?.startsWith('arn:'))
    return BusArn.is(given)
      ? E.right(given)
      : refuse('InvalidInput', `${String(given)} is not the ARN of a Custom Event Bus.`)
  const onAws = named(candidates.onAws.filter(BusArn.is), undefined)
  const fitting = named(onAws, given)
  const [only = given && named(candidates.own.filter(BusArn.is), given)[0]] = fitting
  if (only && fitting.length <= 1) return E.right(only)
  return inDoubt(
    given,
    fitting,
    onAws,
    "Give the bus's ARN with --bus, or import a DescribeSubscriber of that bus with them.",
  )
}

interface ClassicClues {
  /** The account and region in the first envelope, where a bus that is known only by name is taken to be. */
  readonly home: AccountRegion
  /** The buses that have a rule with a log group as its target, if the events were read from one. */
  readonly withLogsTarget: readonly string[]
}

/** Chooses for bare envelopes. A wrong guess would give wrong verdicts, so being the only bus known is not enough. */
export const chooseClassicBus = (
  given: string | undefined,
  candidates: Candidates,
  { home, withLogsTarget }: ClassicClues,
): Result<string> => {
  const onAws = named(candidates.onAws.filter(ClassicBusArn.is), undefined)
  const fitting = given === undefined ? named(withLogsTarget, undefined) : named(onAws, given)
  if (fitting.length === 1) return E.right(fitting[0]!)
  if (given === undefined || fitting.length > 1)
    return inDoubt(given, fitting, onAws, 'Give its name or ARN with --bus.')
  const arn = given.startsWith('arn:') ? given : classicBusArn(home, given)
  return ClassicBusArn.is(arn)
    ? E.right(arn)
    : refuse(
        'InvalidInput',
        `These events have no SystemMetadata, and ${given} is not a classic bus. To capture the events of a Custom Event Bus, the subscriber's transformer must be WITH_METADATA.`,
      )
}
