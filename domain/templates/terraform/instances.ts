// The resources in the output of `terraform show -json`, and their values. A plan leaves out what is unknown until it
// is applied, such as the ARN of a queue that it creates, so those values are worked out from the configuration.
import { parseArn } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { at, derived, entriesOf, fitted, generated, itemsOf, mappingOf, scalar, textOf, unknown } from '../node.js'
import type { Node, Scalar } from '../node.js'
import { attributeOf, resourceTypeOf, type Instance as Named } from '../resource-types.js'
import { asSecret } from '../secrets.js'
import type { SuppliedValues } from '../supplied.js'

export interface Instance {
  readonly address: string
  readonly type: string
  readonly line: number
  /** The address of its module with a dot after it, or nothing in the root module. */
  readonly module: string
  /** Its key under `count` or `for_each`. */
  readonly index: string | undefined
  readonly values: Node | undefined
  readonly sensitive: Node | undefined
  readonly unknown: Node | undefined
  /** Its block in the configuration, which only a plan has. */
  readonly block: Node | undefined
}

/** For each type, CloudFormation's name for it and the attribute that holds a resource's name. */
const TYPES = new Map<string, readonly [type: string, nameAttribute?: string]>([
  ['aws_cloudwatch_event_bus', ['Events::EventBus']],
  ['aws_cloudwatch_event_rule', ['Events::Rule']],
  ['aws_cloudwatch_event_archive', ['Events::Archive']],
  ['aws_cloudwatch_event_connection', ['Events::Connection']],
  ['aws_cloudwatch_event_api_destination', ['Events::ApiDestination']],
  ['aws_pipes_pipe', ['Pipes::Pipe']],
  ['aws_sqs_queue', ['SQS::Queue']],
  ['aws_sns_topic', ['SNS::Topic']],
  ['aws_lambda_function', ['Lambda::Function', 'function_name']],
  ['aws_lambda_alias', ['Lambda::Alias']],
  ['aws_sfn_state_machine', ['StepFunctions::StateMachine']],
  ['aws_cloudwatch_log_group', ['Logs::LogGroup']],
  ['aws_kinesis_stream', ['Kinesis::Stream']],
  ['aws_kinesis_firehose_delivery_stream', ['KinesisFirehose::DeliveryStream']],
  ['aws_dynamodb_table', ['DynamoDB::Table']],
  ['aws_iam_role', ['IAM::Role']],
  ['aws_batch_job_queue', ['Batch::JobQueue']],
  ['aws_batch_job_definition', ['Batch::JobDefinition']],
  ['aws_ecs_cluster', ['ECS::Cluster']],
  ['aws_ecs_task_definition', ['ECS::TaskDefinition', 'family']],
  ['aws_codebuild_project', ['CodeBuild::Project']],
  ['aws_codepipeline', ['CodePipeline::Pipeline']],
  ['aws_ssm_document', ['SSM::Document']],
  ['aws_glue_workflow', ['Glue::Workflow']],
])

/** The attributes for the properties that go into an ARN. */
const ATTRIBUTES = new Map([
  ['Path', 'path'],
  ['FunctionName', 'function_name'],
  ['EventBusName', 'event_bus_name'],
])

/** The provider gives these a default, so one that is unknown and not in the configuration is absent. */
const DEFAULTED =
  /^(id|region|state|tags_all|target_id|name_prefix|\w+_parameters|batch_size|maximum_\w+|parallelization_factor|enable_\w+)$/
const TAKES_ARN = /(^|_)arn$|^(source|target|enrichment)$/
const TAKES_NAME = /^(rule|event_bus_name|function_name)$/

const INDEX = String.raw`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`
const MODULE_CALL = new RegExp(String.raw`module\.([\w-]+)(${INDEX})?\.`, 'g')
const REFERENCE = new RegExp(String.raw`^([\w-]+)\.([\w-]+)(${INDEX})?(?:\.([\w-]+))?`)
const REFERENCES_FOLLOWED_MAX = 1000

const isTrue = (node: Node | undefined): boolean => textOf(node) === 'true'

/** What an unknown value is made from. `undefined` stands for something that a plan does not show, such as a local. */
type Referent = { readonly instance: Instance; readonly attribute: string | undefined } | undefined

/** One state or plan. */
export class Instances {
  readonly all: Instance[] = []
  readonly #byAddress = new Map<string, Instance>()
  readonly #home: AccountRegion
  readonly #inProgress = new Set<string>()

  constructor(
    private readonly document: Node,
    values: Node | undefined,
    private readonly stack: string,
    configured: AccountRegion,
    private readonly supplied: SuppliedValues,
  ) {
    const changes = values === at(document, 'planned_values') ? itemsOf(at(document, 'resource_changes')) : []
    // A deposed object is an old one that waits to be destroyed, and has the address of its successor.
    const current = changes.filter((change) => !at(change, 'deposed'))
    this.#collect(
      at(values, 'root_module'),
      new Map(current.map((each) => [textOf(at(each, 'address')), at(each, 'change')])),
    )
    const arns = this.all.flatMap((each) => this.#ownArnOf(each) ?? [])
    const caller = itemsOf(at(document, 'prior_state', 'values', 'root_module', 'resources')).find(
      (each) => textOf(at(each, 'type')) === 'aws_caller_identity',
    )
    this.#home = {
      account: arns[0]?.account ?? textOf(at(caller, 'values', 'account_id')) ?? configured.account,
      region: arns.find(({ region }) => region !== '')?.region ?? configured.region,
    }
  }

  homeOf(instance: Instance): AccountRegion {
    const own = this.#ownArnOf(instance)
    const provider = textOf(at(instance.block, 'provider_config_key'))?.replace(/^.*:/, '') ?? 'aws'
    const given = at(this.document, 'configuration', 'provider_config', provider, 'expressions', 'region')
    const variable = textOf(itemsOf(at(given, 'references'))[0])?.replace(/^var\./, '') ?? ''
    const region = [
      at(instance.values, 'region'),
      at(given, 'constant_value'),
      at(this.document, 'variables', variable, 'value'),
    ]
      .map(textOf)
      .find(Boolean)
    return { account: own?.account ?? this.#home.account, region: own?.region || (region ?? this.#home.region) }
  }

  /** Returns all of an instance's attributes, with its secrets marked and a stand-in for each unknown value. */
  valuesOf(instance: Instance): Node {
    return this.#merged(
      instance,
      [],
      instance.values,
      instance.unknown,
      instance.sensitive,
      at(instance.block, 'expressions'),
    )!
  }

  /** Returns the ARN, or a stand-in for it if its type is known. */
  arnOf(instance: Instance, attribute = 'arn'): Scalar | undefined {
    const { address, type, line } = instance
    const key = `${address}.${attribute}`
    const known = this.supplied.get(key)?.text ?? textOf(at(instance.values, attribute))
    if (known) return scalar(known, line)
    const row = `AWS::${TYPES.get(type)?.[0]}`
    if (!TYPES.has(type)) return undefined
    const parts: Scalar[] = []
    const using = (part: Scalar): string => (parts.push(part), part.text)
    const named: Named = {
      home: this.homeOf(instance),
      name: () => using(this.nameOf(instance)),
      arn: () => resourceTypeOf(row)!.arn(named),
      property: (name) => {
        const value = this.#attribute(instance, ATTRIBUTES.get(name) ?? '')
        return value?.kind === 'scalar' && textOf(value) ? using(value) : undefined
      },
      has: () => false,
      generated: (text) => using(generated(text, key, line)),
    }
    // Terraform leaves off the `:*` that ends a log group's ARN elsewhere.
    const arn = attributeOf(row, attribute === 'stream_arn' ? 'StreamArn' : 'Arn')?.(named).replace(/:\*$/, '')
    return arn === undefined ? undefined : derived(arn, parts, line)
  }

  nameOf({ address, type, line, values, sensitive }: Instance): Scalar {
    const [row, attribute = 'name'] = TYPES.get(type) ?? []
    const key = `${address}.${attribute}`
    const known = textOf(at(values, attribute)) || this.supplied.get(key)?.text
    if (known) return isTrue(at(sensitive, attribute)) ? this.#sensitive(scalar(known, line), key) : scalar(known, line)
    const suffix = isTrue(at(values, 'fifo_queue') ?? at(values, 'fifo_topic')) ? '.fifo' : ''
    const lengthMax = resourceTypeOf(`AWS::${row}`)?.nameLengthMax ?? 64
    return generated(fitted(`${this.stack}-${nameIn(address)}${suffix}`, lengthMax), key, line)
  }

  #collect(module: Node | undefined, changes: ReadonlyMap<string | undefined, Node | undefined>): void {
    const prefix = at(module, 'address') ? `${textOf(at(module, 'address'))}.` : ''
    const configured = itemsOf(at(this.#configurationOf(prefix), 'resources'))
    const blocks = new Map(configured.map((block) => [textOf(at(block, 'address')), block]))
    for (const resource of itemsOf(at(module, 'resources'))) {
      if (textOf(at(resource, 'mode')) !== 'managed') continue
      const [address = '', type = '', name, index] = ['address', 'type', 'name', 'index'].map((key) =>
        textOf(at(resource, key)),
      )
      const change = changes.get(address)
      const instance: Instance = {
        ...{ address, type, index, line: resource.line, module: prefix },
        values: at(resource, 'values'),
        sensitive: at(change, 'after_sensitive') ?? at(resource, 'sensitive_values'),
        unknown: at(change, 'after_unknown'),
        block: blocks.get(`${type}.${name}`),
      }
      this.all.push(instance)
      this.#byAddress.set(address, instance)
    }
    for (const child of itemsOf(at(module, 'child_modules'))) this.#collect(child, changes)
  }

  #configurationOf(module: string): Node | undefined {
    const path = [...module.matchAll(MODULE_CALL)].flatMap(([, name]) => ['module_calls', name!, 'module'])
    return at(this.document, 'configuration', 'root_module', ...path)
  }

  /** The `arn` of a target is that of the resource that it sends to. */
  #ownArnOf({ type, values }: Instance): AccountRegion | undefined {
    const arn = parseArn((type !== 'aws_cloudwatch_event_target' && textOf(at(values, 'arn'))) || '')
    return /^\d{12}$/.test(arn.account) ? arn : undefined
  }

  #attribute(instance: Instance, name: string): Node | undefined {
    const [values, unknowns, expressions] = [instance.values, instance.unknown, at(instance.block, 'expressions')]
    return this.#merged(instance, [name], at(values, name), at(unknowns, name), undefined, at(expressions, name))
  }

  /** Walks a value beside the trees that say which of its parts are unknown and sensitive, and how they were written. */
  #merged(instance: Instance, path: string[], ...trees: (Node | undefined)[]): Node | undefined {
    const [value, unknowns, sensitive, expression] = trees
    const line = value?.line ?? instance.line
    if (isTrue(unknowns)) return this.#unknown(instance, path, expression, isTrue(sensitive))
    if (value?.kind === 'scalar')
      return isTrue(sensitive) && textOf(value) ? this.#sensitive(value, [instance.address, ...path].join('.')) : value
    const inner = (key: string, pick: (tree: Node | undefined) => Node | undefined) =>
      this.#merged(
        instance,
        [...path, key],
        pick(value),
        pick(unknowns),
        isTrue(sensitive) ? sensitive : pick(sensitive),
        pick(expression),
      )
    if (value?.kind === 'list')
      return {
        ...value,
        items: value.items.flatMap((_, index) => inner(String(index), (tree) => itemsOf(tree)[index]) ?? []),
      }
    if (!value && path.length > 0) return undefined
    const keys = new Set([...entriesOf(value).keys(), ...entriesOf(unknowns).keys()])
    return mappingOf(
      [...keys].map((key) => [key, inner(key, (tree) => entriesOf(tree).get(key))]),
      line,
    )
  }

  /** Returns a value that Terraform marks as sensitive, or the one that the user gives in its place. */
  #sensitive(value: Scalar, key: string): Scalar {
    const supplied = this.supplied.get(key)
    const chosen = supplied ? scalar(supplied.text, value.line) : value
    return supplied?.isNotSecret ? chosen : asSecret(chosen, key)
  }

  #unknown(instance: Instance, path: string[], expression: Node | undefined, isSensitive: boolean): Scalar | undefined {
    const { address, line } = instance
    const [key, attribute] = [[address, ...path].join('.'), path.at(-1) ?? '']
    const supplied = this.supplied.get(key)
    if (supplied) return isSensitive ? this.#sensitive(scalar('', line), key) : scalar(supplied.text, line)
    if (!expression && DEFAULTED.test(attribute)) return undefined
    if (this.#inProgress.has(key) || this.#inProgress.size > 16) return undefined
    this.#inProgress.add(key)
    const standIn = this.#fromReference(instance, attribute, expression)
    this.#inProgress.delete(key)
    // The plan names what an expression refers to, but not what it does with it, so the result is only a stand-in.
    if (standIn) return derived(standIn.text, standIn.caveats ? [standIn] : [standIn, generated('', key, line)], line)
    return unknown(key, `${key} is not known until the plan is applied.`, line)
  }

  #fromReference(instance: Instance, attribute: string, expression: Node | undefined): Scalar | undefined {
    if (!TAKES_ARN.test(attribute) && !TAKES_NAME.test(attribute)) return undefined
    const referents = this.#referents(expression, instance.module, instance, { left: REFERENCES_FOLLOWED_MAX })
    const [first] = referents
    if (!first || referents.some((each) => each?.instance !== first.instance)) return undefined
    const wanted = first.attribute ?? 'arn'
    if (!/^(id|name|function_name|(stream_|qualified_)?arn)$/.test(wanted)) return undefined
    if (TAKES_NAME.test(attribute)) return this.nameOf(first.instance)
    const isArn = wanted.endsWith('arn') || (wanted === 'id' && /sns_topic|sfn_state_machine/.test(first.instance.type))
    return isArn ? this.arnOf(first.instance, wanted === 'stream_arn' ? wanted : 'arn') : undefined
  }

  /** Follows an expression's references, through modules' variables and outputs, to resources. */
  #referents(expression: Node | undefined, module: string, user: Instance, budget: { left: number }): Referent[] {
    const written = itemsOf(at(expression, 'references')).flatMap((each) => textOf(each) ?? [])
    // Terraform follows each reference with its prefixes: `a.b.arn` and then `a.b`.
    const references = written.filter(
      (each, index) =>
        !/^[.[]/.test(written[index - 1]?.startsWith(each) ? written[index - 1]!.slice(each.length) : ''),
    )
    return references.flatMap((reference): Referent[] => {
      const [, head, name = '', index, attribute] = REFERENCE.exec(reference) ?? []
      if (--budget.left < 0 || head === 'local') return [undefined]
      if (head === 'each' && name === 'value')
        return this.#referents(at(user.block, 'for_each_expression'), module, user, budget).map(
          (each) => each && { ...each, attribute: each.attribute ?? attribute },
        )
      if (head === 'module') {
        const child = `${module}module.${name}${index ?? ''}.`
        const output = at(this.#configurationOf(child), 'outputs', attribute ?? '', 'expression')
        return output ? this.#referents(output, child, user, budget) : [undefined]
      }
      if (head === 'var') {
        const call = [...module.matchAll(MODULE_CALL)].at(-1)
        const parent = module.slice(0, call?.index)
        const given = call && at(this.#configurationOf(parent), 'module_calls', call[1]!, 'expressions', name)
        return this.#referents(given, parent, user, budget)
      }
      if (/^(each|count|data|path|terraform)$/.test(head ?? '')) return []
      // An index that is computed is not shown. It is nearly always the user's own.
      const indexes = index ? [index] : ['', `[${user.index}]`, `[${JSON.stringify(user.index)}]`]
      const found = indexes.map((each) => this.#byAddress.get(`${module}${head}.${name}${each}`)).find(Boolean)
      return [found && { instance: found, attribute }]
    })
  }
}

/** An address as part of a name: `module.shop.aws_sqs_queue.orders["eu"]` gives `shop-orders-eu`. */
export const nameIn = (address: string): string =>
  (address.replace(/(^|\.)(module|aws_\w+)(?=\.)/g, '').match(/\w+/g) ?? []).join('-')
