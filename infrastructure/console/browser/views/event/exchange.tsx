import type { Attempt } from '../../../../../projections/queries/explain/answer.js'
import type { ShownPayload } from '../../../../../projections/queries/context/payload.js'
import { Code, Payload, Text } from '../../parts/code.js'
import { Facts, Time } from '../../parts/layout.js'
import { linkTo } from '../../route.js'
import { counted, duration } from '../../words.js'

const RULE_INPUTS: Partial<Record<Attempt['transformer']['type'], string>> = {
  MATCHED_EVENT: 'The whole event',
  INPUT: 'A constant input',
  INPUT_PATH: 'An input path',
  INPUT_TRANSFORMER: 'An input transformer',
}

export const Exchange = ({ attempt, bodies }: { attempt: Attempt; bodies: readonly ShownPayload[] }) => {
  const { request, transformer, status, response, code, message, durationMs, targetRequestId, retryAt } = attempt
  const { parameters, batch, forward, location, retryAfter } = attempt
  const body = bodies[request?.body ?? -1]
  const head = request && [`${request.method} ${request.url}`, ...request.headers.map((header) => header.join(': '))]
  return (
    <div class="columns exchange">
      <section class="stack" aria-label="Request">
        <h3>Request</h3>
        {head ? <Code text={head.join('\n')} /> : <p class="muted">The target was not called.</p>}
        {parameters && <Code text={JSON.stringify(parameters)} />}
        {batch && <p class="muted">This is its part of a batch of {counted(batch.size, 'event')}.</p>}
        {body && <Payload payload={body} />}
        <p class="muted">
          {RULE_INPUTS[transformer.type] ?? `Transformer ${transformer.type}`}. {transformer.reason}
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
