import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import {
  ListTagsForResourceRequest,
  TagResourceRequest,
  UntagResourceRequest,
  type TagCommand,
  type Tags,
} from '../../../domain/aws/tags.js'
import type { Context } from '../../runtime/context.js'
import { operation, type Call } from '../operation.js'
import { busCommands, eventSourceCommands, subscriberCommands } from './commands.js'

interface Taggable {
  find(): Result<{ readonly tags: Tags }>
  change(command: TagCommand): Promise<Result<unknown>>
}

const taggable = (context: Context, arn: string, call: Call): Taggable => {
  switch (parseResourceArn(arn).kind) {
    case 'event-busv2':
      return {
        find: () => context.projections.buses.byArn(arn, call.caller),
        change: (command) => busCommands.run(context, call, arn, () => command),
      }
    case 'subscriber':
      return {
        find: () => context.projections.subscribers.byArn(arn, call.caller),
        change: (command) => subscriberCommands.run(context, call, arn, () => command),
      }
    default:
      return {
        find: () => context.projections.eventSources.byArn(arn, call.caller),
        change: (command) => eventSourceCommands.run(context, call, arn, () => command),
      }
  }
}

export const tagOperations = (context: Context) => {
  const change = async (arn: string, call: Call, command: TagCommand) =>
    pipe(
      await taggable(context, arn, call).change(command),
      E.map(() => ({})),
    )

  return {
    TagResource: operation(TagResourceRequest, ({ ResourceArn, Tags: tags }, call) =>
      change(ResourceArn, call, { type: 'Tag', tags }),
    ),

    UntagResource: operation(UntagResourceRequest, ({ ResourceArn, TagKeys: keys }, call) =>
      change(ResourceArn, call, { type: 'Untag', keys }),
    ),

    ListTagsForResource: operation(ListTagsForResourceRequest, ({ ResourceArn }, call) =>
      pipe(
        taggable(context, ResourceArn, call).find(),
        E.map(({ tags }) => ({ Tags: tags })),
      ),
    ),
  }
}
