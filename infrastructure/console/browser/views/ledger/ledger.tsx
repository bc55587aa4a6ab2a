import { Preview } from '../../parts/code.js'
import { QueryResult, DamageBadge, Empty } from '../../parts/notices.js'
import { Choice, Pager } from '../../parts/fields.js'
import { Card, Heading, Time } from '../../parts/layout.js'
import { go, linkTo, linkWith, type UrlParams } from '../../route.js'
import { useQuery } from '../../server/use-query.js'
import { VerificationCard } from './verification.js'

export const LedgerView = ({ query }: { query: UrlParams }) => {
  const { stream, before } = query
  const asked = useQuery('newestRecords', { stream, before })
  const tools = (
    <>
      <Choice
        label="Stream"
        value={stream}
        options={asked.answer?.categories.map((category) => [category, category]) ?? []}
        none="All"
        onChoose={(chosen) => go(linkWith({ stream: chosen, before: '' }))}
      />
      <button type="button" onClick={asked.retry}>
        Refresh
      </button>
    </>
  )
  return (
    <>
      <Heading title="Ledger" below="The domain events that everything else is derived from." />
      <VerificationCard query={query} records={asked.answer?.retained} />
      <Card title="Records" tools={tools}>
        <QueryResult asked={asked}>
          {({ records, older }) =>
            records.length === 0 ? (
              <Empty title="No retained records" />
            ) : (
              <div>
                <table>
                  <thead>
                    <tr>
                      <th class="position">Position</th>
                      <th class="when">Recorded</th>
                      <th class="type">Type</th>
                      <th class="stream">Stream</th>
                      <th>Content</th>
                    </tr>
                  </thead>
                  <tbody>
                    {records.map(({ position, time, stream, revision, type, by, preview, damage }) => (
                      <tr key={`${stream} ${revision}`}>
                        <td class="position muted">{position}</td>
                        <td>
                          <Time time={time} />
                        </td>
                        <td class="whole">
                          <a
                            class="entry"
                            href={linkTo('record', { stream, revision: String(revision) })}
                            title={`By ${by}`}
                          >
                            {type === 'Unreadable' ? <DamageBadge damage={damage} /> : type}
                          </a>{' '}
                          {damage?.problem === 'altered' && <DamageBadge damage={damage} />}
                        </td>
                        <td class="whole">
                          <a class="aside" href={linkWith({ stream, before: '' })} title={`Only ${stream}`}>
                            <Preview text={stream} />
                          </a>
                        </td>
                        <td class="muted optional">
                          <Preview text={preview} />
                        </td>
                      </tr>
                    ))}
                  </tbody>
                </table>
                <footer>
                  <span>Newest first. Choose a stream's name to see only that stream.</span>
                  <Pager isFirst={before === undefined} older={older} />
                </footer>
              </div>
            )
          }
        </QueryResult>
      </Card>
    </>
  )
}
