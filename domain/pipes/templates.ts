// A pipe's input templates. They are filled as a rule's are, but a placeholder is a path or one of a few fixed names.
import { parseResourceArn } from '../aws/arn.js'
import { startOf } from '../support/excerpt.js'
import { compactJson } from '../support/json/members.js'
import { parsePath, type PathSubject } from '../targets/transform/path.js'
import {
  compileTemplate,
  isWellFormed,
  parseTemplate,
  withNulls,
  type Placeholder,
  type TemplateDialect,
} from '../targets/transform/template.js'
import type { PipeRecord } from './records.js'

/** What a template is filled from. */
export interface TemplateInput {
  readonly record: PipeRecord
  /** The record's `parsedJson`. */
  readonly subject: PathSubject
  readonly nowMs: number
  readonly arns: {
    readonly pipe: string
    readonly source: string
    readonly enrichment?: string
    readonly target: string
  }
}

const quoted = (text: string | undefined): string | undefined => text && JSON.stringify(text)

const PREDEFINED = new Map<string, Placeholder<TemplateInput>>([
  ['aws.pipes.pipe-arn', ({ arns }) => quoted(arns.pipe)],
  ['aws.pipes.pipe-name', ({ arns }) => quoted(parseResourceArn(arns.pipe).name)],
  ['aws.pipes.source-arn', ({ arns }) => quoted(arns.source)],
  ['aws.pipes.enrichment-arn', ({ arns }) => quoted(arns.enrichment)],
  ['aws.pipes.target-arn', ({ arns }) => quoted(arns.target)],
  ['aws.pipes.event.ingestion-time', ({ nowMs }) => quoted(new Date(nowMs).toISOString())],
  ['aws.pipes.event', ({ record }) => compactJson(record.json)],
  ['aws.pipes.event.json', ({ record }) => compactJson(record.parsedJson)],
])

const DIALECT: TemplateDialect = {
  isPlaceholder: (name) => /^(\$$|\$[.[]|aws\.)/.test(name),
  isText: (opening) => opening !== '{' && opening !== '[',
}

const placeholderOf = (name: string): Placeholder<TemplateInput> | undefined => {
  const path = parsePath(name)
  return path ? ({ subject }) => subject.select(path) : PREDEFINED.get(name)
}

/** Returns why the template is invalid, in AWS's words, or `undefined` if it is valid. */
export const validateTemplate = (text: string): string | undefined => {
  const template = parseTemplate(text, DIALECT)
  const unknown = template.slots.find(({ name }) => !placeholderOf(name))
  if (unknown)
    return `Invalid json path reference or predefined variable for placeholder <${startOf(unknown.name, 256)}>.`
  return template.isText || isWellFormed(withNulls(template)) ? undefined : 'Invalid JSON format for Input Template.'
}

/** Compiles a valid template. The function gives `undefined` if the result would be too large for any target. */
export const compileInputTemplate = (text: string): ((input: TemplateInput) => string | undefined) =>
  compileTemplate(parseTemplate(text, DIALECT), (name) => placeholderOf(name)!)
