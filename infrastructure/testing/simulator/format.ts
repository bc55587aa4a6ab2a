// Describes a story in sentences, for the report of a failure.
import type { FixedAnswer } from '../fakes/answers.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import { scheduleOf } from './classic/requests.js'
import { takesBatches } from './requests.js'
import type { EventSpec, Kind, Policy, Stage, Step, Story } from './story.js'
import { settingsInWords } from './pipes/story.js'

const UNITS = [
  [DAY_MS, 'd'],
  [HOUR_MS, 'h'],
  [MINUTE_MS, 'min'],
  [SECOND_MS, 's'],
] as const

const span = (ms: number): string => {
  const [size, unit] = UNITS.find(([size]) => ms >= size && ms % size === 0) ?? [1, 'ms']
  return `${ms / size} ${unit}`
}

const listed = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(', ')

const wanted = (only: Kind | undefined): string => (only ? `only ${only}s` : 'every event')

const allowed = ({ retries, ageSeconds }: Policy): string => `${retries} retries within ${span(ageSeconds * SECOND_MS)}`

const event = ({ kind, group, deduplicationId, bad }: EventSpec): string =>
  `${bad ? 'bad ' : ''}${kind}${group ? ` in ${group}` : ''}${deduplicationId ? ` as ${deduplicationId}` : ''}`

const answer = (given: FixedAnswer): string => {
  if (typeof given !== 'object') return String(given)
  const { status = 200, retryAfter, afterMs, failEntries } = given
  if (failEntries) return `a refusal of entries ${failEntries.join(' and ')}${afterMs ? ` after ${span(afterMs)}` : ''}`
  return `${status}${retryAfter ? ` with Retry-After: ${retryAfter}` : ''}${afterMs ? ` after ${span(afterMs)}` : ''}`
}

const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

const ruleIn = ({ bus, rule, id }: { bus: string; rule: string; id?: string }): string =>
  `${bus}/${rule}${id ? `/${id}` : ''}`

const sentence = (step: Step, stage: Stage): string => {
  switch (step.do) {
    case 'subscribe':
      return listed(
        `Subscribe ${step.who} on ${step.bus} to ${step.target}: ${wanted(step.only)}`,
        allowed(step.policy),
        step.gathers && takesBatches(step, stage) && 'in batches that wait',
        step.fifo && 'FIFO',
        step.replays && 'from the horizon',
        step.stopped && 'stopped',
        step.transforms ? 'transformed' : step.withMetadata && 'with metadata',
        step.parameters && `with ${step.parameters} parameters`,
        step.deadLetters && 'with a dead-letter queue',
      )
    case 'publish':
      return `Publish to ${step.bus}: ${listed(...step.events.map(event))}`
    case 'filter':
      return listed(
        `Have ${step.who} take ${wanted(step.only)}`,
        step.transforms && 'with a new transformer',
        step.parameters && `with new ${step.parameters} parameters`,
      )
    case 'churn':
      return `Change the filter of ${step.who} ${step.changes} times`
    case 'policy':
      return `Allow ${step.who} ${allowed(step.policy)}`
    case 'resume':
      return listed(`Resume ${step.who}${step.latest ? ' at LATEST' : ''}`, step.fails && 'and the resume step fails')
    case 'stop':
    case 'delete':
    case 'revoke':
    case 'redrive':
    case 'dismiss':
      return `${capitalized(step.do)} ${step.who}`
    case 'send-missed':
      return `Send ${step.who} what it missed`
    case 'erase':
      return step.back === 0 ? 'Erase the latest event' : `Erase the event ${step.back} before the latest`
    case 'retain':
      return `Keep the events of ${step.bus} for ${span(step.days * DAY_MS)}${step.keeps ? ', and undelivered ones for longer' : ''}`
    case 'put-rule': {
      const schedule = scheduleOf(step, step.bus)
      const pattern = !(schedule && step.scheduleOnly) && wanted(step.only)
      return `Put rule ${ruleIn(step)}: ${listed(pattern, schedule, step.disabled && 'disabled')}`
    }
    case 'put-target':
      return listed(
        `Put target ${ruleIn(step)}: ${step.target}`,
        allowed(step.policy),
        step.input && `with ${step.input} input`,
        step.dynamic && 'with dynamic parameters',
        step.deadLetters && 'with a dead-letter queue',
      )
    case 'remove-target':
    case 'enable-rule':
    case 'disable-rule':
    case 'delete-rule':
    case 'redrive-rule':
    case 'dismiss-rule':
      return `${capitalized(step.do.replace('-', ' '))} ${ruleIn(step)}`
    case 'put-events':
      return `Put ${step.backdated ? 'backdated ' : ''}events on ${step.bus}: ${listed(...step.events.map(event))}`
    case 'create-bus':
    case 'delete-bus':
    case 'delete-archive':
      return `${capitalized(step.do.replace('-', ' '))} ${step.bus}`
    case 'archive':
      return `Archive ${wanted(step.only)} of ${step.bus} for ${step.days ? span(step.days * DAY_MS) : 'ever'}`
    case 'replay':
      return listed(
        `Replay the archive of ${step.bus} to ${step.rule ?? 'every rule'}`,
        step.cancels && 'and cancel it',
      )
    case 'put-pipe':
      return listed(`Pipe ${step.source} to ${step.target}: ${wanted(step.only)}`, ...settingsInWords(step))
    case 'stop-pipe':
    case 'start-pipe':
    case 'delete-pipe':
      return `${capitalized(step.do.replace('-', ' '))} ${step.source}`
    case 'feed':
      return `Feed ${step.source}: ${listed(...step.events.map(event))}`
    case 'reshard':
      return `${step.merges ? 'Merge two shards' : 'Split a shard'} of ${step.source}`
    case 'rotate':
      return 'Give the connection new credentials'
    case 'deauthorize':
      return 'Deauthorize the connection'
    case 'sign':
      return `Restart ${step.secret ? `with hook signed by secret ${step.secret}` : 'without the signing setting'}`
    case 'answer':
      return `From now on ${step.target} answers ${step.answers.map(answer).join(', then ')}`
    case 'wait':
      return `Wait ${span(step.ms)}`
    case 'leap':
      return `The clock leaps ${span(step.ms)}`
    case 'store-away':
      return `The store goes away for ${span(step.ms)}`
    case 'restart':
      return `Shut down, and start ${span(step.downMs)} later`
    case 'crash':
      return listed(
        `At port crossing ${step.after + 1} from here, crash for ${span(step.downMs)}`,
        step.losesTables && 'losing the saved projections',
      )
    case 'freeze':
      return `At port crossing ${step.after + 1} from here, freeze for ${span(step.ms)}`
    case 'fail':
      return `At port crossing ${step.after + 1} from here, the call fails`
  }
}

const setting = ({
  nodes,
  leaseMs,
  storeMs,
  propagationDelayMs,
  oauth,
  stopWhenDeauthorized,
  keptBytesMax,
  ...targets
}: Stage): string =>
  listed(
    nodes === 1 ? 'One server' : `${nodes} nodes with leases of ${span(leaseMs)}`,
    storeMs > 0 && `a store that takes up to ${span(storeMs)}`,
    propagationDelayMs > 0 && `updates that take ${span(propagationDelayMs)} to propagate`,
    oauth ? 'an OAuth connection' : targets.basic && 'a Basic connection',
    targets.connectionAdds && 'parameters on the connection',
    targets.hookIsRouted && 'a route for hook',
    targets.hookTakesGet && 'GET for hook',
    targets.hookHasWildcard && 'a path parameter for hook',
    targets.service && `a target of type ${targets.service} as queue`,
    stopWhenDeauthorized && 'stopWhenDeauthorized',
    keptBytesMax !== undefined && `${keptBytesMax} bytes for undelivered events`,
  )

/** Returns one line for the configuration, and one for each step. */
export const formatStory = ({ stage, steps }: Story): string[] => [
  `${setting(stage)}.`,
  ...steps.map((step, index) => {
    const where = stage.nodes > 1 && 'node' in step ? `Node ${(step.node % stage.nodes) + 1}: ` : ''
    return `${index + 1}. ${where}${sentence(step, stage)}${'races' in step && step.races ? ', without waiting' : ''}.`
  }),
  'Then faults stop, and every subscriber is resumed.',
]
