// One stack's parameters, conditions, resources and outputs. Each value is evaluated when it is first needed, so a
// parent and its nested stack can refer to each other, and nothing that EventBridge does not need can fail.
import type * as E from 'fp-ts/lib/Either.js'
import { partitionOf } from '../../aws/arn.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { startOf } from '../../support/excerpt.js'
import {
  at,
  booleanIn,
  derived,
  fitted,
  generated,
  isInDoubt,
  itemsOf,
  scalar,
  textOf,
  toSupply,
  unknown,
} from '../node.js'
import type { Node, Scalar } from '../node.js'
import { asSecret, withStandInsForSecrets } from '../secrets.js'
import type { Origin, OtherResource } from '../set-up.js'
import type { SuppliedValues } from '../supplied.js'
import { comparable, Evaluator, quoted, type Budget, type Scope } from './intrinsics.js'
import { attributeOf, nameInRef, resourceTypeOf, type Instance } from '../resource-types.js'
import { resourcesOf, type Resource } from './resources.js'

export interface Template {
  readonly file: string
  readonly root: Node
  /** Returns the template of a nested stack, or a sentence that says why it cannot be read. */
  readonly nested: (location: string) => E.Either<string, Template>
}

export interface StackSource {
  readonly name: string
  /** Nobody gave the name, so the stack on AWS may have another. */
  readonly isNameMadeUp: boolean
  readonly home: AccountRegion
  readonly template: Template
}

/** What a stack can see of the others that are read with it. */
export interface Surroundings {
  readonly supplied: SuppliedValues
  readonly budget: Budget
  exported(home: AccountRegion, name: string): Node | undefined
  /** The value of a parameter that one of the stacks puts in Systems Manager. */
  stored(home: AccountRegion, name: string): Node | undefined
  stackNamed(name: string, region: string): Stack | undefined
  nestedIn(parent: Stack, resource: Resource): Stack | undefined
}

export const NESTED_STACKS = new Map([
  ['AWS::CloudFormation::Stack', 'TemplateURL'],
  ['AWS::Serverless::Application', 'Location'],
])

const DYNAMIC_REFERENCE = /\{\{resolve:(ssm|ssm-secure|secretsmanager):([^{}]*)\}\}/g
const STACK_PART_LENGTH_MIN = 20
const IN_PROGRESS = Symbol('in progress')

export class Stack implements Scope {
  readonly name: string
  readonly home: AccountRegion
  readonly file: string
  readonly root: Node
  readonly mappings: Node | undefined
  readonly resources: readonly Resource[]
  readonly evaluator: Evaluator
  readonly #byId: Map<string, Resource>
  readonly #values = new Map<string, Node | undefined | typeof IN_PROGRESS>()
  readonly #referenced = new Set<Resource>()

  constructor(
    readonly source: StackSource,
    private readonly surroundings: Surroundings,
    readonly nesting?: { readonly parent: Stack; readonly resource: Resource },
  ) {
    this.name = source.name
    this.home = source.home
    this.file = source.template.file
    this.root = source.template.root
    this.mappings = at(this.root, 'Mappings')
    this.resources = resourcesOf(this.root, this.file)
    this.#byId = new Map(this.resources.map((resource) => [resource.logicalId, resource]))
    this.evaluator = new Evaluator(this, surroundings.budget)
  }

  originOf({ logicalId, line, constructPath }: Resource): Origin {
    return { stack: this.name, logicalId, file: this.file, line, ...(constructPath && { constructPath }) }
  }

  /** The resources that evaluation has referred to so far, with their ARNs. */
  referenced(): OtherResource[] {
    return [...this.#referenced].flatMap((resource) => {
      const value = this.resolved(this.attribute(resource.logicalId, 'Arn', resource.line))
      const arn = value?.kind === 'scalar' ? withStandInsForSecrets(value).text : undefined
      const origin = this.originOf(this.#byId.get(resource.owner ?? '') ?? resource)
      return arn?.startsWith('arn:') ? { origin, type: resource.type, arn } : []
    })
  }

  hasResource(name: string): boolean {
    return this.#resourceNamed(name, 0) !== undefined
  }

  /** Gives `true`, `false` or a value in doubt, for a resource or an output. */
  exists(condition: Node | undefined): Scalar {
    if (!condition) return scalar('true', 0)
    if (condition.kind !== 'scalar') return this.evaluator.truth(condition)
    return isInDoubt(condition) ? condition : this.condition(condition.text, condition.line)
  }

  isAbsent(condition: Node | undefined): boolean {
    const exists = this.exists(condition)
    return !isInDoubt(exists) && exists.text === 'false'
  }

  condition(name: string, line: number): Scalar {
    const written = at(this.root, 'Conditions', name)
    if (!written) return this.#missing(`condition ${name}`, line)
    return this.#once(`The condition ${name}`, line, () => this.evaluator.truth(written)) as Scalar
  }

  ref(name: string, line: number): Node | undefined {
    if (name === 'AWS::NoValue') return undefined
    const declared = at(this.root, 'Parameters', name)
    if (declared) return this.#once(`The parameter ${name}`, line, () => this.#parameter(name, declared))
    return (
      this.#pseudoParameter(name, line) ??
      this.#ofResource(name, name, line, (resource) => {
        const type = resourceTypeOf(resource.type)
        return (
          this.#physicalId(resource) ?? (type && this.#computed(resource, name, type.ref ?? ((each) => each.name())))
        )
      })
    )
  }

  attribute(logicalId: string, attribute: string, line: number): Node | undefined {
    const key = `${logicalId}.${attribute}`
    const supplied = this.#supplied(key, line)
    const resource = this.#byId.get(logicalId)
    if (supplied && resource) this.#referenced.add(resource)
    return (
      supplied ??
      this.#ofResource(logicalId, key, line, (resource) => {
        if (NESTED_STACKS.has(resource.type))
          return this.surroundings.nestedIn(this, resource)?.output(attribute.replace(/^Outputs\./, ''), line)
        // CDK passes a value to another region through Systems Manager, under the attribute's name.
        if (resource.type === 'Custom::CrossRegionExportReader') return this.surroundings.stored(this.home, attribute)
        const value = attributeOf(resource.type, attribute)
        return value && this.#computed(resource, key, value)
      })
    )
  }

  output(name: string, line: number): Node | undefined {
    const written = at(this.root, 'Outputs', name)
    if (!written || this.isAbsent(at(written, 'Condition'))) return undefined
    return this.#once(`The output ${name}`, line, () => this.resolved(this.evaluator.evaluate(at(written, 'Value'))))
  }

  importValue(name: Scalar): Node | undefined {
    const { text, line } = name
    const supplied = this.surroundings.supplied.inStack(this.name, text)
    // A listing has the exports as they were deployed, and a template that is read beside it may change them.
    const exported = supplied && !supplied.isFromSource ? undefined : this.surroundings.exported(this.home, text)
    const key = withStandInsForSecrets(name).text
    return (
      exported ??
      this.#supplied(text, line) ??
      this.#supplied(key, line) ??
      this.#notAmongSources(key, `No source exports ${quoted(name)}.`, line)
    )
  }

  stackOutput(stack: string, output: string, region: string | undefined, line: number): Node | undefined {
    const key = `${stack}.${output}`
    return (
      this.#supplied(key, line) ??
      this.surroundings.stackNamed(stack, region ?? this.home.region)?.output(output, line) ??
      this.#notAmongSources(key, `No source has the stack ${stack} with the output ${output}.`, line)
    )
  }

  /** Evaluates one property of a resource. */
  property(resource: Resource, ...path: string[]): Node | undefined {
    return this.#once(`${resource.logicalId}'s ${path.join('.')}`, resource.line, () =>
      this.resolved(this.evaluator.evaluate(at(resource.properties, ...path))),
    )
  }

  /** The name that the user supplies, or else the template's, or else a stand-in for the one that AWS would generate. */
  nameOf(resource: Resource): Scalar {
    const { logicalId, line } = resource
    const type = resourceTypeOf(resource.type)!
    const supplied = this.#physicalId(resource)
    if (supplied) return scalar(nameInRef(type, supplied.text), line)
    const given = type.nameProperty === undefined ? undefined : this.property(resource, type.nameProperty)
    if (given && given.kind !== 'scalar')
      return this.evaluator.wrong(given.line, `${type.nameProperty} must be text.`, 'Give one name.')
    const lengthMax = type.nameLengthMax ?? 64
    // A stand-in may be longer than the real value, and must not make the name too long.
    if (given?.caveats) return derived(fitted(given.text, lengthMax), [given], given.line)
    if (given?.text) return given
    const fifo = type.fifoProperty === undefined ? undefined : this.property(resource, type.fifoProperty)
    const suffix = booleanIn(textOf(fifo) ?? '') ? '.fifo' : ''
    // The stack's name is shortened first, since a nested stack's is long and the logical id says more.
    const own = `-${logicalId}${suffix}`
    const name = fitted(fitted(this.name, Math.max(STACK_PART_LENGTH_MIN, lengthMax - own.length)) + own, lengthMax)
    return generated(type.isLowerCase ? name.toLowerCase() : name, logicalId, line)
  }

  /** Replaces the dynamic references in an evaluated value. CloudFormation does that last, too. */
  resolved(node: Node | undefined): Node | undefined {
    if (node?.kind === 'list') return { ...node, items: node.items.map((item) => this.resolved(item)!) }
    if (node?.kind === 'map')
      return { ...node, entries: new Map([...node.entries].map(([key, value]) => [key, this.resolved(value)!])) }
    if (!node?.text.includes('{{resolve:')) return node
    return this.evaluator.replaced(node, DYNAMIC_REFERENCE, ([, service = '', name = '']) =>
      this.#lookUp(service, withStandInsForSecrets({ ...node, text: name }).text, node.line),
    )
  }

  #lookUp(service: string, name: string, line: number): Scalar {
    const key = `{{resolve:${service}:${name}}}`
    const supplied = [key, `resolve:${service}:${name}`, name]
      .map((each) => this.surroundings.supplied.inStack(this.name, each))
      .find(Boolean)
    if (supplied) {
      const value = scalar(supplied.text, line)
      return service === 'ssm' || supplied.isNotSecret ? value : asSecret(value, key)
    }
    const stored = service === 'ssm' ? this.surroundings.stored(this.home, name.replace(/:\d+$/, '')) : undefined
    return stored?.kind === 'scalar' ? stored : unknown(key, `Only AWS can look up ${key}.`, line)
  }

  #parameter(name: string, declared: Node): Node | undefined {
    if (isInDoubt(declared)) return declared
    const { line } = declared
    const { supplied } = this.surroundings
    const type = textOf(at(declared, 'Type')) ?? 'String'
    const isInSsm = type.startsWith('AWS::SSM::Parameter::Value')
    const passed = this.nesting?.parent.property(this.nesting.resource, 'Parameters', name)
    const written = this.evaluator.referenced(this.evaluator.evaluate(at(declared, 'Default')), line)
    // A parameter that a parent and its nested stack both have is not the same parameter.
    const key = this.nesting && (passed ?? written) ? `${this.name}:${name}` : name
    const given = key === name ? supplied.inStack(this.name, name) : supplied.get(key)
    const chosen = (given && scalar(given.text, line)) ?? this.evaluator.referenced(passed, line) ?? written
    if (!chosen) return unknown(key, `The parameter ${name} has no value.`, line)
    if (chosen.kind !== 'scalar' || isInDoubt(chosen)) return chosen

    // For such a type, CloudFormation takes the name to look up. A user who types a value gives us the value itself.
    const isName = isInSsm && !(given && !given.isFromSource)
    let value = isName ? this.#lookUp('ssm', chosen.text, line) : chosen
    if (isInDoubt(value)) return unknown(key, `The parameter ${name} is kept in Systems Manager.`, line)
    if (chosen === written) {
      const { caveats } = unknown(key, `The default of the parameter ${name} is a placeholder.`, line)
      value = { ...value, defaults: caveats }
    }
    if (booleanIn(textOf(at(declared, 'NoEcho')) ?? '') && !given?.isNotSecret) value = asSecret(value, key)

    const isList = /List</.test(type) || type.includes('CommaDelimitedList')
    const items = isList ? this.evaluator.split(value, ',').items.map((each) => each as Scalar) : [value]
    const values = isList ? items.map((item) => derived(item.text.trim(), [item], line)) : items
    const allowed = isInSsm ? [] : itemsOf(at(declared, 'AllowedValues')).filter((each) => each.kind === 'scalar')
    const isAllowed = ({ text }: Scalar) => allowed.some((each) => text === each.text || text === comparable(each))
    const refused = allowed.length > 0 && values.find((each) => !isAllowed(each))
    if (!refused) return isList ? { kind: 'list', line, items: values } : value
    const choices = value.secrets ? 'its AllowedValues' : startOf(allowed.map(({ text }) => text).join(', '), 256)
    const message = `The parameter ${name} cannot be ${quoted(refused)}.`
    return this.evaluator.wrong(line, message, `Give --parameter ${key}=VALUE with one of ${choices}.`)
  }

  #pseudoParameter(name: string, line: number): Node | undefined {
    const { account, region } = this.home
    switch (name) {
      case 'AWS::AccountId':
        return scalar(account, line)
      case 'AWS::Region':
        return scalar(region, line)
      case 'AWS::Partition':
        return scalar(partitionOf(region), line)
      case 'AWS::URLSuffix':
        return scalar('amazonaws.com', line)
      case 'AWS::StackName':
        return this.source.isNameMadeUp ? generated(this.name, name, line) : scalar(this.name, line)
      case 'AWS::StackId': {
        const stack = `stack/${this.name}/00000000-0000-0000-0000-000000000000`
        const arn = `arn:${partitionOf(region)}:cloudformation:${region}:${account}:${stack}`
        return this.#supplied(name, line) ?? generated(arn, name, line)
      }
      case 'AWS::NotificationARNs':
        return this.#supplied(name, line) ?? unknown(name, `Only AWS knows ${name}.`, line)
      default:
        return undefined
    }
  }

  /** Also finds what SAM makes without being told, such as a function's role and the implicit API. */
  #resourceNamed(logicalId: string, line: number): Resource | undefined {
    const declared = this.#byId.get(logicalId)
    if (declared) return declared
    const [, owner = '', part] = /^(.+?)(Role|Url|\.(?:Stage|Deployment|DomainName))?$/.exec(logicalId) ?? []
    const isOfSam =
      /^Serverless(Rest|Http)Api/.test(owner) || this.#byId.get(owner)?.type.startsWith('AWS::Serverless::')
    if (!isOfSam) return undefined
    const type = part === 'Role' ? 'IAM::Role' : part === 'Url' ? 'Lambda::Url' : 'ApiGateway::RestApi'
    return { logicalId, line, type: `AWS::${type}` }
  }

  #ofResource(logicalId: string, key: string, line: number, valueOf: (resource: Resource) => Node | undefined) {
    const resource = this.#resourceNamed(logicalId, line)
    if (!resource) return this.#supplied(key, line) ?? this.#missing(`parameter or resource ${logicalId}`, line)
    if (isInDoubt(resource.properties)) return resource.properties
    if (this.isAbsent(resource.condition))
      return this.evaluator.wrong(
        line,
        `${logicalId} does not exist, as its condition is false.`,
        'Refer to it inside Fn::If.',
      )
    if (this.#byId.has(logicalId)) this.#referenced.add(resource)
    return this.#once(key, line, () => valueOf(resource) ?? unknown(key, `Only AWS knows ${key}.`, line))
  }

  /** Computes a name or an ARN, which has the caveats of whatever went into it. */
  #computed(resource: Resource, key: string, valueOf: (instance: Instance) => string): Scalar {
    const { logicalId, line } = resource
    const parts: Scalar[] = []
    const using = (part: Scalar): string => (parts.push(part), part.text)
    const instance: Instance = {
      home: this.home,
      name: () => using(this.nameOf(resource)),
      arn: () => {
        const supplied = [this.#supplied(`${logicalId}.Arn`, line)?.text, this.#physicalId(resource)?.text]
        return supplied.find((text) => text?.startsWith('arn:')) ?? resourceTypeOf(resource.type)!.arn(instance)
      },
      property: (name) => {
        const value = this.property(resource, name)
        return value?.kind === 'scalar' ? using(value) : undefined
      },
      has: (...path) => at(resource.properties, ...path) !== undefined,
      generated: (text) => using(generated(text, key, line)),
    }
    return derived(valueOf(instance), parts, line)
  }

  /** The supplied value of a resource's `Ref`. One from a listing is outdated if the template now gives another name. */
  #physicalId(resource: Resource): Scalar | undefined {
    const supplied = this.surroundings.supplied.inStack(this.name, resource.logicalId)
    const nameProperty = supplied?.isFromSource && resourceTypeOf(resource.type)?.nameProperty
    const given = nameProperty ? this.property(resource, nameProperty) : undefined
    const isNamed = given?.kind === 'scalar' && given.text !== '' && !given.caveats
    return supplied && !isNamed ? scalar(supplied.text, resource.line) : undefined
  }

  #supplied(key: string, line: number): Scalar | undefined {
    const supplied = this.surroundings.supplied.inStack(this.name, key)
    return supplied && scalar(supplied.text, line)
  }

  #missing(subject: string, line: number): Scalar {
    return this.evaluator.wrong(
      line,
      `The template has no ${startOf(subject, 256)}.`,
      'Define it, or correct the name.',
    )
  }

  #notAmongSources(key: string, message: string, line: number): Scalar {
    return unknown(key, message, line, `${toSupply(key)} Or give that stack's template too.`)
  }

  /** Evaluates a value once, and makes an error of one that depends on itself. */
  #once(subject: string, line: number, evaluate: () => Node | undefined): Node | undefined {
    const known = this.#values.get(subject)
    if (known === IN_PROGRESS) return this.evaluator.wrong(line, `${subject} depends on itself.`, 'Break the cycle.')
    if (this.#values.has(subject)) return known
    this.#values.set(subject, IN_PROGRESS)
    const value = this.evaluator.deeper(line, evaluate)
    this.#values.set(subject, value)
    return value
  }
}
