import { iso, law, type Checker, type LawContext } from '../law.js'

const watch = ({ notes }: LawContext): Checker => {
  const firedMs = notes.paged<string, number>('fired')

  return {
    record({ event, timeMs }) {
      if (event.type !== 'BusEventsPublished') return undefined
      for (const { scheduled, ruleArns: [ruleArn = ''] = [] } of event.entries) {
        if (!scheduled) continue
        const fires = `fires ${ruleArn} for ${iso(scheduled.dueMs)}`
        const lastMs = firedMs.get(ruleArn) ?? -Infinity
        if (scheduled.dueMs <= lastMs) return `${fires}, though it had fired for ${iso(lastMs)}`
        if (scheduled.dueMs > timeMs) return `${fires}, before that was due`
        firedMs.set(ruleArn, scheduled.dueMs)
      }
      return undefined
    },
  }
}

export const instantsFireOnce = law({
  name: 'instants-fire-once',
  statement: "A rule's schedule fires at most once for each instant, in order, and never before the instant.",
  watch,
})
