import { importedIdOf } from '../../domain/aws-import/events.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../domain/publishing/sequence.js'
import { projection } from '../projection.js'
import { createCounter } from '../tables/counter.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'

/** Where a captured bus event is in its bus's captured stream. */
export interface CapturedPlace {
  readonly busId: string
  readonly sequence: number
}

/** Where a step is in its bus's evidence stream. */
export interface StepPlace {
  readonly busId: string
  readonly revision: number
  readonly index: number
}

/** Indexes what was imported from AWS. AWS's event ids do not say where an event is stored, as ours do. */
export const createEvidence = (tables: Tables) => {
  /** An event that is forwarded keeps its id, so an id may have a place on several buses. */
  const captured = tables.paged<string, readonly CapturedPlace[]>('captured-ids')
  const keys = tables.paged<string, true>('evidence-keys')
  const stepsByEvent = tables.paged<string, StepPlace>('steps-by-event')
  const stepsByRule = tables.paged<string, StepPlace>('steps-without-event')
  const withSteps = tables.paged<string, true>('events-with-steps')
  const withoutDetail = createCounter(tables.resident('events-without-detail'))

  const placesOf = (eventId: string): readonly CapturedPlace[] => captured.get(textKey(eventId)) ?? []

  const noteStepOf = (eventId: string, key: string, place: StepPlace): void => {
    const { busId } = place
    stepsByEvent.set(`${textKey(eventId)}/${key}`, place)
    if (withSteps.get(`${busId}/${textKey(eventId)}`) || placesOf(eventId).some((each) => each.busId === busId)) return
    withSteps.set(`${busId}/${textKey(eventId)}`, true)
    withoutDetail.add(busId, 1)
  }

  return projection({
    name: 'evidence',

    on: {
      captured({ event, stream, revision }) {
        if (event.type !== 'BusEventsCaptured') return
        const busId = idOf(stream)
        event.entries.forEach(({ id }, index) => {
          captured.set(textKey(id), [...placesOf(id), { busId, sequence: sequenceAt(revision, index) }])
          if (withoutDetail.of(busId) > 0 && withSteps.get(`${busId}/${textKey(id)}`)) withoutDetail.add(busId, -1)
        })
      },

      evidence({ event, stream, revision }) {
        if (event.type === 'CallObserved') keys.set(event.key, true)
        if (event.type !== 'StepsObserved') return
        event.steps.forEach(({ key, eventId, ruleArn }, index) => {
          const place = { busId: idOf(stream), revision, index }
          keys.set(key, true)
          if (eventId !== undefined) noteStepOf(eventId, key, place)
          else if (ruleArn !== undefined) stepsByRule.set(`${importedIdOf(ruleArn)}/${key}`, place)
        })
      },
    },

    placesOf,
    has: (key: string): boolean => keys.get(key) !== undefined,
    stepsOf: (eventId: string): StepPlace[] => valuesOf(stepsByEvent, startingWith(`${textKey(eventId)}/`)),
    /** Returns a rule's dead letters whose bodies had been transformed, and so name no event. */
    stepsWithoutEvent: (ruleId: string, limit: number): StepPlace[] =>
      valuesOf(stepsByRule, { ...startingWith(`${ruleId}/`), limit }),
    /** Counts the events that are known to have been on the bus, and whose contents no evidence gives. */
    countWithoutDetail: withoutDetail.of,
  })
}
