import * as E from 'fp-ts/lib/Either.js'
import { Name } from '../../../domain/api/members.js'
import { checkEndpoint, Endpoint } from '../../../domain/connection/endpoint.js'
import type { Filters } from '../../../domain/subscriber/events.js'
import { filtersProblem } from '../../../domain/subscriber/filters.js'
import { inspectServer } from '../../client/server-inspector.js'
import { collect } from '../../inspection/inspector.js'
import { OperatorError } from '../../operator-error.js'
import { regionOf, type ClientOptions } from '../client.js'
import { lookUp, noSuch } from '../naming.js'
import { nameFor, Provisioner } from '../provisioner.js'
import { report, type OutputOptions } from '../terminal.js'

export interface SubscribeOptions extends ClientOptions, OutputOptions {
  readonly filter?: string
  readonly name?: string
}

const parseUrl = (given: string): URL => {
  // Whether local targets are allowed is for the server to say.
  const checked = checkEndpoint('URL', given, true)
  if (E.isLeft(checked)) throw new OperatorError(checked.left.message)
  const url = new URL(given)
  if (E.isLeft(Endpoint.decode(url.href)) || url.href.includes('*'))
    throw new OperatorError(
      'The URL is over 2,048 characters long, or has one such as # * [ or | that must be %-encoded.',
    )
  return url
}

const parseFilter = (Pattern: string): Filters => {
  const Filters: Filters = [{ Scope: 'DATA', Pattern }]
  const problem = filtersProblem({ Filters })
  if (problem) throw new OperatorError(problem)
  return Filters
}

const checkName = (name: string): void => {
  if (E.isLeft(Name.decode(name)))
    throw new OperatorError(`'${name}' cannot be a name. Start with a letter or digit, and use those and . _ - only.`)
}

export const subscribe = async (givenBus: string, givenUrl: string, options: SubscribeOptions): Promise<void> => {
  const url = parseUrl(givenUrl)
  const filters = options.filter === undefined ? undefined : parseFilter(options.filter)
  const blocks = { FilterConfiguration: filters && { Filters: filters } }
  const name = options.name ?? nameFor(url)
  const bus = await lookUp('bus', givenBus, options)
  if (!bus && givenBus.startsWith('arn:')) throw noSuch('bus', givenBus, options)
  const busName = bus?.name ?? givenBus
  for (const each of [busName, name]) checkName(each)

  const where = { endpoint: options.endpoint, region: bus?.region ?? regionOf(options) }
  const namesakes = await collect(inspectServer(options.endpoint).resources({ named: `${busName}/${name}` }))
  // Buses of two accounts may have one name.
  const existing = namesakes.filter((each) => each.kind === 'subscriber').find(({ busArn }) => busArn === bus?.arn)
  const provisioner = new Provisioner(where)
  try {
    const apiDestinationArn = await provisioner.destination(url)
    const eventBusArn = bus?.arn ?? (await provisioner.createBus(busName))
    await provisioner.untilCreated(eventBusArn)
    const filterChanged = existing ? await provisioner.updateSubscriber(existing, apiDestinationArn, filters) : false
    const subscriberArn =
      existing?.arn ?? (await provisioner.createSubscriber(name, eventBusArn, apiDestinationArn, blocks))

    const created = provisioner.made.map(({ kind }) => kind)
    const patterns = (filters ?? existing?.filters ?? []).map(({ Pattern }) => Pattern)
    const events = patterns.length === 0 ? 'every event' : `events that match ${patterns.join(' and ')}`
    const changes = [
      created.length > 0 && `Created: ${created.join(', ')}.`,
      filterChanged && 'Its filter was changed.',
    ]
    report(
      options,
      { subscriberArn, eventBusArn, apiDestinationArn, created, filterChanged },
      `${busName}/${name} ${existing?.state === 'STOPPED' ? 'is paused. Resumed, it ' : ''}delivers ${events} to ${url.href}`,
      changes.filter(Boolean).join(' ') || 'Nothing was missing.',
    )
  } catch (error) {
    await provisioner.undo()
    throw error
  }
}
