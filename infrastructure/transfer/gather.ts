// Reads all of an import before anything is written, so that a fault in the last file keeps the first out too.
import * as E from 'fp-ts/lib/Either.js'
import { busArnOfRule } from '../../domain/aggregates/rule/state.js'
import { findConflict } from '../../domain/aws-import/decide.js'
import { readImportDocuments } from '../../domain/aws-import/documents.js'
import type { Captured, Described, Remark, SeenCall, SeenStep } from '../../domain/aws-import/import-document.js'
import { hasLogsTarget } from '../../domain/aws-import/rule-history.js'
import { RuleArn } from '../../domain/aws-import/shapes.js'
import { plural } from '../../projections/queries/context/wording.js'
import { OperatorError } from '../support/operator-error.js'
import { RecordLine } from '../bundles/bundle.js'
import { placeOf, refusalAt, type FileDocument } from './documents.js'
import { isBundle } from './restore.js'
import { Spool } from './spool.js'

const LIMITS = { describesMax: 100_000, partCount: 10_000, partLength: 2 ** 23 }

const REMARKS: Record<Remark['about'], (count: number) => string> = {
  unrelated: (count) => `Skipped ${plural(count, 'record')} that had nothing to do with rules, subscribers or events.`,
  transformed: (count) =>
    `Skipped ${plural(count, 'log line')} that held no whole event. A target's input setting does that.`,
  partial: () => 'A listing ends with a NextToken, so it is only part of what AWS has.',
  'no-attributes': (count) =>
    `${plural(count, 'message')} had no RULE_ARN, so only the event was read, and not why it failed. For dead letters, give receive-message --message-attribute-names All --attribute-names All.`,
}

/** What an import has read. All that grows with traffic is in parts of a bounded size, which wait on disk. */
export class Gathered {
  readonly described: Described[] = []
  readonly calls = new Spool<SeenCall[]>()
  readonly events = new Spool<(Captured | SeenStep)[]>()
  /** The buses, rules and subscribers that the evidence names. */
  readonly arns = new Set<string>()
  /** For each form of event that does not name its bus, the first such event. */
  readonly withoutBus = new Map<'with-metadata' | 'logs-target' | 'envelope', Captured>()
  /** The buses of the rules that were seen to get a log group as a target. */
  readonly withLogsTarget = new Set<string>()
  count = 0

  readonly #warnings: string[] = []
  readonly #remarks = new Map<Remark['about'], number>()
  #calls: SeenCall[] = []
  #events: (Captured | SeenStep)[] = []
  #length = 0
  readonly #nowMs = Date.now()
  /** The rule that the last value described. A listing of targets that follows it is that rule's. */
  #previous: { readonly file: string; readonly arn: string } | undefined

  constructor(private readonly limits = LIMITS) {}

  get warnings(): string[] {
    return [...this.#warnings, ...[...this.#remarks].map(([about, count]) => REMARKS[about](count))]
  }

  take(document: FileDocument): void {
    if (isBundle(document)) throw refusalAt(document, 'a bundle starts here, and a bundle is imported alone')
    if (RecordLine.is(document.value))
      throw refusalAt(document, 'this is part of a bundle that has lost its first line')
    const previousRuleArn = this.#previous?.file === document.file ? this.#previous.arn : undefined
    const read = readImportDocuments(document, { nowMs: this.#nowMs, previousRuleArn })
    if (E.isLeft(read)) throw refusalAt(document, read.left)
    const [only, ...others] = read.right
    const describesOneRule = only?.kind === 'call' && only.call.operation === 'DescribeRule' && others.length === 0
    this.#previous = describesOneRule ? { file: document.file, arn: only.arn } : undefined
    for (const each of read.right) {
      if (each.kind === 'remark') this.#remarks.set(each.about, (this.#remarks.get(each.about) ?? 0) + 1)
      else if (each.kind === 'described') this.#takeDescribed(each, document)
      else this.#add(each)
    }
    this.#length += document.text.length
    const { partCount, partLength } = this.limits
    if (this.#calls.length + this.#events.length >= partCount || this.#length >= partLength) this.endPart()
  }

  #add(seen: Captured | SeenCall | SeenStep): void {
    this.count++
    if (seen.kind === 'call') this.#calls.push(seen)
    else this.#events.push(seen)
    if (seen.kind === 'call' && hasLogsTarget(seen.call)) this.withLogsTarget.add(busArnOfRule(seen.arn))
    const arn = seen.kind === 'call' ? seen.arn : seen.busArn
    const ruleArn = seen.kind === 'step' && seen.step.ruleArn
    if (ruleArn && busArnOfRule(ruleArn) === arn) this.arns.add(ruleArn)
    if (RuleArn.is(arn)) this.arns.add(busArnOfRule(arn))
    if (arn !== undefined) this.arns.add(arn)
    else if (seen.kind === 'captured' && !this.withoutBus.has(formOf(seen))) this.withoutBus.set(formOf(seen), seen)
  }

  endPart(): void {
    const conflict = findConflict(this.#events)
    if (conflict) throw new OperatorError(`Nothing was imported. ${conflict}`)
    if (this.#calls.length > 0) this.calls.push(this.#calls)
    if (this.#events.length > 0) this.events.push(this.#events)
    this.#calls = []
    this.#events = []
    this.#length = 0
  }

  discard(): void {
    this.calls.discard()
    this.events.discard()
  }

  /** Describes stay in memory, because they must be put in order. */
  #takeDescribed(described: Described, document: FileDocument): void {
    const { describesMax } = this.limits
    if (this.described.push(described) > describesMax)
      throw refusalAt(
        document,
        `one import takes at most ${describesMax} Describes. Import them in parts, oldest first`,
      )
    this.count++
    if (described.unknownMembers.length > 0)
      this.#warnings.push(
        `${placeOf(document)}: this release does not know ${described.unknownMembers.join(', ')}, so its answers take no account of that.`,
      )
  }
}

export const formOf = ({ entry: { seen } }: Captured) => {
  if ('aws:EventId' in seen.systemMetadata) return 'with-metadata'
  return seen.evidence === 'logs-target' ? 'logs-target' : 'envelope'
}
