// A resource's Describe as a list of fields, so that a pattern or an expression reads as it was written.
import type { FieldChange } from '../../../../../projections/queries/history/changes.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import { Text } from '../../parts/code.js'
import { Copy } from '../../parts/copy.js'
import { linkTo } from '../../route.js'
import { valueInWords } from '../../words.js'

type Field = readonly [path: string, value: unknown]

/** Filters go by scope, as they do in a change's path. Any other list is one field. */
const fieldsIn = (value: unknown, path: string): Field[] => {
  if (path === 'FilterConfiguration.Filters')
    return (value as { Scope: string; Pattern: string }[]).map(({ Scope, Pattern }) => [
      `${path}[${Scope}].Pattern`,
      Pattern,
    ])
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, value]]
  return Object.entries(value).flatMap(([name, inner]) => fieldsIn(inner, path ? `${path}.${name}` : name))
}

const IS_OURS = /^arn:[\w-]+:events:[!-~]+$/

export const Configuration = ({ shown, changed }: { shown: Shown; changed: readonly FieldChange[] }) => {
  const { resource, tags, filterVersion, arn, imported } = shown
  return (
    <section class="stack padded" aria-label="Every field">
      <div class="row apart">
        <h3>Every field{filterVersion !== undefined && `, on filter version ${filterVersion}`}</h3>
        <Copy label="Copy as JSON" text={() => JSON.stringify(resource, undefined, 2)} />
      </div>
      <dl class="fields">
        {fieldsIn({ ...resource, Tags: tags ?? {} }, '').map(([path, value]) => (
          <div class={changed.some((change) => change.path === path) ? 'changed' : ''}>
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
