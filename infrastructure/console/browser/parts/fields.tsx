import type { ComponentChildren, TargetedEvent } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { RequestOf } from '../../../queries/inspector.js'
import type { Watch } from '../../../queries/sources.js'
import { go, linkWith, type UrlParams } from '../route.js'
import { ask, askAll } from '../server/api.js'
import { useLoaded } from '../server/use-query.js'

export const valuesIn = (form: HTMLFormElement): Record<string, string> =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, typeof value === 'string' ? value : '']))

/** Returns the form's values, trimmed because a paste often brings along a space that nobody means to search for. */
export const typedIn = (form: HTMLFormElement | null): UrlParams =>
  Object.fromEntries(Object.entries(form ? valuesIn(form) : {}).map(([name, value]) => [name, value.trim()]))

interface QueryFormProps {
  /** Other URL parameters that submitting the form sets or clears. */
  readonly implies?: UrlParams
  readonly id?: string
  readonly class?: string
  readonly children: ComponentChildren
}

/** A form whose fields are the URL's parameters. */
export const QueryForm = ({ implies, id, children, class: name = 'filters' }: QueryFormProps) => {
  const submit = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault()
    go(linkWith({ ...implies, ...typedIn(event.currentTarget) }))
  }
  return (
    <form id={id} class={name} onSubmit={submit}>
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

/** A text field that follows the URL, but is left alone while someone types. */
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

export const PeriodFields = ({ query }: { query: UrlParams }) => (
  <>
    <Field label="Since" name="since" value={query.since} placeholder="2h, or 08:30 UTC" />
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
  /** `typed` is what the other fields of its form hold, which the choice must apply along with itself. */
  readonly onChoose: (value: string, typed: UrlParams) => void
}

export const Choice = ({ label, value = '', options, none, isDisabled, onChoose }: ChoiceProps) => (
  <label class="field">
    <span>{label}</span>
    <select
      aria-label={label}
      value={value}
      disabled={isDisabled}
      onChange={({ currentTarget }) => onChoose(currentTarget.value, typedIn(currentTarget.form))}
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
  const given = choice.value
  const { answer } = useLoaded([among, given], async ({ signal }: Watch) => {
    const names = await askAll('names', among, { signal })
    const isListed = !given || names.some(({ reference, arn }) => given === reference || given === arn)
    // A link may have a short name, which only the server can resolve.
    const resolved = isListed
      ? undefined
      : await ask('arns', { subscriber: given, bus: among.bus }, { signal }).catch(() => undefined)
    return { names, given, arn: resolved?.subscriber }
  })
  const names = answer?.names ?? []
  const options = names.map(
    ({ reference, deletedAt }) => [reference, reference + (deletedAt ? ' (deleted)' : '')] as const,
  )
  // The options are references, but a copied link has an ARN.
  const chosenArn = (answer?.given === given && answer?.arn) || given
  const value = names.find(({ arn }) => arn === chosenArn)?.reference ?? given
  return <Choice {...choice} value={value} options={options} />
}

/** Scrolls to the top after the navigation, so that this page's position is first saved for Back. */
const toTopOfNextPage = () => addEventListener('hashchange', () => scrollTo(0, 0), { once: true })

export const Pager = ({ isFirst, older }: { isFirst: boolean; older: string | undefined }) => (
  <nav class="row" aria-label="Pages">
    {!isFirst && (
      <a class="button" href={linkWith({ before: '' })} onClick={toTopOfNextPage}>
        Newest
      </a>
    )}
    {older !== undefined && (
      <a class="button" href={linkWith({ before: older, live: '' })} onClick={toTopOfNextPage}>
        Older
      </a>
    )}
  </nav>
)
