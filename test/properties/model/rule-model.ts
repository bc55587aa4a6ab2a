// The rules of one bus and what their targets receive, as naively as possible. It follows AWS's description and imports
// nothing of the product, so the two agree only by being right.
import { refuseIf } from './settings.js'

const SECOND = 1000
const HOUR = 3600 * SECOND
const PERIODS = { 'rate(25 minutes)': 1500 * SECOND, 'rate(1 hour)': HOUR, 'cron(0 * * * ? *)': HOUR }

const arnOf = (name) => `arn:aws:events:us-east-1:000000000000:rule/${name}`

const holds = (pattern, value) =>
  Array.isArray(pattern)
    ? pattern.includes(value)
    : Object.entries(pattern).every(([key, inner]) => holds(inner, value?.[key]))

const envelopeOf = (id, type, source, atMs, resources, detail) => ({
  version: '0',
  id,
  'detail-type': type,
  source,
  account: '000000000000',
  time: `${new Date(atMs).toISOString().slice(0, 19)}Z`,
  region: 'us-east-1',
  resources,
  detail,
})

const payloadOf = ({ Input, InputPath, InputTransformer }, envelope) => {
  if (!InputTransformer) return Input ?? JSON.stringify(InputPath ? envelope.detail : envelope)
  const { InputTemplate: template } = InputTransformer
  const { note = '' } = envelope.detail
  return template.replace('<note>', template.startsWith('"') ? note : JSON.stringify(note))
}

const isJson = (text) => {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

export class RuleModel {
  rules = new Map()
  open = []
  received = []
  answer = { status: 200 }
  /** The rare situations that have come up, so that a test can tell that it has tried them. */
  reached = new Set()

  constructor(nowMs) {
    this.nowMs = nowMs
  }

  find(name) {
    refuseIf(!this.rules.has(name), 'ResourceNotFound')
    return this.rules.get(name)
  }

  describe(name) {
    const { settings, targets } = this.find(name)
    const fixed = { Name: name, Arn: arnOf(name), EventBusName: 'default', CreatedBy: '000000000000' }
    return { ...fixed, ...settings, Targets: [...targets.keys()].sort().map((id) => targets.get(id)) }
  }

  putRule({ Name, EventPattern, ScheduleExpression, State = 'ENABLED', Description }) {
    refuseIf(!EventPattern && !ScheduleExpression, 'Validation')
    refuseIf(ScheduleExpression && !PERIODS[ScheduleExpression], 'Validation')
    if (!this.rules.has(Name)) this.rules.set(Name, { name: Name, settings: {}, targets: new Map() })
    this.change(this.rules.get(Name), { EventPattern, ScheduleExpression, State, Description })
    return { RuleArn: arnOf(Name) }
  }

  change(rule, changes) {
    const inForce = ({ State, ScheduleExpression }) => State === 'ENABLED' && ScheduleExpression
    const before = inForce(rule.settings)
    rule.settings = { ...rule.settings, ...changes }
    const after = inForce(rule.settings)
    if (after === before) return {}
    const startMs = after && after.startsWith('cron') ? this.nowMs - (this.nowMs % HOUR) : this.nowMs
    rule.dueMs = after ? startMs + PERIODS[after] : undefined
    return {}
  }

  enableRule({ Name }) {
    return this.change(this.find(Name), { State: 'ENABLED' })
  }

  disableRule({ Name }) {
    return this.change(this.find(Name), { State: 'DISABLED' })
  }

  deleteRule({ Name }) {
    refuseIf(this.rules.get(Name)?.targets.size > 0, 'Validation')
    this.rules.delete(Name)
    return {}
  }

  putTargets({ Rule, Targets }) {
    refuseIf(
      Targets.some(({ RetryPolicy }) => RetryPolicy?.MaximumRetryAttempts > 185),
      'Validation',
    )
    const { targets } = this.find(Rule)
    const ids = Targets.map(({ Id }) => Id)
    const hasTwoInputs = (target) => Object.keys(target).filter((member) => member.startsWith('Input')).length > 1
    refuseIf(new Set(ids).size < ids.length || Targets.some(hasTwoInputs), 'Validation')
    refuseIf(new Set([...targets.keys(), ...ids]).size > 5, 'LimitExceeded')
    for (const target of Targets) targets.set(target.Id, target)
    return { FailedEntryCount: 0, FailedEntries: [] }
  }

  removeTargets({ Rule, Ids }) {
    for (const id of Ids) this.find(Rule).targets.delete(id)
    return { FailedEntryCount: 0, FailedEntries: [] }
  }

  /** The model makes no ids, so it is given those that the product made. */
  putEvents({ Entries }, results) {
    for (const [place, { Source, DetailType, Detail }] of Entries.entries()) {
      const envelope = envelopeOf(results[place].EventId, DetailType, Source, this.nowMs, [], JSON.parse(Detail))
      for (const rule of this.rules.values()) if (this.takes(rule, envelope)) this.offer(rule, envelope)
    }
    return { FailedEntryCount: 0, Entries: results.map(({ EventId }) => ({ EventId })) }
  }

  takes({ settings: { State, EventPattern } }, envelope) {
    return State === 'ENABLED' && EventPattern && holds(JSON.parse(EventPattern), envelope)
  }

  offer({ name, targets }, envelope) {
    for (const target of targets.values())
      this.open.push({ name, target, envelope, attempts: 0, ageMs: 0, dueMs: this.nowMs })
  }

  /** Time with the server down ages nothing. */
  restart(downMs) {
    this.nowMs += downMs
  }

  /** Of the instants that are due, only the latest fires. */
  fire(rule) {
    const periodMs = PERIODS[rule.settings.ScheduleExpression]
    for (; rule.dueMs + periodMs <= this.nowMs; rule.dueMs += periodMs) this.reached.add('a missed instant')
    this.offer(rule, envelopeOf('scheduled', 'Scheduled Event', 'aws.events', rule.dueMs, [arnOf(rule.name)], {}))
    rule.dueMs += periodMs
  }

  wait(spanMs) {
    const endMs = this.nowMs + spanMs
    for (;;) {
      const scheduled = [...this.rules.values()].filter(({ dueMs }) => dueMs !== undefined)
      for (const rule of scheduled) if (rule.dueMs <= this.nowMs) this.fire(rule)
      this.open = this.open.filter((delivery) => delivery.dueMs > this.nowMs || this.attempt(delivery))
      if (this.nowMs === endMs) return
      const nextMs = Math.min(endMs, ...[...scheduled, ...this.open].map(({ dueMs }) => dueMs))
      for (const delivery of this.open) delivery.ageMs += nextMs - this.nowMs
      this.nowMs = nextMs
    }
  }

  /** Returns whether there will be another. */
  attempt(delivery) {
    const { name, target, envelope } = delivery
    const { MaximumRetryAttempts = 185, MaximumEventAgeInSeconds = 86_400 } = target.RetryPolicy ?? {}
    const body = payloadOf(target, envelope)
    const send = (to, attributes) => this.received.push({ from: arnOf(name), to, atMs: this.nowMs, body, attributes })
    const giveUp = (ERROR_CODE, exhausted) => {
      this.reached.add(exhausted ?? ERROR_CODE)
      const retries = exhausted && { EXHAUSTED_RETRY_CONDITION: exhausted, RETRY_ATTEMPTS: `${delivery.attempts - 1}` }
      const attributes = { RULE_ARN: arnOf(name), TARGET_ARN: target.Arn, ERROR_CODE, ...retries }
      if (target.DeadLetterConfig) send(target.DeadLetterConfig.Arn, attributes)
      return false
    }

    if (!isJson(body)) return giveUp('INVALID_JSON')
    send(target.Arn)
    const now = this.rules.get(name)?.targets.get(target.Id)
    if (now !== target) this.reached.add(now ? 'a retry under old settings' : 'a retry to a removed target')
    delivery.attempts++
    // Failures name a wait that is longer than any backoff, so the model need not know the product's jitter.
    const { status, retryAfterSeconds } = this.answer
    if (status === 200) return false
    if (status === 400) return giveUp('INVALID_PARAMETER')
    const code = status === 429 ? 'THROTTLING' : 'UNKNOWN'
    if (retryAfterSeconds < 0) return giveUp(code)
    if (delivery.attempts > MaximumRetryAttempts) return giveUp(code, 'MaximumRetryAttempts')
    const waitMs = retryAfterSeconds * SECOND
    if (delivery.ageMs + waitMs > MaximumEventAgeInSeconds * SECOND) return giveUp(code, 'MaximumEventAgeInSeconds')
    delivery.dueMs = this.nowMs + waitMs
    return true
  }
}
