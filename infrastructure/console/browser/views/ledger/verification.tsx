import { useState } from 'preact/hooks'
import type { Finding, Verification } from '../../../../../projections/laws/verification.js'
import { Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Field, QueryForm } from '../../parts/fields.js'
import { Card, Facts } from '../../parts/layout.js'
import { QueryResult, Notice } from '../../parts/notices.js'
import { linkTo, type UrlParams } from '../../route.js'
import { MODE } from '../../server/session.js'
import { useQuery } from '../../server/use-query.js'
import { counted, escapeLines } from '../../words.js'

const FindingItem = ({ finding: { cause, stream, revision, repeats } }: { finding: Finding }) => (
  <li>
    {escapeLines(cause)} {repeats ? `${counted(repeats, 'later record')} did likewise. ` : ''}
    {stream && <a href={linkTo('record', { stream, revision: revision?.toString() })}>See the record</a>}
  </li>
)

const Verified = ({ verification }: { verification: Verification }) => {
  const { ok, verdict, digest, findings, checked, unchecked, proved } = verification
  return (
    <>
      <Notice tone={ok ? 'good' : 'bad'}>
        <strong role="status">{escapeLines(verdict)}</strong>
        {[...(proved ?? []), ...unchecked].map((sentence) => (
          <p>{sentence}</p>
        ))}
      </Notice>
      {findings.length > 0 && (
        <ol aria-label="Faults">
          {findings.map((finding) => (
            <FindingItem finding={finding} />
          ))}
        </ol>
      )}
      <Facts
        facts={{
          Checked: `${counted(checked.records, 'record')} of ${counted(checked.streams, 'stream')}${proved ? '' : `, through position ${checked.throughPosition}`}`,
          Digest:
            digest === null ? undefined : (
              <code>
                <Text text={digest} />
              </code>
            ),
        }}
      />
      {digest && (
        <div class="row">
          <Copy label="Copy digest" text={() => digest} />
          <span class="muted">Keep it elsewhere, to show later that the ledger has only grown.</span>
        </div>
      )}
    </>
  )
}

const Result = ({ digest }: { digest?: string }) => (
  <QueryResult asked={useQuery('verify', { digest })} doing="Verifying">
    {(verification) => <Verified verification={verification} />}
  </QueryResult>
)

const QUICK_RECORDS_MAX = 2000

/** Verification reads the whole ledger, which most access keys may not. It runs unasked only if quick and allowed. */
export const VerificationCard = ({
  query: { verify, digest },
  records = Infinity,
}: {
  query: UrlParams
  records?: number
}) => {
  const [runs, setRuns] = useState(0)
  const form = (
    <QueryForm class="row" implies={{ verify: 'true' }}>
      <Field label="Earlier digest" name="digest" value={digest} placeholder="optional" />
      <button class="primary" onClick={() => setRuns(runs + 1)}>
        Verify
      </button>
    </QueryForm>
  )
  return (
    <Card title="Verification" tools={form}>
      <div class="padded">
        {verify || (records <= QUICK_RECORDS_MAX && MODE !== 'sign-in') ? (
          <Result key={runs} digest={digest} />
        ) : (
          <p class="muted">Checks every hash and derives every decision again. On a large ledger that takes a while.</p>
        )}
      </div>
    </Card>
  )
}
