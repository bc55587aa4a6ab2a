import { MINUTE_MS, SECOND_MS } from '../../../../domain/support/time.js'
import type { Client } from '../client.js'
import type { Kind, TargetName } from '../story.js'
import { arnOf } from '../targets.js'
import type { Acknowledged } from '../user.js'
import type { World } from '../world.js'
import * as requests from './requests.js'
import type { ClassicBusName, ClassicRequest, RuleChange } from './story.js'

const KINDS: readonly Kind[] = ['order', 'refund']

/** What the caller knows of a rule, or of an archive and the rule that feeds it. */
class KnownRule {
  isEnabled = false
  kinds: readonly Kind[] = []
  /** The ARN of each target, by its id. */
  readonly targets = new Map<string, string>()
  /** Rises whenever a call about the rule begins. */
  calls = 0
  #isOpen = false
  /** It is Infinity once a call has overlapped another or had no known outcome. */
  #settledMs = 0

  constructor(
    readonly bus: ClassicBusName,
    readonly arn: string,
    private readonly world: World,
  ) {}

  /** Whether the rule that is in force is the one described here. */
  get isCertain(): boolean {
    return !this.#isOpen && this.world.clock.nowMs() >= this.#settledMs
  }

  /** Makes a call that may change the rule, and runs `onAcknowledged` if it did. */
  async change(call: (onRefused: () => void) => Promise<unknown>, onAcknowledged: () => unknown): Promise<unknown> {
    const { clock, stage } = this.world
    if (this.#isOpen) this.#settledMs = Infinity
    this.#isOpen = true
    this.calls++
    let isRefused = false
    const answer = await call(() => (isRefused = true))
    if (answer) onAcknowledged()
    const delayMs = stage.propagationDelayMs && stage.propagationDelayMs + SECOND_MS
    this.#settledMs = Math.max(this.#settledMs, answer || isRefused ? clock.nowMs() + delayMs : Infinity)
    this.#isOpen = false
    return answer
  }
}

interface Listed {
  readonly Rules?: readonly { readonly Name: string; readonly Arn: string }[]
  readonly Targets?: readonly { readonly Id: string }[]
}

/** Makes a story's calls to the classic API, and knows only what it asked for and was told. */
export class ClassicUser {
  readonly #rules = new Map<string, KnownRule>()
  #serial = 0

  constructor(
    private readonly world: World,
    private readonly arns: Pick<ReadonlyMap<TargetName, string>, 'get'>,
    private readonly acknowledged: Acknowledged[],
  ) {}

  async make(client: Client, step: ClassicRequest): Promise<unknown> {
    const { classic } = client
    const { bus } = step
    switch (step.do) {
      case 'put-events':
        return this.#putEvents(client, step)
      case 'create-bus':
        return classic('CreateEventBus', { Name: bus })
      case 'delete-bus':
        for (const { Name } of (await classic<Listed>('ListRules', { EventBusName: bus }))?.Rules ?? [])
          await this.#change(client, bus, Name, { do: 'delete-rule' })
        return classic('DeleteEventBus', { Name: bus })
      case 'archive':
        return this.#putArchive(client, step)
      case 'delete-archive': {
        const feed = this.#feedOf(bus)
        return feed.change(
          (onRefused) => classic('DeleteArchive', { ArchiveName: bus }, onRefused),
          () => feed.targets.clear(),
        )
      }
      case 'replay': {
        const ReplayName = `replay-${++this.#serial}`
        const FilterArns = step.rule === undefined ? undefined : [requests.ruleArnOf(bus, step.rule)]
        await classic('StartReplay', {
          ReplayName,
          EventSourceArn: arnOf('events', `archive/${bus}`),
          EventStartTime: 1,
          EventEndTime: (this.world.clock.nowMs() + MINUTE_MS) / SECOND_MS,
          Destination: { Arn: requests.busArnOf(bus), FilterArns },
        })
        return step.cancels && classic('CancelReplay', { ReplayName })
      }
      default:
        return this.#change(client, bus, step.rule, step)
    }
  }

  #ruleNamed(bus: ClassicBusName, name: string): KnownRule {
    const arn = requests.ruleArnOf(bus, name)
    if (!this.#rules.has(arn)) this.#rules.set(arn, new KnownRule(bus, arn, this.world))
    return this.#rules.get(arn)!
  }

  #feedOf(bus: ClassicBusName): KnownRule {
    return this.#ruleNamed(bus, `Events-Archive-${bus}`)
  }

  async #putArchive({ classic }: Client, { bus, only, days }: ClassicRequest & { do: 'archive' }): Promise<unknown> {
    const feed = this.#feedOf(bus)
    const settings = { ArchiveName: bus, EventPattern: only ? requests.patternFor(only) : '', RetentionDays: days ?? 0 }
    const setKinds = () => (feed.kinds = only ? [only] : KINDS)
    const created = await feed.change(
      (onRefused) => classic('CreateArchive', { ...settings, EventSourceArn: requests.busArnOf(bus) }, onRefused),
      () => {
        setKinds()
        feed.isEnabled = true
        feed.targets.set(`Events-Archive-${bus}`, arnOf('events', `archive/${bus}`))
      },
    )
    return created ?? feed.change((onRefused) => classic('UpdateArchive', settings, onRefused), setKinds)
  }

  async #putEvents({ classic }: Client, step: ClassicRequest & { do: 'put-events' }): Promise<void> {
    const Time = step.backdated ? (this.world.clock.nowMs() - 10 * MINUTE_MS) / SECOND_MS : undefined
    const Entries = step.events.map((event) => ({
      ...requests.entryOf(event, ++this.#serial),
      EventBusName: step.bus,
      Time,
    }))
    const before = [...this.#rules.values()].filter((rule) => rule.bus === step.bus && rule.isCertain)
    const callsBefore = before.map(({ calls }) => calls)
    const published = await classic<{ Entries: { EventId?: string }[] }>('PutEvents', { Entries })
    const unchanged = before.filter(({ calls }, index) => calls === callsBefore[index])
    for (const [index, { kind }] of step.events.entries()) {
      const eventId = published?.Entries[index]?.EventId
      if (!eventId) continue
      const matching = unchanged.filter(({ isEnabled, kinds }) => isEnabled && kinds.includes(kind))
      this.acknowledged.push({
        eventId,
        mustReach: matching.flatMap(({ arn, targets }) =>
          [...targets].map(([targetId, targetArn]) => ({ name: `${arn}/${targetId}`, arn, targetId, targetArn })),
        ),
        mustMiss: unchanged.filter((rule) => !matching.includes(rule)).map(({ arn }) => arn),
      })
    }
  }

  async #change(client: Client, bus: ClassicBusName, Name: string, step: RuleChange): Promise<unknown> {
    const rule = this.#ruleNamed(bus, Name)
    const call = (operation: string, request: object, onAcknowledged: () => unknown) =>
      rule.change(
        (onRefused) => client.classic(operation, { EventBusName: bus, ...request }, onRefused),
        onAcknowledged,
      )
    const remove = (Ids: readonly string[]) =>
      call('RemoveTargets', { Rule: Name, Ids, Force: true }, () => Ids.forEach((id) => rule.targets.delete(id)))
    switch (step.do) {
      case 'put-rule': {
        const definition = requests.ruleOf(step, bus)
        return call('PutRule', { Name, ...definition }, () => {
          rule.isEnabled = !step.disabled
          rule.kinds = KINDS.filter((kind) => definition.EventPattern && kind === (step.only ?? kind))
        })
      }
      case 'put-target': {
        const others = { peer: requests.busArnOf(bus === 'shop' ? 'default' : 'shop'), logs: requests.LOG_GROUP }
        const arn = step.target === 'peer' || step.target === 'logs' ? others[step.target] : this.arns.get(step.target)
        if (!arn || arn === requests.busArnOf(bus)) return undefined
        const Targets = [requests.targetOf(step, arn, this.world.stage, ++this.#serial)]
        return call('PutTargets', { Rule: Name, Targets }, () => rule.targets.set(step.id, arn))
      }
      case 'remove-target':
        return remove([step.id])
      case 'enable-rule':
        return call('EnableRule', { Name }, () => (rule.isEnabled = true))
      case 'disable-rule':
        return call('DisableRule', { Name }, () => (rule.isEnabled = false))
      case 'delete-rule': {
        const listed = await client.classic<Listed>('ListTargetsByRule', { EventBusName: bus, Rule: Name })
        if (listed?.Targets?.length) await remove(listed.Targets.map(({ Id }) => Id))
        return call('DeleteRule', { Name, Force: true }, () => (rule.isEnabled = false))
      }
      case 'redrive-rule':
      case 'dismiss-rule':
        return client[step.do === 'redrive-rule' ? 'redrive' : 'dismiss'](
          step.id === undefined ? rule.arn : `${bus}/${Name}/${step.id}`,
        )
    }
  }
}
