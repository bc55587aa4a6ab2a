import * as E from 'fp-ts/lib/Either.js'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { refuse, type RefusalCode, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Service } from '../../api/service.js'
import { optionsOf, shown, wholeNumber } from '../arguments.js'

const MESSAGES = {
  ConcurrentModification: 'Another change to this resource is in progress. Retry the request.',
  Throttling: 'Rate exceeded',
  Internal: 'The service had an internal error. Retry the request.',
} satisfies Partial<Record<RefusalCode, string>>

/** On AWS a resume has a last step that can fail, after every check has passed, and then nothing is saved. */
const RESUME_FAILED: Result<never> = E.left({
  code: 'Internal',
  message: 'The subscriber could not be resumed, and nothing was changed. Retry the request.',
  changedNothing: true,
})

/**
 * What the service itself can get wrong. The SDK retries all of these, three tries in all by default, and each try
 * uses up one of `times`. Setting a fault again replaces what is left of it.
 */
export interface ServiceFaults {
  /** The next resumes of the subscriber fail at the step that makes it reachable again, so it stays stopped. */
  failResume(subscriber: string, options?: { readonly times?: number }): void
  /** The next calls of an operation, such as `UpdateSubscriber`, are refused. `classic:PutEvents` is one API's. */
  refuse(operation: string, code: keyof typeof MESSAGES, options?: { readonly times?: number }): void
}

const timesIn = (options: { readonly times?: number } | undefined): number =>
  wholeNumber('times', optionsOf(options, ['times']).times ?? 1)

export const createServiceFaults = (isOperation: (name: string) => boolean, arnOf = (name: string) => name) => {
  const resumes = new Map<string, { left: number }>()
  const refusals = new Map<string, { left: number; readonly code: keyof typeof MESSAGES }>()
  const take = <Fault extends { left: number }>(fault: Fault | undefined) =>
    fault && fault.left-- > 0 ? fault : undefined

  const faults: ServiceFaults = {
    failResume(subscriber, options) {
      const subscriberArn = arnOf(subscriber)
      if (!/^arn:.*:subscriber\//.test(subscriberArn))
        throw new TypeError(`failResume takes a subscriber's name or ARN, which ${shown(subscriberArn)} is not.`)
      resumes.set(streams.subscriber(parseResourceArn(subscriberArn).id), { left: timesIn(options) })
    },
    refuse(operation, code, options) {
      if (!isOperation(operation.replace(/^(v2|classic|pipes):/, '')))
        throw new TypeError(`Name the operation as the API does, such as UpdateSubscriber, and not ${operation}.`)
      if (!Object.hasOwn(MESSAGES, code))
        throw new TypeError(`A call can be refused with ${Object.keys(MESSAGES).join(', ')}, and not ${code}.`)
      refusals.set(operation, { left: timesIn(options), code })
    },
  }

  return {
    faults,
    veto: (stream: string, events: readonly DomainEvent[]): Result<void> =>
      events.some(({ type }) => type === 'SubscriberResumed') && take(resumes.get(stream))
        ? RESUME_FAILED
        : E.right(undefined),
    injectFaults:
      (service: Service): Service =>
      (api, operation, ...rest) => {
        const fault = take(refusals.get(`${api}:${operation}`)) ?? take(refusals.get(operation))
        return fault ? Promise.resolve(refuse(fault.code, MESSAGES[fault.code])) : service(api, operation, ...rest)
      },
  }
}
