import { parseArn, parseResourceArn } from '../../../domain/aws/arn.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { law } from '../law.js'
import { isWithdrawn } from '../model/subscription-model.js'

const nameOf = ({ busId, arn, owner }: Subscription): string =>
  [busId, parseArn(arn).account, owner.kind, parseResourceArn(arn).name, owner.targetId].join(' ')

export const onlyReplacementsInherit = law({
  name: 'only-replacements-inherit',
  statement:
    "A redrive gives one subscriber's or target's events to another only if the first is gone, and the second has its name, account and bus.",
  watch: ({ referenceModel: { subscriptions } }) => ({
    record({ event }) {
      if (event.type !== 'DeliveriesRedriven' || event.inheritedFrom === undefined) return undefined
      const [from, to] = [event.inheritedFrom, event.subscriberId].map((id) => subscriptions.get(id)?.subscription)
      return from && to && isWithdrawn(from) && nameOf(from) === nameOf(to)
        ? undefined
        : `redrives the events of ${from?.arn ?? event.inheritedFrom} to a subscription that has not replaced it`
    },
  }),
})
