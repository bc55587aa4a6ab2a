import type { LogEntry } from '../../../../inspection/log.js'
import { Code, Payload } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Card, Facts, Heading, Time } from '../../parts/layout.js'
import { Answered } from '../../parts/states.js'
import { linkTo, linkWith, type Query } from '../../route.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted } from '../../words.js'

const Record = ({ entry }: { entry: LogEntry }) => {
  const { type, position, time, stream, revision, cause, caller, hash, data, payloads = [] } = entry
  return (
    <>
      <Heading above="Record" title={type}>
        {revision > 0 && (
          <a class="button" href={linkWith({ revision: String(revision - 1) })}>
            Previous in its stream
          </a>
        )}
        <a class="button" href={linkWith({ revision: String(revision + 1) })}>
          Next
        </a>
        <Copy label="Copy as JSON" text={() => JSON.stringify(entry)} />
      </Heading>
      <div class="card padded">
        <Facts
          facts={{
            Recorded: <Time time={time} />,
            Position: position,
            Stream: <a href={linkTo('ledger', { stream })}>{stream}</a>,
            Revision: revision,
            Cause: cause,
            Caller: caller && `${caller.keyLabel}, of account ${caller.account}, in request ${caller.requestId}`,
            Hash: <code>{hash}</code>,
          }}
        />
      </div>
      <Card title="Content">
        <div class="padded">
          <Code text={JSON.stringify(data)} />
        </div>
      </Card>
      {payloads.length > 0 && (
        <Card title={counted(payloads.length, 'payload')}>
          <div class="stack padded">
            {payloads.map((payload) => (
              <Payload payload={payload} />
            ))}
          </div>
        </Card>
      )}
    </>
  )
}

export const RecordView = ({ query: { stream = '', revision = '0' } }: { query: Query }) => (
  <Answered asked={useAnswer('record', { stream, revision: Number(revision) })}>
    {(entry) => <Record entry={entry} />}
  </Answered>
)
