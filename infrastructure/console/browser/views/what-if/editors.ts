// The fields that What-if offers for each kind, and the request that they make. A request replaces a rule, a target or a
// block whole, so each repeats the stored settings that it would otherwise reset.
import type { RuleTarget } from '../../../../../domain/aggregates/rule/target-requests.js'
import type { Blocks } from '../../../../../domain/aggregates/subscriber/requests.js'
import type { FilterScope } from '../../../../../domain/pattern/subject.js'
import type { Shown } from '../../../../../projections/queries/history/show.js'
import type { ResourceKind } from '../../../../../projections/resources/kinds.js'
import { Refused } from '../../server/api.js'
import type { Editor, EditorField } from './draft.js'

const menuOf = (...values: string[]) => values.map((value) => [value, value] as const)

const each = <Name extends string, Value>(names: readonly Name[], valueOf: (name: Name, index: number) => Value) =>
  Object.fromEntries(names.map((name, index) => [name, valueOf(name, index)])) as Record<Name, Value>

const SCOPES = ['DATA', 'METADATA', 'SYSTEM_METADATA'] as const satisfies readonly FilterScope[]

const updateSubscriber: Editor<FilterScope | 'type' | 'expression'> = {
  invitation: 'Edit a filter or the transformer',
  fields: {
    ...each(SCOPES, (scope) => ({ label: `${scope} filter`, placeholder: 'No filter' })),
    type: { label: 'Transformer', options: menuOf('RAW', 'WITH_METADATA', 'JSONATA') },
    expression: { label: 'Expression', placeholder: '{% $events.Data %}', isShown: ({ type }) => type === 'JSONATA' },
  },
  draftOf: ({ FilterConfiguration, Transformer }: Blocks) => ({
    ...each(SCOPES, (scope) => FilterConfiguration?.Filters?.find(({ Scope }) => Scope === scope)?.Pattern ?? ''),
    type: Transformer?.Type ?? 'RAW',
    expression: Transformer?.JsonataConfiguration?.Expression ?? '',
  }),
  requestOf(draft, { arn }, differs) {
    const Filters = SCOPES.filter((scope) => draft[scope]).map((Scope) => ({ Scope, Pattern: draft[Scope] }))
    const jsonata = draft.type === 'JSONATA' && { JsonataConfiguration: { Expression: draft.expression } }
    return {
      SubscriberArn: arn,
      ...(differs(...SCOPES) && { FilterConfiguration: Filters.length > 0 ? { Filters } : {} }),
      ...(differs('type', 'expression') && { Transformer: { Type: draft.type, ...jsonata } }),
    }
  },
}

const RULE_FIELDS = ['EventPattern', 'ScheduleExpression', 'State'] as const

const putRule: Editor<(typeof RULE_FIELDS)[number]> = {
  invitation: 'Edit the pattern',
  fields: {
    EventPattern: { label: 'Event pattern', placeholder: 'No pattern' },
    ScheduleExpression: { label: 'Schedule', placeholder: 'No schedule', isOneLine: true },
    State: { label: 'State', options: menuOf('ENABLED', 'DISABLED', 'ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS') },
  },
  draftOf: (rule) => each(RULE_FIELDS, (name) => (rule[name] as string | undefined) ?? ''),
  requestOf: (draft, { resource: { Name, EventBusName, Description, RoleArn } }) => ({
    Name,
    EventBusName,
    ...each(RULE_FIELDS, (name) => draft[name] || undefined),
    Description,
    RoleArn,
  }),
}

const textOf = (members: object = {}): string =>
  Object.keys(members).length > 0 ? JSON.stringify(members, undefined, 2) : ''

const objectIn = (text: string, { label }: EditorField): object | undefined => {
  try {
    const value: unknown = text === '' ? undefined : JSON.parse(text)
    if (value === undefined || (typeof value === 'object' && value !== null && !Array.isArray(value))) return value
  } catch (error) {
    throw new Refused(`The field "${label}" is not valid JSON: ${(error as Error).message}`)
  }
  throw new Refused(`The field "${label}" must be a JSON object.`)
}

const INPUTS = [
  ['event', 'The whole event'],
  ['InputPath', 'Part of the event'],
  ['Input', 'A constant'],
  ['InputTransformer', 'An input transformer'],
] as const

type TargetField = 'Arn' | 'sends' | 'Input' | 'InputPath' | 'InputPathsMap' | 'InputTemplate' | 'others'

const whenItSends = (input: string) => ({ isShown: ({ sends }: { sends: string }) => sends === input })

const putTargets: Editor<TargetField> = {
  invitation: 'Edit what the target is sent',
  fields: {
    Arn: { label: 'ARN', isOneLine: true },
    sends: { label: 'Sends', options: INPUTS },
    InputPath: { label: 'Input path', placeholder: '$.detail', isOneLine: true, ...whenItSends('InputPath') },
    Input: { label: 'Input', placeholder: '{"hello": "world"}', ...whenItSends('Input') },
    InputPathsMap: { label: 'Input paths', placeholder: '{"id": "$.detail.id"}', ...whenItSends('InputTransformer') },
    InputTemplate: { label: 'Input template', placeholder: '{"order": <id>}', ...whenItSends('InputTransformer') },
    others: { label: 'Other settings', placeholder: '{"HttpParameters": {"PathParameterValues": ["$.detail.id"]}}' },
  },
  draftOf({ Id, Rule, ...resource }) {
    const target = resource as RuleTarget
    const { Arn, Input = '', InputPath = '', InputTransformer, ...others } = target
    return {
      Arn,
      sends: INPUTS.find(([member]) => member in target)?.[0] ?? 'event',
      Input,
      InputPath,
      InputPathsMap: textOf(InputTransformer?.InputPathsMap),
      InputTemplate: InputTransformer?.InputTemplate ?? '',
      others: textOf(others),
    }
  },
  requestOf({ Arn, sends, Input, InputPath, InputPathsMap, InputTemplate, others }, { resource: { Id, Rule } }) {
    const { Name, EventBusName } = Rule as Record<string, string>
    const { fields } = putTargets
    const input = {
      ...(sends === 'Input' && { Input }),
      ...(sends === 'InputPath' && { InputPath }),
      ...(sends === 'InputTransformer' && {
        InputTransformer: { InputPathsMap: objectIn(InputPathsMap, fields.InputPathsMap), InputTemplate },
      }),
    }
    return { Rule: Name, EventBusName, Targets: [{ Id, Arn, ...input, ...objectIn(others, fields.others) }] }
  },
}

const FILTERS = ['filter1', 'filter2', 'filter3', 'filter4', 'filter5'] as const

interface PipeBlocks {
  readonly SourceParameters?: { readonly FilterCriteria?: { readonly Filters?: readonly { Pattern?: string }[] } }
  readonly EnrichmentParameters?: { readonly InputTemplate?: string }
  readonly TargetParameters?: { readonly InputTemplate?: string }
  readonly Enrichment?: string
}

const updatePipe: Editor<(typeof FILTERS)[number] | 'Enrichment' | 'enrichmentTemplate' | 'targetTemplate'> = {
  invitation: 'Edit a filter or a template',
  fields: {
    // A record must match any one filter. The form shows those that there are, and one more.
    ...each(FILTERS, (_, index) => ({
      label: `Filter ${index + 1}`,
      placeholder: index === 0 ? 'No filter' : 'Another pattern that a record may match',
      isShown: (draft: Record<string, string>) => index === 0 || FILTERS.slice(index - 1).some((name) => draft[name]),
    })),
    Enrichment: { label: 'Enrichment', placeholder: 'No enrichment', isOneLine: true },
    enrichmentTemplate: {
      label: "The enrichment's input template",
      placeholder: 'The whole record',
      isShown: ({ Enrichment }) => Enrichment !== '',
    },
    targetTemplate: { label: "The target's input template", placeholder: 'The whole record' },
  },
  draftOf: ({ SourceParameters, Enrichment = '', EnrichmentParameters, TargetParameters }: PipeBlocks) => ({
    ...each(FILTERS, (_, index) => SourceParameters?.FilterCriteria?.Filters?.[index]?.Pattern ?? ''),
    Enrichment,
    enrichmentTemplate: EnrichmentParameters?.InputTemplate ?? '',
    targetTemplate: TargetParameters?.InputTemplate ?? '',
  }),
  requestOf(draft, { resource: { Name, RoleArn } }, differs) {
    const Filters = FILTERS.flatMap((name) => (draft[name] ? { Pattern: draft[name] } : []))
    return {
      Name,
      RoleArn,
      ...(differs(...FILTERS) && { SourceParameters: { FilterCriteria: { Filters } } }),
      ...(differs('Enrichment') && { Enrichment: draft.Enrichment }),
      ...(differs('enrichmentTemplate') && { EnrichmentParameters: { InputTemplate: draft.enrichmentTemplate } }),
      ...(differs('targetTemplate') && { TargetParameters: { InputTemplate: draft.targetTemplate } }),
    }
  },
}

const EDITORS: Readonly<Partial<Record<ResourceKind, Editor>>> = {
  subscriber: updateSubscriber,
  rule: putRule,
  'rule-target': putTargets,
  pipe: updatePipe,
}

export const targetsIn = ({ Targets }: Shown['resource']) => (Targets ?? []) as readonly RuleTarget[]

/** A target of a rule on AWS is no resource of its own, so it is edited through its rule, by `targetId`. */
export const editorFor = ({ kind }: Shown, targetId: string | undefined): Editor | undefined => {
  if (kind !== 'rule' || targetId === undefined) return EDITORS[kind]
  const editor: Editor = putTargets
  const targetIn = (Rule: Shown['resource']) => ({
    Arn: '',
    ...targetsIn(Rule).find(({ Id }) => Id === targetId),
    Id: targetId,
    Rule,
  })
  return {
    ...editor,
    draftOf: (rule) => editor.draftOf(targetIn(rule)),
    requestOf: (draft, rule, differs) =>
      editor.requestOf(draft, { ...rule, resource: targetIn(rule.resource) }, differs),
  }
}
