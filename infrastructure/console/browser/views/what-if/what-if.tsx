import type { TargetedEvent } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { labelOf } from '../../kinds.js'
import { Choice, PeriodFields, SubscriberChoice, valuesIn } from '../../parts/fields.js'
import { Card, Heading } from '../../parts/layout.js'
import { QueryResult, Empty, Notice } from '../../parts/notices.js'
import { go, linkTo, linkWith, type UrlParams } from '../../route.js'
import { ask } from '../../server/api.js'
import { useLoaded, useQuery } from '../../server/use-query.js'
import { escapeLines } from '../../words.js'
import { MissedButton } from './dialogs.js'
import { editsIn, isSame, queryOf, type Editor, type EditorField } from './draft.js'
import { editorFor, targetsIn } from './editors.js'
import { Comparison } from './comparison.js'

/** A rule and each of its targets have requests of their own, so each has its own editor. */
const RuleParts = ({ rule, chosen, targetId }: { rule: string; chosen: Shown; targetId?: string }) => {
  const { answer } = useQuery('show', { resource: rule })
  if (!answer) return null
  const chosenId = chosen.rule ? chosen.resource.Id : targetId
  const linkFor = (id: string | undefined) => {
    const own = answer.targets?.find((each) => each.targetId === id && !each.removedAt)
    return linkTo('what-if', own ? { subscriber: own.reference } : { subscriber: answer.reference, target: id })
  }
  return (
    <nav class="segments parts" aria-label="What to edit">
      {[undefined, ...targetsIn(answer.resource).map(({ Id }) => Id)].map((id) => (
        <a href={linkFor(id)} aria-current={id === chosenId}>
          {id === undefined ? 'The rule' : `Target ${escapeLines(id)}`}
        </a>
      ))}
    </nav>
  )
}

const Form = ({ shown, editor, query }: { shown: Shown; editor: Editor; query: UrlParams }) => {
  const current = editor.draftOf(shown.resource)
  const tried = editsIn(editor, query)
  const [edits, setEdits] = useState(tried)
  useLayoutEffect(() => setEdits(tried), [JSON.stringify(tried)])
  const draft = { ...current, ...edits }
  const fields = Object.entries(editor.fields).filter(([, { isShown }]) => isShown?.(draft) ?? true)
  const { since, until } = query
  const [period, setPeriod] = useState<UrlParams>({ since, until })
  useLayoutEffect(() => setPeriod({ since, until }), [since, until])
  const unsent = Object.entries({ ...period, ...queryOf(editor, edits) })
  const isEdited = unsent.some(([field, value]) => !isSame(value || undefined, query[field]))

  const submit = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    go(linkWith({ ...valuesIn(event.currentTarget), ...queryOf(editor, edits) }))
  }
  const area = (field: string, { label, placeholder, isOneLine }: EditorField) => (
    <label class="field" key={field}>
      <span>
        {label} {!isSame(draft[field], current[field]) && <em>edited</em>}
      </span>
      <textarea
        aria-label={label}
        value={draft[field]}
        placeholder={placeholder}
        class={isOneLine ? 'short' : undefined}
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
          {fields.map(([name, field]) =>
            field.options ? (
              <Choice
                key={name}
                label={field.label}
                value={draft[name]}
                options={field.options}
                onChoose={(value) => setEdits({ ...edits, [name]: value })}
              />
            ) : (
              area(name, field)
            ),
          )}
          <div class="pair">
            <PeriodFields query={query} />
          </div>
          <div class="row">
            <button class="primary">Try it</button>
            <a class="button" href={linkWith(queryOf(editor, {}))} onClick={() => setEdits({})}>
              Reset
            </a>
            <span class="muted optional">
              <kbd>Ctrl</kbd> <kbd>Enter</kbd>
            </span>
          </div>
        </form>
      </Card>
      {Object.keys(tried).length > 0 ? (
        <Comparison latest={shown} editor={editor} query={query} isEdited={isEdited} />
      ) : (
        <div class="card">
          <Empty title={editor.invitation}>Then try it, to see which past events would have gone differently.</Empty>
          <MissedButton shown={shown} />
        </div>
      )}
    </div>
  )
}

/** Polls the stored configuration of whatever had the name when the editor opened. */
const useStored = (name: string) =>
  useLoaded<Shown>(
    name,
    async ({ previous, signal }) => {
      const resource = previous?.permanentName ?? (await ask('arns', { subscriber: name }, { signal })).subscriber
      return ask('show', { resource: resource ?? name }, { signal })
    },
    { isLive: true },
  )

const Chosen = ({ name, query }: { name: string; query: UrlParams }) => (
  <QueryResult asked={useStored(name)}>
    {(shown) => {
      const editor = editorFor(shown, query.target)
      const rule = shown.kind === 'rule' ? shown : shown.rule
      return (
        <>
          {rule && <RuleParts rule={rule.permanentName} chosen={shown} targetId={query.target} />}
          {editor ? (
            <Form key={query.target} shown={shown} editor={editor} query={query} />
          ) : (
            <Notice>
              What-if cannot try an update of the {labelOf(shown.kind)} {shown.name}.
            </Notice>
          )}
        </>
      )
    }}
  </QueryResult>
)

export const WhatIfView = ({ query }: { query: UrlParams }) => (
  <>
    <Heading title="What-if" below="Tries an update on the retained events. Nothing changes until you apply it.">
      <SubscriberChoice
        value={query.subscriber}
        none="Choose one"
        onChoose={(subscriber) => go(linkTo('what-if', { subscriber }))}
      />
    </Heading>
    {query.subscriber ? (
      <Chosen key={query.subscriber} name={query.subscriber} query={query} />
    ) : (
      <div class="card">
        <Empty title="Choose what to update">
          The settings that decide what it takes and sends appear here, to edit.
        </Empty>
      </div>
    )}
  </>
)
