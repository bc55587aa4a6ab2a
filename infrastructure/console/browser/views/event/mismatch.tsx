// Shows each filter that the event failed beside the part of the event that it tested, with the failed conditions
// marked.
import type { ShownPayload } from '../../../../../projections/queries/context/payload.js'
import type { ExplainedEvent, FailedFilter, Miss } from '../../../../../projections/queries/explain/answer.js'
import { Code, Payload, Text } from '../../parts/code.js'
import { Notice } from '../../parts/notices.js'

const scopeOf = (event: ExplainedEvent, { scope }: FailedFilter): ShownPayload =>
  scope === 'DATA'
    ? event.data
    : { text: JSON.stringify(scope === 'METADATA' ? event.metadata : event.systemMetadata) ?? '' }

const Comparison = ({ filter, event }: { filter: FailedFilter; event: ExplainedEvent }) => {
  const { scope, pattern, conditions } = filter
  const marks = conditions.map(({ path, matchers, found }) => ({
    path: path.join('.'),
    json: `[${matchers.join()}]`,
    found,
  }))
  return (
    <div class="columns">
      <section class="stack" aria-label={`${scope} pattern`}>
        <h3>{scope} pattern</h3>
        <Code text={pattern} marks={marks} />
      </section>
      <section class="stack" aria-label={`The event's ${scope}`}>
        <h3>The event's {scope}</h3>
        <Payload
          payload={scopeOf(event, filter)}
          marks={marks.map(({ path }) => ({ path }))}
          absent={marks.filter(({ found }) => found.length === 0).map(({ path }) => `${path} is missing`)}
        />
      </section>
    </div>
  )
}

export const MissedFilters = ({ miss, event, reason }: { miss: Miss; event: ExplainedEvent; reason: string }) => (
  <>
    {miss.filters.map((filter) => (
      <Comparison key={filter.scope} filter={filter} event={event} />
    ))}
    {miss.findings
      .filter((finding) => !reason.includes(finding))
      .map((finding) => (
        <Notice tone="info">
          <Text text={finding} />
        </Notice>
      ))}
  </>
)
