// Shows a resource's configuration at the page's time: the call that last changed it, how it differs from now, and
// every field. Fields are listed one by one, so that a pattern or an expression reads as it was written.
import type { FieldChange } from '../../../../../projections/queries/history/changes.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { Changes } from '../../parts/changes.js'
import { Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { Card, Facts, Time } from '../../parts/layout.js'
import { linkTo } from '../../route.js'
import { counted, escapeLines, valueInWords } from '../../words.js'
import { changeAt, type Change } from './history.js'
import type { Page } from './page.js'

type Field = readonly [path: string, value: unknown]

/** The lists whose items are fields of their own, with the member that keys each item in a change's path. */
const KEYED_LISTS: Readonly<Partial<Record<string, string>>> = { 'FilterConfiguration.Filters': 'Scope', Targets: 'Id' }

/** Flattens a value into fields. Filters that have no key are numbered, and any other list is one field. */
const fieldsIn = (value: unknown, path: string): Field[] => {
  const keyName = KEYED_LISTS[path]
  if (Array.isArray(value) && (keyName ?? path.endsWith('.Filters')))
    return (value as Record<string, unknown>[]).flatMap(({ [keyName ?? '']: key, ...item }, index) =>
      fieldsIn(item, `${path}[${(key as string | undefined) ?? index}]`),
    )
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, value]]
  return Object.entries(value).flatMap(([name, inner]) => fieldsIn(inner, path ? `${path}.${name}` : name))
}

const IS_OURS = /^arn:[\w-]+:(events|pipes):[\w-]+:\d{12}:[!-~]+$/

/** A target's history has the paths of its rule's. */
const pathInHistory = ({ rule, resource }: Shown, path: string): string =>
  !rule ? path : path.startsWith('Rule.') ? path.slice('Rule.'.length) : `Targets[${String(resource.Id)}].${path}`

export const Configuration = ({ shown, changed }: { shown: Shown; changed: readonly FieldChange[] }) => {
  const { resource, tags, policy, filterVersion, arn, imported } = shown
  return (
    <section class="stack padded" aria-label="Every field">
      <div class="row apart">
        <h3>Every field{filterVersion !== undefined && `, on filter version ${filterVersion}`}</h3>
        <Copy label="Copy as JSON" text={() => JSON.stringify(resource, undefined, 2)} />
      </div>
      <dl class="fields">
        {fieldsIn({ ...resource, ...(policy && { Policy: policy }), Tags: tags ?? {} }, '').map(([path, value]) => (
          <div class={changed.some((change) => change.path === pathInHistory(shown, path)) ? 'changed' : ''}>
            <dt>{path.split(/(?<=\.)/).map((part) => [<Text text={part} />, <wbr />])}</dt>
            <dd>
              {typeof value === 'string' && IS_OURS.test(value) && value !== arn && !imported ? (
                <a href={linkTo('resource', { name: value })}>{value}</a>
              ) : (
                <Text text={valueInWords(value)} />
              )}
            </dd>
          </div>
        ))}
      </dl>
    </section>
  )
}

/** Returns the fields to highlight. The creation sets every field, so it highlights none. */
const changedBy = (change?: Change) => (!change || (change.number === 1 && !change.onAws) ? [] : change.changes)

const Call = ({ change }: { change: Change }) => {
  const { number, summary, time, operation, caller, onAws } = change
  const changes = changedBy(change)
  const signature = caller?.verified ? 'signature verified' : 'signature not verified'
  return (
    <section class="stack padded" aria-label="The last change">
      <h3 class="row">
        <span class="pin">{number}</span>
        {escapeLines(summary)}
      </h3>
      <Facts
        facts={{
          When: <Time time={time} />,
          Caller: caller && `${caller.keyLabel}, of account ${caller.account}, ${signature}`,
          Client: onAws?.userAgent && <Text text={onAws.userAgent} />,
          Call: (
            <>
              {escapeLines(operation)} <code class="muted">{escapeLines((caller ?? onAws)?.requestId ?? '')}</code>
            </>
          ),
        }}
      />
      {changes.length > 0 && <Changes changes={changes} />}
    </section>
  )
}

/** The server ends each call on a pipe by settling its state, and that must not hide what the call changed. */
const onlySettles = ({ caller, changes }: Change): boolean =>
  !caller && changes.length === 1 && changes[0]?.path === 'CurrentState'

export const ConfigurationCard = ({
  shown,
  differences,
  changes,
}: Pick<Page, 'differences'> & { shown: Shown; changes: readonly Change[] }) => {
  const change = changeAt(
    changes.filter((each) => !onlySettles(each)),
    shown.at,
  )
  return (
    <Card title="Configuration">
      {change && <Call change={change} />}
      {differences.length > 0 && (
        <details class="padded">
          <summary>{counted(differences.length, 'field')} changed between then and now</summary>
          <Changes
            changes={differences}
            noteOn={({ lastChange }) => lastChange && <span class="muted">by {lastChange.by}</span>}
          />
        </details>
      )}
      <Configuration shown={shown} changed={changedBy(change)} />
    </Card>
  )
}
