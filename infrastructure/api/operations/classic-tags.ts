// The tag operations of the classic API, where only buses and rules have tags.
import * as E from 'fp-ts/lib/Either.js'
import type { ClassicBus } from '../../../domain/aggregates/classic-bus/state.js'
import { busArnOfRule, type Rule } from '../../../domain/aggregates/rule/state.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { checkArn, invalidParameter } from '../../../domain/aws/classic-api.js'
import {
  ClassicListTagsRequest,
  ClassicTagRequest,
  ClassicUntagRequest,
  tagListOf,
  tagsFrom,
  type TagCommand,
} from '../../../domain/aws/tags.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { classicCommands } from '../../runtime/classic-commands.js'
import type { Context } from '../../runtime/context.js'
import { classicOperation, type Call, type ResourceIn } from '../operation.js'
import { ownedBus } from './classic-buses.js'
import { ownedRule } from './rules.js'

const resourceIn: ResourceIn = (textOf) => textOf('ResourceARN') ?? ''

export const classicTagOperations = (context: Context) => {
  const commands = classicCommands(context)

  const find = (arn: string, { caller }: Call): Result<ClassicBus | Rule> =>
    E.flatMap(checkArn(arn), (): Result<ClassicBus | Rule> => {
      const { service, kind, name } = parseResourceArn(arn)
      if (service === 'events' && kind === 'event-bus') return ownedBus(context, caller, arn)
      if (service === 'events' && kind === 'rule') return ownedRule(context, caller, busArnOfRule(arn), name)
      return invalidParameter('ResourceARN', 'Only event buses and rules have tags.')
    })

  const run = async (arn: string, call: Call, command: TagCommand): Promise<Result<object>> => {
    const found = find(arn, call)
    if (E.isLeft(found)) return found
    const resource = found.right
    const result: Result<unknown> = await ('busArn' in resource
      ? commands.onRule(call, resource.busArn, resource.name, command)
      : commands.onBus(call, resource.arn, command))
    return E.as(result, {})
  }

  return {
    TagResource: classicOperation(
      ClassicTagRequest,
      (request, call) => run(request.ResourceARN, call, { type: 'Tag', tags: tagsFrom(request.Tags) }),
      resourceIn,
    ),

    UntagResource: classicOperation(
      ClassicUntagRequest,
      (request, call) => run(request.ResourceARN, call, { type: 'Untag', keys: request.TagKeys }),
      resourceIn,
    ),

    ListTagsForResource: classicOperation(ClassicListTagsRequest, (request, call) =>
      E.map(({ tags }: ClassicBus | Rule) => ({ Tags: tagListOf(tags) }))(find(request.ResourceARN, call)),
    ),
  }
}
