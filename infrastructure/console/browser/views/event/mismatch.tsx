// Shows each filter that the event failed beside the part of the event that it tested, with the failed conditions
// marked.
import type { ShownPayload } from '../../../../../projections/queries/context/payload.js'
import type { ExplainedEvent, FailedFilter, Miss } from '../../../../../projections/queries/explain/answer.js'
import { OWNERS, ownerKindOf } from '../../kinds.js'
import { Code, Payload, Text } from '../../parts/code.js'
import { Notice } from '../../parts/notices.js'

const scopeOf = (event: ExplainedEvent, { scope }: FailedFilter): ShownPayload =>
  scope === 'DATA'
    ? event.data
    : { text: JSON.stringify(scope === 'METADATA' ? event.metadata : event.systemMetadata) ?? '' }

/** Only a Custom Event Bus has filters for several parts of an event. */
const headingsOf = ({ busKind }: ExplainedEvent, { scope, number }: FailedFilter) =>
  busKind === 'bus'
    ? [`${scope} pattern`, `The event's ${scope}`]
    : [number ? `Filter ${number}` : 'The pattern', `The ${OWNERS[ownerKindOf(busKind)].item}`]

const Comparison = ({ filter, event }: { filter: FailedFilter; event: ExplainedEvent }) => {
  const { pattern, conditions } = filter
  const [ofPattern, ofEvent] = headingsOf(event, filter)
  const marks = conditions.map(({ path, matchers, found }) => ({
    path: path.join('.'),
    json: `[${matchers.join()}]`,
    found,
  }))
  return (
    <div class="columns">
      <section class="stack" aria-label={ofPattern}>
        <h3>{ofPattern}</h3>
        <Code text={pattern} marks={marks} />
      </section>
      <section class="stack" aria-label={ofEvent}>
        <h3>{ofEvent}</h3>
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
      <Comparison key={filter.number ?? filter.scope} filter={filter} event={event} />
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
