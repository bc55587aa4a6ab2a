import type { ComponentChildren, TargetedEvent } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { Name } from '../../../../projections/queries/overview/names.js'
import type { Watch } from '../../../queries/sources.js'
import { labelAmong, oneOf, ownerKindOf, SUBSCRIBER_KINDS, type OwnerKind } from '../kinds.js'
import { go, goInPlace, linkWith, type UrlParams } from '../route.js'
import { ask, askAll } from '../server/api.js'
import { useLoaded } from '../server/use-query.js'
import { capitalized } from '../words.js'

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

/** The most that `names` gives. */
export const NAMES_MAX = 10_000

/** A rule stands for its only target, so targets are listed only where there are several to tell apart. */
const worthListing = (names: readonly Name[], chosen: Name | undefined): Name[] => {
  const targetCounts = new Map<string, number>()
  for (const { kind, arn } of names) if (kind === 'rule-target') targetCounts.set(arn, (targetCounts.get(arn) ?? 0) + 1)
  return names
    .filter((each) => each === chosen || each.kind !== 'rule-target' || targetCounts.get(each.arn)! > 1)
    .sort((a, b) => Number(!!a.deletedAt) - Number(!!b.deletedAt) || (a.name < b.name ? -1 : 1))
}

interface SubscriberChoiceProps extends Omit<ChoiceProps, 'options' | 'label'> {
  /** Lists only those of this bus. */
  readonly bus?: string
  /** The kinds that the label names while there is nothing to list. */
  readonly likelyKinds?: readonly OwnerKind[]
}

/** Chooses a subscriber, a rule, a rule's target or a pipe. */
export const SubscriberChoice = ({ bus, likelyKinds = [], ...choice }: SubscriberChoiceProps) => {
  const { value: given, isDisabled } = choice
  const { answer } = useLoaded([bus, given, isDisabled], async ({ signal }: Watch) => {
    const names = isDisabled
      ? []
      : await askAll('names', { bus, kinds: SUBSCRIBER_KINDS, limit: NAMES_MAX }, { signal })
    const isListed =
      !given || names.some(({ reference, permanentName }) => given === reference || given === permanentName)
    // A link may have a short name, which only the server can resolve.
    const resolved = isListed
      ? undefined
      : await ask('arns', { subscriber: given, bus }, { signal }).catch(() => undefined)
    return { names, given, permanentName: resolved?.subscriber }
  })
  const names = answer?.names ?? []
  // The options are references, but a copied link has a permanent name.
  const wanted = (answer?.given === given && answer?.permanentName) || given
  const chosen = names.find(({ reference, permanentName }) => wanted === reference || wanted === permanentName)
  const labelOf = labelAmong(names)
  return (
    <Choice
      {...choice}
      label={capitalized(oneOf(names.length > 0 ? names.map(({ kind }) => ownerKindOf(kind)) : likelyKinds))}
      value={chosen?.reference ?? given}
      options={worthListing(names, chosen).map(({ reference }) => [reference, labelOf(reference)])}
    />
  )
}

/** Narrows a list as someone types. It keeps its text in the URL's `contains`. */
export const NameFilter = ({ what, contains = '' }: { what: string; contains?: string }) => {
  const input = useRef<HTMLInputElement>(null)
  // The field follows the URL, except while someone types, when the URL follows the field.
  useLayoutEffect(() => {
    if (document.activeElement !== input.current) input.current!.value = contains
  }, [contains])
  return (
    <input
      ref={input}
      type="search"
      aria-label={`Filter ${what} by name`}
      placeholder="Filter by name"
      onInput={(event) => goInPlace(linkWith({ contains: event.currentTarget.value }))}
    />
  )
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
