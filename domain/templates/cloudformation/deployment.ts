// The stacks that are read together. They share exports, and each brings the stacks that are nested in it.
import * as E from 'fp-ts/lib/Either.js'
import type { AccountRegion } from '../../event-sourcing/streams.js'
import { tryParse } from '../../support/parse-error.js'
import { at, doubtsOf, entriesOf, fitted, textOf, type Node } from '../node.js'
import { noFindings, type Reading } from '../reading.js'
import type { SuppliedValues } from '../supplied.js'
import { definitionsOf, OF_EVENTBRIDGE } from './definitions.js'
import { Budget, undecided } from './intrinsics.js'
import type { Resource } from './resources.js'
import { NESTED_STACKS, Stack, type StackSource, type Surroundings } from './stack.js'

const NESTING_MAX = 16
const STACK_NAME_LENGTH_MAX = 128

/** What making a stack costs from the budget, beside its resources. So a reading has at most 2,000 stacks. */
const STACK_COST = 500

const keyIn = ({ account, region }: AccountRegion, name: string): string => `${account}:${region}:${name}`

const ancestryOf = (stack: Stack | undefined): Stack[] => (stack ? [stack, ...ancestryOf(stack.nesting?.parent)] : [])

/** Values by name. A value is evaluated only if it is asked for. */
type Index = Map<string, () => Node | undefined>

class Deployment implements Surroundings {
  readonly budget = new Budget()
  readonly findings = noFindings()
  readonly #stacks: Stack[] = []
  readonly #nested = new Map<Resource, Stack | undefined>()
  #exports?: Index
  #stored?: Index

  constructor(readonly supplied: SuppliedValues) {}

  read(sources: readonly StackSource[]): Reading {
    for (const source of sources) this.#add(this.#withOwnName(source))
    // A nested stack joins the list, so this loop reaches the stacks that are nested in it too.
    for (const stack of this.#stacks)
      for (const resource of stack.resources) if (NESTED_STACKS.has(resource.type)) this.nestedIn(stack, resource)
    // An index that a condition of a nested stack asked for may lack the stacks that were found later.
    this.#exports = this.#stored = undefined
    const definitions = this.#stacks.flatMap((stack) => definitionsOf(stack, this.findings))
    const defined = new Set(definitions.map(({ origin }) => `${origin.stack}:${origin.logicalId}`))
    const others = this.#stacks
      .flatMap((stack) => stack.referenced())
      .filter(({ origin }) => !defined.has(`${origin.stack}:${origin.logicalId}`))
    const stacks = this.#stacks.map(({ name, home, file, nesting }) => ({
      name,
      home,
      file,
      ...(nesting && { parent: nesting.parent.name }),
    }))
    return { stacks, definitions, others, ...this.findings }
  }

  exported(home: AccountRegion, name: string): Node | undefined {
    if (!this.#exports) {
      const exports: Index = new Map()
      this.#exports = exports
      for (const stack of this.#stacks)
        for (const [output, node] of entriesOf(at(stack.root, 'Outputs'))) {
          if (stack.isAbsent(at(node, 'Condition'))) continue
          const exportName = textOf(stack.evaluator.evaluate(at(node, 'Export', 'Name')))
          if (exportName) exports.set(keyIn(stack.home, exportName), () => stack.output(output, node.line))
        }
    }
    return this.#exports.get(keyIn(home, name))?.()
  }

  stored(home: AccountRegion, name: string): Node | undefined {
    if (!this.#stored) {
      const stored: Index = new Map()
      this.#stored = stored
      for (const stack of this.#stacks)
        for (const resource of stack.resources) {
          if (resource.type === 'AWS::SSM::Parameter' && !stack.isAbsent(resource.condition))
            stored.set(keyIn(stack.home, stack.nameOf(resource).text), () => stack.property(resource, 'Value'))
          if (resource.type !== 'Custom::CrossRegionExportWriter') continue
          const region = textOf(stack.property(resource, 'WriterProps', 'region')) ?? ''
          for (const key of entriesOf(at(resource.properties, 'WriterProps', 'exports')).keys())
            stored.set(keyIn({ ...stack.home, region }, key), () =>
              stack.property(resource, 'WriterProps', 'exports', key),
            )
        }
    }
    return this.#stored.get(keyIn(home, name))?.()
  }

  stackNamed(name: string, region: string): Stack | undefined {
    return this.#stacks.find((stack) => stack.name === name && stack.home.region === region)
  }

  nestedIn(parent: Stack, resource: Resource): Stack | undefined {
    if (!this.#nested.has(resource)) {
      // Its own condition or location may ask for it.
      this.#nested.set(resource, undefined)
      this.#nested.set(resource, this.#openNested(parent, resource))
    }
    return this.#nested.get(resource)
  }

  #openNested(parent: Stack, resource: Resource): Stack | undefined {
    if (parent.isAbsent(resource.condition)) return undefined
    const origin = parent.originOf(resource)
    const { errors, warnings } = this.findings
    const location = textOf(parent.property(resource, NESTED_STACKS.get(resource.type)!))
    const template = location ? parent.source.template.nested(location) : E.left('It is not a local file.')
    if (E.isLeft(template)) {
      const message = `The nested stack was not read, so resources may be missing. ${template.left}`
      const remedy = 'Give its template as another source, or refer to it by a relative path.'
      return void warnings.push({ ...origin, message, remedy, leavesUnread: true })
    }
    const ancestry = ancestryOf(parent)
    if (ancestry.length >= NESTING_MAX || ancestry.some(({ file }) => file === template.right.file)) {
      const message = `The stack is nested in itself, or more than ${NESTING_MAX} deep.`
      return void errors.push({ ...origin, message, remedy: 'Correct the path of its template.' })
    }
    const name = fitted(`${parent.name}-${resource.logicalId}`, STACK_NAME_LENGTH_MAX)
    const source = { name, isNameMadeUp: true, home: parent.home, template: template.right }
    const stack = this.#add(source, { parent, resource })
    const exists = parent.exists(resource.condition)
    if (!stack.resources.some(({ type }) => OF_EVENTBRIDGE.test(type) || NESTED_STACKS.has(type))) return stack
    for (const { message, remedy } of doubtsOf(undecided(exists, origin.line)))
      errors.push({ ...origin, message, remedy })
    return stack
  }

  /** Two templates in one folder would be taken for one stack, so a later one also has its file's name. */
  #withOwnName(source: StackSource): StackSource {
    const { name, home, template } = source
    const namesake = this.#stacks.find((stack) => keyIn(stack.home, stack.name) === keyIn(home, name))
    if (!namesake) return source
    const ownName = `${name}-${/([^/\\]*?)(\.\w+)?$/.exec(template.file)![1]!.replace(/[^A-Za-z0-9]+/g, '-')}`
    if (source.isNameMadeUp && !this.stackNamed(ownName, home.region)) return { ...source, name: ownName }
    const message = `The stack ${name} is also in ${namesake.file}.`
    this.findings.errors.push({
      file: template.file,
      stack: name,
      message,
      remedy: 'Give it once, or give each its own name.',
    })
    return source
  }

  #add(source: StackSource, nesting?: Stack['nesting']): Stack {
    const stack = new Stack(source, this, nesting)
    this.budget.spend(0, STACK_COST + stack.resources.length)
    // A value for a parameter that no request needs is not a misspelling.
    for (const name of entriesOf(at(stack.root, 'Parameters')).keys()) this.supplied.inStack(stack.name, name)
    this.#stacks.push(stack)
    return stack
  }
}

/** Evaluates CloudFormation and SAM templates as stacks that are deployed side by side. */
export const readStacks = (sources: readonly StackSource[], supplied: SuppliedValues): Reading =>
  E.getOrElse<string, Reading>((message) => ({
    errors: sources.map(({ template }) => ({
      file: template.file,
      message,
      remedy: 'Use fewer aliases, references or nested stacks.',
    })),
  }))(tryParse(() => new Deployment(supplied).read(sources)))
