import * as E from 'fp-ts/lib/Either.js'
import { sensitive, structure, text } from '../../../domain/aws/shape.js'
import { readDocument } from '../../../domain/support/json/document.js'
import { checkPattern } from '../../../domain/pattern/pattern.js'
import { refuse } from '../../../domain/event-sourcing/refusal.js'
import { classicOperation } from '../operation.js'

const TestEventPatternRequest = structure({ EventPattern: text({ max: 4096 }), Event: sensitive(text()) })

export const patternOperations = {
  // AWS also wants the envelope's members. Raw events have none, and their filters deserve testing too.
  TestEventPattern: classicOperation(TestEventPatternRequest, ({ EventPattern, Event }) => {
    const pattern = checkPattern(EventPattern)
    if (E.isLeft(pattern)) return pattern
    if (!readDocument(Event)) return refuse('Validation', 'Parameter Event is not valid. Reason: It is not JSON.')
    return E.right({ Result: pattern.right.matches(Event) })
  }),
}
