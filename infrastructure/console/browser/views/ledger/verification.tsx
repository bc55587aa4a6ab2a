import { useState } from 'preact/hooks'
import type { Finding, Verification } from '../../../../../projections/laws/verification.js'
import { Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Field, QueryForm } from '../../parts/fields.js'
import { Card, Facts } from '../../parts/layout.js'
import { Answered, Notice } from '../../parts/states.js'
import { linkTo, type Query } from '../../route.js'
import { MODE } from '../../server/session.js'
import { useAnswer } from '../../server/use-answer.js'
import { counted, spelledOut } from '../../words.js'

const Fault = ({ finding: { cause, stream, revision, repeats } }: { finding: Finding }) => (
  <li>
    {spelledOut(cause)} {repeats ? `${counted(repeats, 'later record')} did likewise. ` : ''}
    {stream && <a href={linkTo('record', { stream, revision: revision?.toString() })}>See the record</a>}
  </li>
)

const Verified = ({ verification }: { verification: Verification }) => {
  const { ok, verdict, digest, findings, checked, unchecked } = verification
  return (
    <>
      <Notice tone={ok ? 'good' : 'bad'}>
        <strong role="status">{spelledOut(verdict)}</strong>
        {unchecked.map((sentence) => (
          <p>{sentence}</p>
        ))}
      </Notice>
      {findings.length > 0 && (
        <ol aria-label="Faults">
          {findings.map((finding) => (
            <Fault finding={finding} />
          ))}
        </ol>
      )}
      <Facts
        facts={{
          Checked: `${counted(checked.records, 'record')} of ${counted(checked.streams, 'stream')}, through position ${checked.throughPosition}`,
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
  <Answered asked={useAnswer('verify', { digest })} doing="Verifying">
    {(verification) => <Verified verification={verification} />}
  </Answered>
)

const QUICK_RECORDS_MAX = 2000

/** It reads the whole ledger, which most access keys may not, so it runs unasked only where it is quick and allowed. */
export const VerificationCard = ({
  query: { verify, digest },
  records = Infinity,
}: {
  query: Query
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
