import type { ComponentChildren, TargetedEvent } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { RequestOf } from '../../../inspection/inspector.js'
import { go, linkWith, type Query } from '../route.js'
import { useRows } from '../server/use-answer.js'

export const valuesIn = (form: HTMLFormElement): Record<string, string> =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, typeof value === 'string' ? value : '']))

interface QueryFormProps {
  /** What else submitting it sets or clears. */
  readonly implies?: Query
  readonly class?: string
  readonly children: ComponentChildren
}

/** Its fields are the URL's query. */
export const QueryForm = ({ implies, children, class: name = 'filters' }: QueryFormProps) => {
  const submit = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    go(linkWith({ ...implies, ...valuesIn(event.currentTarget) }))
  }
  return (
    <form class={name} onSubmit={submit}>
      {children}
    </form>
  )
}

interface FieldProps {
  readonly label: string
  readonly name: string
  readonly value: string | undefined
  readonly placeholder?: string
  readonly isWide?: boolean
}

/** It follows the URL, and is left alone while someone types. */
export const Field = ({ label, name, value = '', placeholder, isWide }: FieldProps) => {
  const input = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => void (input.current!.value = value), [value])
  return (
    <label class={isWide ? 'field wide' : 'field'}>
      <span>{label}</span>
      <input ref={input} name={name} placeholder={placeholder} autocomplete="off" spellcheck={false} />
    </label>
  )
}

export const PeriodFields = ({ query }: { query: Query }) => (
  <>
    <Field label="Since" name="since" value={query.since} placeholder="2h, or a time" />
    <Field label="Until" name="until" value={query.until} placeholder="now" />
  </>
)

interface ChoiceProps {
  readonly label: string
  readonly value: string | undefined
  readonly options: readonly (readonly [value: string, words: string])[]
  /** The words for choosing nothing, if that is allowed. */
  readonly none?: string
  readonly isDisabled?: boolean
  readonly onChoose: (value: string) => void
}

export const Choice = ({ label, value = '', options, none, isDisabled, onChoose }: ChoiceProps) => (
  <label class="field">
    <span>{label}</span>
    <select
      aria-label={label}
      value={value}
      disabled={isDisabled}
      onChange={(event) => onChoose(event.currentTarget.value)}
    >
      {none && <option value="">{none}</option>}
      {value && !options.some(([each]) => each === value) && <option value={value}>{value}</option>}
      {options.map(([each, words]) => (
        <option value={each}>{words}</option>
      ))}
    </select>
  </label>
)

export const ResourceChoice = ({ among, ...choice }: Omit<ChoiceProps, 'options'> & { among: RequestOf<'names'> }) => {
  const { answer = [] } = useRows('names', among)
  const options = answer.map(
    ({ reference, deletedAt }) => [reference, reference + (deletedAt ? ' (deleted)' : '')] as const,
  )
  return <Choice {...choice} options={options} />
}

export const Pager = ({ isFirst, older }: { isFirst: boolean; older: string | undefined }) => (
  <nav class="row" aria-label="Pages">
    {!isFirst && (
      <a class="button" href={linkWith({ before: '' })}>
        Newest
      </a>
    )}
    {older !== undefined && (
      <a class="button" href={linkWith({ before: older, live: '' })}>
        Older
      </a>
    )}
  </nav>
)
