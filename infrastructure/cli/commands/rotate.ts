import { parseResourceArn } from '../../../domain/aws/arn.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import { iso } from '../../../projections/queries/context/time.js'
import { createClient, type ClientOptions } from '../client.js'
import { OperatorError } from '../../support/operator-error.js'
import { find, lookUp } from '../find-resource.js'
import { report, type OutputOptions } from '../terminal.js'

export interface RotateOptions extends ClientOptions, OutputOptions {
  /** In seconds. */
  readonly overlap?: number
}

export const secretInWords = (secret: string): string => `Its signing secret, which is not shown again: ${secret}`

/** A subscriber stands for its destination, which often has the same name. */
const destinationOf = async (given: string, options: ClientOptions) => {
  const subscriber = await lookUp('subscriber', given, options)
  if (!subscriber) return find('api-destination', given, options)
  if (parseResourceArn(subscriber.targetArn).kind !== 'api-destination')
    throw new OperatorError(`Only requests to an API destination are signed, and ${fullNameOf(subscriber)} has none.`)
  return find('api-destination', subscriber.targetArn, options)
}

export const rotate = async (given: string, options: RotateOptions): Promise<void> => {
  const { name, region, arn } = await destinationOf(given, options)
  const call = createClient(options.endpoint, region)
  const rotated = await call<{ SigningSecret: string; OverlapEndTime?: number }>('RotateSigningSecret', {
    Name: name,
    OverlapInSeconds: options.overlap,
  })
  const { SigningSecret: signingSecret, OverlapEndTime: endSeconds } = rotated
  const overlapEndsAt = endSeconds === undefined ? null : iso(Math.round(endSeconds * 1000))
  report(
    options,
    { apiDestinationArn: arn, signingSecret, overlapEndsAt },
    `Requests to ${name} are signed with a new secret${overlapEndsAt ? `, and until ${overlapEndsAt} with the old one too` : ' alone'}.`,
    secretInWords(signingSecret),
  )
}
