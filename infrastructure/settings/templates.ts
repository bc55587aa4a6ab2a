import * as t from 'io-ts'
import { REGION } from '../../domain/aws/arn.js'
import { flag, isMap, list, map, structure, text, wrapping } from '../../domain/aws/shape.js'

const Path = text({ min: 1, max: 4096 })
const NamedSource = structure({ path: Path }, { stack: text({ min: 1, max: 128, pattern: '[A-Za-z][A-Za-z0-9-]*' }) })

/** A file or a folder. `stack` names the stack of a template, which otherwise has the name of its folder. */
export type TemplateSource = string | t.TypeOf<typeof NamedSource>

const TemplateSource = wrapping<TemplateSource>(NamedSource, (value, context) =>
  (isMap(value) ? NamedSource : Path).validate(value, context),
)

const FromEnv = structure({ fromEnv: text({ min: 1, max: 256 }) })

export type ParameterValue = string | number | boolean | t.TypeOf<typeof FromEnv>

const ParameterValue = wrapping<ParameterValue>(FromEnv, (value, context) => {
  if (typeof value === 'number' || flag.is(value)) return t.success(value)
  return (isMap(value) ? FromEnv : text({ max: 65_536 })).validate(value, context)
})

export interface TemplateSettings {
  /** The sources to apply at start-up. */
  readonly templates?: readonly TemplateSource[]
  /** The values of their parameters, and of whatever else only AWS would know. */
  readonly parameters?: Readonly<Record<string, ParameterValue>>
  /** The region of templates and declared resources that do not give their own. */
  readonly region?: string
  /** The API destinations from templates whose endpoints may be called, by name, logical id or ARN. `*` is any text. */
  readonly allowDestinations: readonly string[]
}

export const TEMPLATE_DEFAULTS: TemplateSettings = { allowDestinations: [] }

export const TEMPLATE_MEMBERS = {
  templates: list(TemplateSource, { max: 1000 }),
  parameters: map(text({ min: 1, max: 2048 }), ParameterValue, { max: 10_000 }),
  region: text({ max: 64, pattern: REGION }),
  allowDestinations: list(text({ min: 1, max: 1600 }), { max: 10_000 }),
} satisfies Record<keyof TemplateSettings, unknown>
