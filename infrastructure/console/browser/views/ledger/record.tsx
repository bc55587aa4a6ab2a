import { callerName } from '../../../../../projections/queries/context/callers.js'
import type { ShownRecord } from '../../../../../projections/queries/overview/record.js'
import { Code, Payload } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { QueryResult, DamageBadge, Notice } from '../../parts/notices.js'
import { Card, Facts, Heading, Time } from '../../parts/layout.js'
import { linkTo, linkWith, type UrlParams } from '../../route.js'
import { useQuery } from '../../server/use-query.js'
import { counted, escapeLines } from '../../words.js'

const Record = ({ shown: { previous, next, ...entry } }: { shown: ShownRecord }) => {
  const { type, position, time, stream, revision, cause, caller, hash, data, payloads = [], damage } = entry
  const isReadable = type !== 'Unreadable'
  return (
    <>
      <Heading
        above="Record"
        title={isReadable ? type : escapeLines(data.storedType)}
        beside={<DamageBadge damage={damage} />}
      >
        {previous !== undefined && (
          <a class="button" href={linkWith({ revision: String(previous) })}>
            Previous in its stream
          </a>
        )}
        {next !== undefined && (
          <a class="button" href={linkWith({ revision: String(next) })}>
            Next
          </a>
        )}
        <Copy label="Copy as JSON" text={() => JSON.stringify(entry)} />
      </Heading>
      {damage && <Notice tone="bad">{damage.summary}</Notice>}
      <div class="card padded">
        <Facts
          facts={{
            Recorded: isReadable ? <Time time={time} /> : undefined,
            Position: position,
            Stream: <a href={linkTo('ledger', { stream })}>{stream}</a>,
            Revision: revision,
            Cause: isReadable ? cause : undefined,
            Caller: caller && `${callerName(caller)}, of account ${caller.account}, in request ${caller.requestId}`,
            Hash: <code>{hash}</code>,
          }}
        />
      </div>
      <Card title={isReadable ? 'Content' : 'Raw text'}>
        <div class="padded">
          <Code text={isReadable ? JSON.stringify(data) : data.text} />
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

export const RecordView = ({ query: { stream = '', revision = '0' } }: { query: UrlParams }) => (
  <QueryResult asked={useQuery('record', { stream, revision: Number(revision) })}>
    {(shown) => <Record key={shown.revision} shown={shown} />}
  </QueryResult>
)
