import { expect, test } from 'vitest'
import { Refused } from '../../../infrastructure/cli/failures.js'
import { PublishProgress } from '../../../infrastructure/cli/publishing/progress.js'
import { Unanswered } from '../../../infrastructure/client/send.js'

const lines = (...numbers) => numbers.map((line) => ({ line }))
const ACCEPTED = { EventId: 'id' }

const afterTwoLines = () => {
  const progress = new PublishProgress()
  progress.answered(lines(1, 2), [ACCEPTED, ACCEPTED])
  return progress
}

test('an entry that the server rejects is named as a gap', () => {
  const progress = afterTwoLines()
  progress.answered(lines(3, 4), [{ ErrorCode: 'THROTTLING', ErrorMessage: 'Rate exceeded' }, ACCEPTED])
  expect(progress.problems()).toEqual(['line 3: THROTTLING: Rate exceeded'])
  expect(progress.summary('shop')).toMatch(
    /^Published 3 events to shop: all up to and including line 4, but for those named\./,
  )
})

test('a refused request failed', () => {
  const progress = afterTwoLines()
  progress.unanswered(lines(3, 4), new Refused('InvalidStateException', 'Not now'))
  expect(progress.result).toEqual({ published: 2, failed: 2, failures: [], through: { line: 2 }, error: 'Not now' })
})

test.each([new Unanswered('Lost'), new Refused('InternalException', 'Oops')])(
  'after %s a request is in doubt',
  (error) => {
    const progress = afterTwoLines()
    progress.unanswered(lines(3, 4), error)
    expect(progress.result).toMatchObject({ published: 2, failed: 0, unconfirmed: { count: 2 } })
    expect(progress.summary('shop')).toContain('line 3 to line 4, which may or may not have been published')
  },
)

test('a file of bad lines is counted whole, but not listed whole', () => {
  const progress = new PublishProgress()
  for (let line = 1; line <= 150; line++) progress.fail({ line, problem: 'bad' })
  expect(progress.problems().slice(99)).toEqual(['line 100: bad', 'and 50 more'])
})
