// Counts a subscriber's deliveries from every record that the ledger has ever held, with no projection and no index.
import { DAY, HOUR, MINUTE, SECOND } from '../../support/scene.js'

const FAILED = ['dropped', 'dead-lettered', 'expired']

const ofType = (records, ...types) => records.filter(({ event }) => types.includes(event.type))

/** How long a server ran between two times. */
const runningMs = (records, fromMs, toMs) => {
  const starts = ofType(records, 'ServerStarted').slice(1)
  const stops = ofType(records, 'ServerStopped')
  const downMs = stops.map(({ timeMs }, n) => Math.max(0, Math.min(starts[n].timeMs, toMs) - Math.max(timeMs, fromMs)))
  return downMs.reduce((left, each) => left - each, toMs - fromMs)
}

/** Each retention period that the bus has had, and until when. */
const periodsIn = (records, nowMs) => {
  const [{ event: limits }] = ofType(records, 'UndeliveredLimitsSet')
  return ofType(records, 'BusCreated', 'BusRetentionChanged').map(({ event }, n, all) => ({
    days: event.retentionDays,
    extraDays: event.keepsUndelivered ? limits.days : 0,
    untilMs: all[n + 1]?.timeMs ?? nowMs,
  }))
}

/** The last thing that happened to each of the subscriber's deliveries, and every end there has been. */
const deliveriesIn = (records, subscriberId) => {
  const latest = new Map()
  const ends = []
  let failedAttempts = 0
  const note = (sequence, change) => latest.set(sequence, { ...latest.get(sequence), ...change })
  for (const { event, timeMs } of records) {
    const isRedrive = event.type === 'DeliveriesRedriven'
    for (const { sequences, ingestedMs } of event.matches?.filter((each) => each.subscriberId === subscriberId) ?? [])
      for (const sequence of sequences)
        latest.set(sequence, { sequence, ingestedMs, state: 'waiting', waitsFromMs: isRedrive ? timeMs : ingestedMs })
    if (event.subscriberId !== subscriberId) continue
    const end = (sequence, state) => (note(sequence, { state, code: event.code }), ends.push({ state, timeMs }))
    if (event.type === 'DeliveryAttemptsSucceeded')
      for (const { sequence } of event.attempts) end(sequence, 'delivered')
    if (event.type === 'DeliveriesEnded') for (const sequence of event.sequences) end(sequence, event.end)
    if (event.type === 'DeliveriesDismissed') for (const each of event.sequences) note(each, { state: 'dismissed' })
    if (event.type === 'DeliveryAttemptsFailed')
      for (const { sequence, code } of event.attempts) {
        failedAttempts++
        note(sequence, { state: 'retrying', code })
      }
  }
  return { deliveries: [...latest.values()].sort((a, b) => a.sequence - b.sequence), ends, failedAttempts }
}

/** `described` is DescribeSubscriber's answer. `situations` names what the counts had to get right. */
export const naiveCounts = (records, described, nowMs) => {
  const { deliveries, ends, failedAttempts } = deliveriesIn(records, described.SubscriberArn.split('/').at(-1))
  const periods = periodsIn(records, nowMs)
  const isWithin = ({ ingestedMs }, hasExtraDays) =>
    periods.every(
      ({ days, extraDays, untilMs }) =>
        runningMs(records, ingestedMs, untilMs) <= (days + (hasExtraDays ? extraDays : 0)) * DAY,
    )
  const inState = (list, ...states) => list.filter(({ state }) => states.includes(state))

  const open = inState(deliveries, 'waiting', 'retrying')
  const retrying = inState(deliveries, 'retrying')
  const undelivered = inState(deliveries, ...FAILED).filter((each) => isWithin(each, true))
  const skipped = inState(deliveries, 'skipped').filter((each) => isWithin(each, false))
  const gone = periods.at(-1).extraDays ? [] : inState(ends, 'expired').filter(({ timeMs }) => timeMs > nowMs - HOUR)

  const isRunning = described.State === 'RUNNING'
  const patienceMs = MINUTE + (described.BatchConfiguration?.MaxBatchWindowInSeconds ?? 0) * SECOND
  const healths = {
    failing: undelivered.length + gone.length > 0,
    blocked: described.Revoked,
    retrying: isRunning && retrying.length > 0,
    behind: isRunning && nowMs - open[0]?.waitsFromMs > patienceMs,
    paused: !isRunning || described.PointInTimeConfiguration?.EndPoint < nowMs,
    healthy: true,
  }
  const health = Object.keys(healths).find((each) => healths[each])

  const causes = {}
  for (const { state, code } of [...retrying, ...undelivered, ...skipped, ...gone.map(() => ({ state: 'gone' }))])
    causes[`${state} ${code}`] = (causes[`${state} ${code}`] ?? 0) + 1

  const situations = {
    [health]: true,
    skipped: skipped.length > 0,
    redriven: deliveries.some(({ waitsFromMs, ingestedMs }) => waitsFromMs !== ingestedMs),
    dismissed: inState(deliveries, 'dismissed').length > 0,
    expired: inState(undelivered, 'expired').length > 0,
    'expired and gone': gone.length > 0,
    'kept past retention': undelivered.some((each) => !isWithin(each, false)),
    'aged out': inState(deliveries, ...FAILED).length > undelivered.length,
  }
  return {
    status: { health, backlog: open.length, retrying: retrying.length, undelivered: undelivered.length },
    total: {
      matched: deliveries.length,
      delivered: inState(ends, 'delivered').length,
      failedAttempts,
      lost: inState(ends, ...FAILED).length,
    },
    causes,
    situations: Object.keys(situations).filter((each) => situations[each]),
  }
}
