// A rule's target is sent the event that matched, a constant, a part of the event, or a template filled from the event.
import { parseArn } from '../../aws/arn.js'
import type { BusEvent } from '../../publishing/bus-event.js'
import { parsePath, PathSubject } from './path.js'
import { compileTemplate, parseTemplate, type Placeholder, type Template } from './template.js'

/** A target's input setting. It names the rule, because a template may quote the rule's name or ARN. */
export type RuleTransformer = { readonly ruleArn: string } & (
  | { readonly Type: 'MATCHED_EVENT' }
  | { readonly Type: 'INPUT'; readonly Input: string }
  | { readonly Type: 'INPUT_PATH'; readonly InputPath: string }
  | {
      readonly Type: 'INPUT_TRANSFORMER'
      readonly InputPathsMap?: Readonly<Record<string, string>>
      readonly InputTemplate: string
    }
)

/** A bus event that a rule matched. Its envelope is read only if a path asks for it, and then only once. */
export class MatchedEvent {
  #envelope: PathSubject | undefined

  constructor(readonly busEvent: BusEvent) {}

  get envelope(): PathSubject {
    const { buffer, byteOffset, length } = this.busEvent.payload
    return (this.#envelope ??= new PathSubject(Buffer.from(buffer, byteOffset, length).toString()))
  }
}

export const parseRuleTemplate = (text: string): Template =>
  parseTemplate(text, { isPlaceholder: (name) => /^[\w.-]+$/.test(name), isText: (opening) => opening === '"' })

const SUMMARY_MEMBERS = ['id', 'account', 'detail-type', 'time', 'source', 'region', 'resources', 'version']

/** The envelope without its detail. AWS writes `detailType` here, and `detail-type` everywhere else. */
const summaryOf = ({ envelope }: MatchedEvent): string => {
  const members = SUMMARY_MEMBERS.map(
    (name) => `"${name === 'detail-type' ? 'detailType' : name}":${envelope.select([name]) ?? 'null'}`,
  )
  return `{${members.join(',')}}`
}

const constant = (text: string): Placeholder<MatchedEvent> => {
  const json = JSON.stringify(text)
  return () => json
}

/** The placeholders that a template may use without declaring them. */
export const PREDEFINED: ReadonlyMap<string, (ruleArn: string) => Placeholder<MatchedEvent>> = new Map([
  ['aws.events.rule-arn', constant],
  ['aws.events.rule-name', (ruleArn) => constant(parseArn(ruleArn).resource.split('/').at(-1)!)],
  ['aws.events.event.ingestion-time', () => (event) => `"${new Date(event.busEvent.ingestedMs).toISOString()}"`],
  ['aws.events.event.json', () => (event) => event.envelope.select([])],
  ['aws.events.event', () => summaryOf],
])

/** The setting was validated before it was stored, so this throws if the text is not a path. */
const selector = (text: string): Placeholder<MatchedEvent> => {
  const path = parsePath(text)
  if (!path) throw new Error(`The stored input path ${text} is not a path`)
  return ({ envelope }) => envelope.select(path)
}

/**
 * Returns a function that makes an event's payload. A template's result is text, which may be malformed, or `undefined`
 * if it is too large. Every other setting gives bytes, which are well formed.
 */
export const compileInput = (setting: RuleTransformer): ((event: MatchedEvent) => Uint8Array | string | undefined) => {
  switch (setting.Type) {
    case 'MATCHED_EVENT':
      return ({ busEvent }) => busEvent.payload
    case 'INPUT': {
      const payload = Buffer.from(setting.Input)
      return () => payload
    }
    case 'INPUT_PATH': {
      const select = selector(setting.InputPath)
      return (event) => Buffer.from(select(event) ?? '{}')
    }
    case 'INPUT_TRANSFORMER': {
      const declared = new Map(Object.entries(setting.InputPathsMap ?? {}).map(([name, at]) => [name, selector(at)]))
      const placeholderOf = (name: string) => declared.get(name) ?? PREDEFINED.get(name)!(setting.ruleArn)
      return compileTemplate(parseRuleTemplate(setting.InputTemplate), placeholderOf)
    }
  }
}
