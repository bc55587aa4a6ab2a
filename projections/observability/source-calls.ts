import type { Recorded } from '../../domain/recorded.js'

export const isOfWebhook = ({ cause }: Recorded<unknown>): boolean => cause === 'PutWebhookEvents'

/** Of the event source that published it or was refused. */
export const sourceNameIn = (recorded: Recorded<unknown>): string | undefined =>
  isOfWebhook(recorded) || recorded.cause === 'FeedEventSources'
    ? /^event-source\/(.+)/.exec(recorded.caller?.keyLabel ?? '')?.[1]
    : undefined
