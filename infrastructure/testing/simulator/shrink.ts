import type { Stage, Step, Story } from './story.js'

const PLAINEST: Partial<Stage> = {
  keptBytesMax: undefined,
  nodes: 1,
  storeMs: 0,
  propagationDelayMs: 0,
  oauth: false,
  stopWhenDeauthorized: undefined,
  service: undefined,
  basic: undefined,
  connectionAdds: undefined,
  hookIsRouted: undefined,
  hookTakesGet: undefined,
  hookHasWildcard: undefined,
}

/** The members that a step may lack, besides its flags. */
const OPTIONAL = ['only', 'parameters', 'input', 'everyMinutes', 'enrichment', 'retries']

const without = <A>(items: readonly A[], from: number, count = 1): A[] => items.toSpliced(from, count)

function* simplerSteps(step: Step): Generator<Step> {
  for (const [member, value] of Object.entries(step))
    if (value === true || OPTIONAL.includes(member)) yield { ...step, [member]: undefined }
  if ('events' in step && step.events.length > 1)
    for (const index of step.events.keys()) yield { ...step, events: without(step.events, index) }
  if (step.do === 'answer' && step.answers.length > 1)
    for (const index of step.answers.keys()) yield { ...step, answers: without(step.answers, index) }
  if ('downMs' in step && step.downMs > 0) yield { ...step, downMs: 0 }
}

/** Yields simpler versions of a story, with the largest cuts first. */
function* simplerStories(story: Story): Generator<Story> {
  const { stage, steps } = story
  for (let size = steps.length; size >= 1; size = Math.floor(size / 2))
    for (let from = 0; from < steps.length; from += size) yield { ...story, steps: without(steps, from, size) }
  for (const [member, value] of Object.entries(PLAINEST))
    if (stage[member as keyof Stage] !== value) yield { ...story, stage: { ...stage, [member]: value } }
  for (const [index, step] of steps.entries())
    for (const simpler of simplerSteps(step))
      if (JSON.stringify(simpler) !== JSON.stringify(step)) yield { ...story, steps: steps.with(index, simpler) }
}

/** Returns a minimal story that still fails. */
export const shrink = async (story: Story, stillFails: (story: Story) => Promise<boolean>): Promise<Story> => {
  for (const simpler of simplerStories(story)) if (await stillFails(simpler)) return shrink(simpler, stillFails)
  return story
}
