import type { Attempt, Enrichment } from '../../../../../projections/queries/explain/answer.js'
import type { ShownPayload } from '../../../../../projections/queries/context/payload.js'
import { Code, Payload, Text } from '../../parts/code.js'
import { Facts, Time } from '../../parts/layout.js'
import { linkTo } from '../../route.js'
import { counted, duration } from '../../words.js'

const INPUTS: Partial<Record<Attempt['transformer']['type'], string>> = {
  MATCHED_EVENT: 'The whole event',
  INPUT: 'A constant input',
  INPUT_PATH: 'An input path',
  INPUT_TRANSFORMER: 'An input transformer',
  WHOLE_RECORD: 'The whole record',
  INPUT_TEMPLATE: 'An input template',
}

type Bodies = readonly ShownPayload[]

/** Shows a call to a target or an enrichment. */
const Sent = ({ call: { request, parameters }, bodies }: { call: Attempt | Enrichment; bodies: Bodies }) => {
  const body = bodies[request?.body ?? -1]
  const head = request && [`${request.method} ${request.url}`, ...request.headers.map((header) => header.join(': '))]
  return (
    <>
      {head && <Code text={head.join('\n')} />}
      {parameters && <Code text={JSON.stringify(parameters)} />}
      {body && <Payload payload={body} />}
    </>
  )
}

const EnrichmentExchange = ({ enrichment, bodies }: { enrichment: Enrichment; bodies: Bodies }) => {
  const { request, template, status, recordCount, durationMs, waitMs } = enrichment
  const answer = bodies[enrichment.answer ?? -1]
  return (
    <div class="columns exchange">
      <section class="stack" aria-label="Request to the enrichment">
        <h3>Request to the enrichment</h3>
        {!request && <p class="muted">The enrichment was not called.</p>}
        <Sent call={enrichment} bodies={bodies} />
        {template !== undefined && [<p class="muted">An input template made it.</p>, <Code text={template} />]}
      </section>
      <section class="stack" aria-label="The enrichment's answer">
        <h3>The enrichment's answer</h3>
        <Facts
          facts={{
            Status: status,
            Took: duration(durationMs),
            Gave: recordCount === undefined ? 'Nothing, because it failed' : counted(recordCount, 'record'),
            'Then waited': waitMs ? `${duration(waitMs)} for the target's rate limit` : undefined,
          }}
        />
        {answer && <Payload payload={answer} />}
      </section>
    </div>
  )
}

const TargetExchange = ({ attempt, bodies }: { attempt: Attempt; bodies: Bodies }) => {
  const { request, transformer, status, response, code, message, durationMs, targetRequestId, retryAt } = attempt
  const { batch, enrichment, forward, location, retryAfter } = attempt
  return (
    <div class="columns exchange">
      <section class="stack" aria-label="Request">
        <h3>{enrichment ? 'Request to the target' : 'Request'}</h3>
        {!request && <p class="muted">The target was not called.</p>}
        <Sent call={attempt} bodies={bodies} />
        {batch && (
          <p class="muted">
            {enrichment ? 'It was in' : 'This is its part of'} a batch of {counted(batch.size, 'event')}.
          </p>
        )}
        <p class="muted">
          {INPUTS[transformer.type] ?? `Transformer ${transformer.type}`}. {transformer.reason}
        </p>
        {transformer.expression && <Code text={transformer.expression} />}
      </section>
      <section class="stack" aria-label="Response">
        <h3>Response</h3>
        <Facts
          facts={{
            Status: status ?? (code ? 'None' : 'Accepted'),
            [forward?.isDuplicate ? 'Duplicate of' : 'Became']: forward && (
              <a href={linkTo('event', { id: forward.eventId })}>{forward.eventId}</a>
            ),
            Took: duration(durationMs),
            Error: code && <code>{code}</code>,
            Message: message && <Text text={message} />,
            Location: location && <Text text={location} />,
            'Retry-After': retryAfter && <Text text={retryAfter} />,
            'Request id': targetRequestId && <Text text={targetRequestId} />,
            'Retry due': retryAt && <Time time={retryAt} />,
          }}
        />
        {response !== undefined && <Code text={response} />}
      </section>
    </div>
  )
}

/** An enrichment that succeeds and gives no record ends the attempt, so there is then nothing to say of the target. */
export const Exchange = ({ attempt, bodies }: { attempt: Attempt; bodies: Bodies }) => (
  <>
    {attempt.enrichment && <EnrichmentExchange enrichment={attempt.enrichment} bodies={bodies} />}
    {attempt.enrichment?.recordCount !== 0 && <TargetExchange attempt={attempt} bodies={bodies} />}
  </>
)
