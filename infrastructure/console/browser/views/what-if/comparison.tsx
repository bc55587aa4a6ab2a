import type { ComponentChildren } from 'preact'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { kindOf, previewOf } from '../../../../../projections/queries/search/preview.js'
import type { ShownEvent } from '../../../../../projections/queries/search/shown-event.js'
import { EXAMPLES_USUAL } from '../../../../../projections/queries/what-if/examples.js'
import type { WhatIf } from '../../../../../projections/queries/what-if/what-if.js'
import type { Watch } from '../../../../queries/sources.js'
import { labelOf } from '../../kinds.js'
import { Changes } from '../../parts/changes.js'
import { Code, Preview, Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Card, Stat, Time } from '../../parts/layout.js'
import { QueryResult, DamageNotices, Empty, Notice } from '../../parts/notices.js'
import { linkTo, linkWith, type UrlParams } from '../../route.js'
import { ask } from '../../server/api.js'
import { useLoaded } from '../../server/use-query.js'
import { number, escapeLines } from '../../words.js'
import { ApplyButton, MissedButton } from './dialogs.js'
import { editsIn, requestOf, type Editor } from './draft.js'

type Update = Readonly<Record<string, unknown>>

const MORE_EXAMPLES = '25'

const Examples = ({ answer, reference }: { answer: WhatIf; reference: string }) => {
  const section = <Example extends ShownEvent>(
    title: string,
    count: number,
    examples: readonly Example[],
    detailOf?: (example: Example) => ComponentChildren,
  ) =>
    count > 0 && (
      <Card
        title={title}
        tools={
          <span class="muted">
            {count > examples.length ? `the first ${examples.length} of ${number(count)}` : number(count)}
            {count > examples.length &&
              examples.length <= EXAMPLES_USUAL && [
                ' · ',
                <a href={linkWith({ examples: MORE_EXAMPLES })}>show more</a>,
              ]}
          </span>
        }
      >
        <ul class="examples">
          {examples.map((example) => (
            <li>
              <a class="entry" href={linkTo('event', { id: example.eventId, subscriber: reference })}>
                <Time time={example.time} />
              </a>
              <Preview text={[kindOf(example), previewOf(example)].filter(Boolean).join('  ') || undefined} />
              {detailOf && <div>{detailOf(example)}</div>}
            </li>
          ))}
        </ul>
      </Card>
    )
  const { examples } = answer
  return (
    <>
      {section('No longer matched', answer.noLongerMatched, examples.noLongerMatched)}
      {section('Newly matched', answer.newlyMatched, examples.newlyMatched)}
      {section('Cannot be sent', answer.transformFailures, examples.transformFailures, ({ failure }) => (
        <Notice tone="bad">
          <Text text={failure} />
        </Notice>
      ))}
      {section('Sent differently', answer.payloadChanged, examples.payloadChanged, (example) => (
        <>
          <Changes changes={example.differences} />
          {example.hasMoreDifferences && <p class="muted">and more</p>}
        </>
      ))}
      {section('No longer failing', answer.noLongerFailing, examples.noLongerFailing)}
    </>
  )
}

const Request = ({ answer, update, isStale }: { answer: WhatIf; update: Update; isStale: boolean }) => {
  const text = JSON.stringify(update, undefined, 2)
  return (
    <Card
      title={`${answer.operation} request`}
      tools={
        <>
          <Copy label="Copy request" text={() => text} isDisabled={isStale} />
          <ApplyButton answer={answer} update={update} isStale={isStale} />
        </>
      }
    >
      <div class="stack padded">
        {answer.changes.length > 0 && <Changes changes={answer.changes} />}
        <Code text={text} />
        {!answer.imported && (
          <p class="muted">
            To apply it from a terminal, save it and run <code>ledgerbus update NAME FILE</code>
          </p>
        )}
      </div>
    </Card>
  )
}

interface FindingsProps {
  readonly answer: WhatIf
  readonly update: Update
  readonly reference: string
  readonly isStale: boolean
}

const Findings = ({ answer, update, reference, isStale }: FindingsProps) => (
  <>
    <Notice tone={answer.refusal || answer.transformFailures > 0 ? 'bad' : answer.harmless ? 'good' : 'info'}>
      <strong role="status">{escapeLines(answer.summary)}</strong>
      {[answer.basis ?? [], answer.notes].flat().map((note) => (
        <p>{escapeLines(note)}</p>
      ))}
    </Notice>
    <DamageNotices damage={answer.damage} />
    {answer.window && (
      <dl class="stats">
        <Stat label="Newly matched" value={answer.newlyMatched} tone="info" />
        <Stat label="No longer matched" value={answer.noLongerMatched} tone="warn" />
        <Stat label="Sent differently" value={answer.payloadChanged} tone="info" />
        <Stat label="Cannot be sent" value={answer.transformFailures} tone="bad" />
      </dl>
    )}
    <Examples answer={answer} reference={reference} />
    {answer.window && <Request answer={answer} update={update} isStale={isStale} />}
  </>
)

/** An update is built on the stored configuration, so each comparison reads that configuration again. */
const compareEdits = async (subscriber: string, editor: Editor, query: UrlParams, watch: Watch) => {
  const stored = await ask('show', { resource: subscriber }, watch)
  const update = requestOf(editor, editsIn(editor, query), stored)
  const { since, until, examples } = query
  const period = { since, until, examples: examples ? Number(examples) : undefined }
  return { stored, update, answer: update && (await ask('whatIf', { subscriber, update, ...period }, watch)) }
}

/** `latest` is asked for only now and then, so it may be older than what the comparison read. */
const hasChanged = (stored: Shown, latest: Shown): boolean =>
  latest.at >= stored.at && JSON.stringify(latest.resource) !== JSON.stringify(stored.resource)

interface ComparisonProps {
  readonly latest: Shown
  readonly editor: Editor
  readonly query: UrlParams
  /** The editor no longer holds what was tried. */
  readonly isEdited: boolean
}

export const Comparison = ({ latest, editor, query, isEdited }: ComparisonProps) => {
  const asked = useLoaded([latest.permanentName, query], (watch: Watch) =>
    compareEdits(latest.permanentName, editor, query, watch),
  )
  return (
    <QueryResult asked={asked} doing="Trying it on the retained events">
      {({ stored, update, answer }) => {
        const changed = isEdited ? 'editor' : hasChanged(stored, latest) ? labelOf(latest.kind) : undefined
        const isStale = changed !== undefined || asked.isLoading
        return (
          <>
            {changed && !asked.isLoading && (
              <Notice tone="warn">
                <strong>This result is stale.</strong> The {changed} has changed since, so try it again.
              </Notice>
            )}
            <div class={isStale ? 'stack findings stale' : 'stack findings'}>
              {answer && update ? (
                <Findings answer={answer} update={update} reference={latest.reference} isStale={isStale} />
              ) : (
                <div class="card">
                  <Empty title="There is nothing to update">
                    The {labelOf(latest.kind)} already has these settings.
                  </Empty>
                  <MissedButton shown={latest} />
                </div>
              )}
            </div>
          </>
        )
      }}
    </QueryResult>
  )
}
