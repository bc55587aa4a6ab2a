// `update` changes fields of a subscriber, a rule or a pipe, and only if the resource is still as it was read. It makes
// the same API call that a program would, so that call's checks, permissions and domain events all apply.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { parseArn } from '../../../domain/aws/arn.js'
import { anyStructure, structure, text } from '../../../domain/aws/shape.js'
import { changedMeanwhile, refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { Query } from '../context/query.js'
import { moment, resourceName, yesOrNo } from '../context/request-fields.js'
import { fullNameOf, isLive, ownerOf, resolveSubscriber } from '../context/resolve-name.js'
import type { FieldChange } from '../history/changes.js'
import { namesOf, type WritableQueryContext } from '../undelivered/choosing.js'
import { etagOf, type Proposal } from '../what-if/proposal.js'
import { answerWhatIf, asMeant, propose, type WhatIf } from '../what-if/what-if.js'
import { pipeUpdate, ruleUpdate, subscriberUpdate } from './requests.js'
import type { Document } from './set-field.js'

const FIELDS_MAX = 100

export const UpdateRequest = structure(
  { subscriber: resourceName },
  {
    /** New values by path, such as `{ 'RetryPolicy.MaxRetryAttempts': 9 }`. `null` removes a field. */
    set: anyStructure,
    /** In place of `set`, the API request that `what-if` took. It is refused if it resets a field that it leaves out. */
    update: anyStructure,
    allowResets: yesOrNo,
    /** The `etag` of an earlier what-if or dry run. The update is refused if the resource has changed since. */
    ifMatch: text({ min: 1, max: 64 }),
    /** Changes nothing, and tries the update on the retained events of the period. */
    dryRun: yesOrNo,
    since: moment,
    until: moment,
  },
)
export type UpdateRequest = t.TypeOf<typeof UpdateRequest>

export interface Update {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly reference: string
  readonly operation: WhatIf['operation']
  readonly dryRun: boolean
  /** It is false in a dry run, and if no field would change. */
  readonly applied: boolean
  readonly changes: readonly FieldChange[]
  /** It stands for the resource as it was before the update. */
  readonly etag: string
  /** A dry run has it. */
  readonly whatIf?: WhatIf
}

type Judged = Pick<Update, 'operation' | 'changes' | 'whatIf'> & Pick<WhatIf, 'refusal'>

const requestFor = (
  { projections }: WritableQueryContext,
  resource: ResourceEntry,
  set: Document,
): Result<Document> => {
  const assignments = Object.entries(set)
  if (assignments.length === 0 || assignments.length > FIELDS_MAX)
    return refuse('InvalidInput', `Give from 1 to ${FIELDS_MAX} fields to change.`)
  const { kind, id, arn, targetId } = resource
  if (kind === 'subscriber') return subscriberUpdate(projections.subscribers.byId(id)!, assignments)
  if (kind === 'pipe') return pipeUpdate(projections.pipes.byId(id)!, assignments)
  return ruleUpdate(projections.rules.byArn(arn)!, targetId, assignments)
}

/** Finds out what the request would change. Only a dry run reads events. */
const judge = async (
  context: WritableQueryContext,
  { arn, kind, busArn }: ResourceEntry,
  given: Document,
  { dryRun, set, since, until }: UpdateRequest,
): Promise<Result<Judged>> => {
  // The call will name the rule's bus, so the what-if must not warn that the request lacks it.
  const update = kind === 'rule' ? { EventBusName: busArn, ...given } : given
  const request = { subscriber: arn, update, since, until }
  if (dryRun) {
    const whatIf = await answerWhatIf(context, request, set !== undefined)
    if (E.isLeft(whatIf)) return whatIf
    const { operation, changes, refusal } = whatIf.right
    return refusal ? E.left(refusal) : E.right({ operation, changes, whatIf: whatIf.right })
  }
  // A refusal is left to the call itself, which records it.
  return E.map(({ facts }: Proposal): Judged => facts)(await propose(context, request, {}))
}

const naming = (operation: Update['operation'], { name, arn, busArn }: ResourceEntry): Document =>
  ({
    UpdateSubscriber: { SubscriberArn: arn },
    PutRule: { Name: name, EventBusName: busArn },
    PutTargets: { Rule: name, EventBusName: busArn },
    UpdatePipe: { Name: name },
  })[operation]

export const update: Query<UpdateRequest, Update, WritableQueryContext> = {
  request: UpdateRequest,
  async ask(context, request) {
    const { projections, call } = context
    const { set, dryRun = false, allowResets, ifMatch } = request
    if ((set === undefined) === (request.update === undefined))
      return refuse('InvalidInput', 'Give either fields to set or a whole request, and not both.')
    if (!dryRun && !call)
      return refuse(
        'InvalidState',
        'Only a running server can update, and only for a POST to /api/update. Otherwise, ask for a dry run.',
      )
    const found = resolveSubscriber(projections, request.subscriber)
    if (E.isLeft(found)) return found
    const name = fullNameOf(found.right)
    if (!isLive(found.right))
      return refuse('InvalidState', `${name} ${found.right.imported ? 'runs on AWS' : 'was deleted'}.`)

    // The revision and the fields are read with no wait between, so they are of one moment.
    const owner = ownerOf(projections, found.right)
    const expected = { stream: owner.stream, revision: projections.streams.headOf(owner.stream).revision }
    const etag = etagOf(projections, owner.stream)
    if ((ifMatch ?? etag) !== etag) return changedMeanwhile(name)
    const input = set ? requestFor(context, found.right, set) : E.right(request.update!)
    if (E.isLeft(input)) return input
    const judged = await judge(context, owner, input.right, request)
    if (E.isLeft(judged)) return judged

    const { operation, whatIf, refusal } = judged.right
    const changes = set ? asMeant(judged.right.changes) : judged.right.changes
    const answer = { ...namesOf(context, found.right), operation, dryRun, applied: false, changes, etag, whatIf }
    if (dryRun || !call || (changes.length === 0 && !refusal)) return E.right(answer)
    const resets = changes.filter(({ silentReset }) => silentReset).map(({ path }) => path)
    if (resets.length > 0 && !allowResets)
      return refuse(
        'InvalidInput',
        `The request would reset ${resets.join(', ')}, which it leaves out. Add that to it, set single fields instead, or allow resets (--allow-resets).`,
      )
    const made = await call(operation, { ...input.right, ...naming(operation, owner) }, parseArn(owner.arn), expected)
    return E.as(made, { ...answer, applied: true })
  },
}
