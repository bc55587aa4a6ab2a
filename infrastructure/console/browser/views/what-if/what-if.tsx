import type { TargetedEvent } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { Choice, PeriodFields, ResourceChoice, valuesIn } from '../../parts/fields.js'
import { Card, Heading } from '../../parts/layout.js'
import { QueryResult, Empty } from '../../parts/notices.js'
import { go, linkTo, linkWith, type UrlParams } from '../../route.js'
import { ask } from '../../server/api.js'
import { useLoaded } from '../../server/use-query.js'
import { draftOf, editsIn, isSame, queryOf, SCOPES, type Draft } from './draft.js'
import { Comparison } from './comparison.js'

const TRANSFORMERS = ['RAW', 'WITH_METADATA', 'JSONATA'].map((type) => [type, type] as const)

const Editor = ({ shown, query }: { shown: Shown; query: UrlParams }) => {
  const current = draftOf(shown.resource)
  const tried = editsIn(query)
  const [edits, setEdits] = useState(tried)
  useLayoutEffect(() => setEdits(tried), [JSON.stringify(tried)])
  const draft = { ...current, ...edits }
  const { since, until } = query
  const [period, setPeriod] = useState<UrlParams>({ since, until })
  useLayoutEffect(() => setPeriod({ since, until }), [since, until])
  const unsent = Object.entries({ ...period, ...queryOf(edits) })
  const isEdited = unsent.some(([field, value]) => !isSame(value || undefined, query[field]))

  const submit = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    go(linkWith({ ...valuesIn(event.currentTarget), ...queryOf(edits) }))
  }
  const area = (field: keyof Draft, label: string, placeholder: string) => (
    <label class="field">
      <span>
        {label} {!isSame(draft[field], current[field]) && <em>edited</em>}
      </span>
      <textarea
        aria-label={label}
        value={draft[field]}
        placeholder={placeholder}
        spellcheck={false}
        onInput={({ currentTarget }) => setEdits({ ...edits, [field]: currentTarget.value })}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) =>
          key === 'Enter' && (ctrlKey || metaKey) && currentTarget.form?.requestSubmit()
        }
      />
    </label>
  )
  return (
    <div class="columns narrow-first">
      <Card title="Update">
        <form
          class="stack padded"
          onSubmit={submit}
          onInput={({ currentTarget }) => setPeriod(valuesIn(currentTarget))}
        >
          {SCOPES.map((scope) => area(scope, `${scope} filter`, 'No filter'))}
          <Choice
            label="Transformer"
            value={draft.type}
            options={TRANSFORMERS}
            onChoose={(type) => setEdits({ ...edits, type })}
          />
          {draft.type === 'JSONATA' && area('expression', 'Expression', '{% $events.Data %}')}
          <div class="pair">
            <PeriodFields query={query} />
          </div>
          <div class="row">
            <button class="primary">Try it</button>
            <a class="button" href={linkWith(queryOf({}))} onClick={() => setEdits({})}>
              Reset
            </a>
            <span class="muted optional">
              <kbd>Ctrl</kbd> <kbd>Enter</kbd>
            </span>
          </div>
        </form>
      </Card>
      {Object.keys(tried).length > 0 ? (
        <Comparison latest={shown} query={query} isEdited={isEdited} />
      ) : (
        <div class="card">
          <Empty title="Edit a filter or the transformer">
            Then try it, to see which past events would have gone differently.
          </Empty>
        </div>
      )}
    </div>
  )
}

/** Polls the stored configuration of the subscriber that had the name when the editor opened. */
const useSubscriber = (name: string) =>
  useLoaded<Shown>(
    name,
    ({ previous, signal }) => ask('show', { resource: previous?.arn ?? name, kind: 'subscriber' }, { signal }),
    { isLive: true },
  )

const Subscriber = ({ name, query }: { name: string; query: UrlParams }) => (
  <QueryResult asked={useSubscriber(name)}>{(shown) => <Editor shown={shown} query={query} />}</QueryResult>
)

export const WhatIfView = ({ query }: { query: UrlParams }) => (
  <>
    <Heading title="What-if" below="Tries an update on the retained events. Nothing is changed or sent.">
      <ResourceChoice
        label="Subscriber"
        among={{ kinds: ['subscriber'] }}
        value={query.subscriber}
        none="Choose one"
        onChoose={(subscriber) => go(linkTo('what-if', { subscriber }))}
      />
    </Heading>
    {query.subscriber ? (
      <Subscriber key={query.subscriber} name={query.subscriber} query={query} />
    ) : (
      <div class="card">
        <Empty title="Choose a subscriber">Its filters and transformer appear here, to edit.</Empty>
      </div>
    )}
  </>
)
