import { parseResourceArn } from '../../../domain/aws/arn.js'
import { fullNameOf } from '../../../projections/queries/context/resolve-name.js'
import { iso } from '../../../projections/queries/context/time.js'
import { createClient, type ClientOptions } from '../client.js'
import { OperatorError } from '../../support/operator-error.js'
import { find, lookUp, SENDERS, targetsOf } from '../find-resource.js'
import { report, type OutputOptions } from '../terminal.js'

export interface RotateOptions extends ClientOptions, OutputOptions {
  /** In seconds. */
  readonly overlap?: number
}

export const secretInWords = (secret: string): string => `Its signing secret, which is not shown again: ${secret}`

/** A subscriber, a rule, a rule's target or a pipe stands for its destination, which often has the same name. */
const destinationOf = async (given: string, options: ClientOptions) => {
  const sender = await lookUp(SENDERS, given, options)
  if (!sender) return find('api-destination', given, options)
  const senders = sender.kind === 'rule' ? await targetsOf(sender, options) : [sender]
  const [arn, ...others] = new Set(
    senders.map(({ targetArn }) => targetArn).filter((arn) => parseResourceArn(arn).kind === 'api-destination'),
  )
  if (arn === undefined)
    throw new OperatorError(`Only requests to an API destination are signed, and ${fullNameOf(sender)} has none.`)
  if (others.length > 0)
    throw new OperatorError(`${fullNameOf(sender)} has several API destinations. Name one of them, or its target.`)
  return find('api-destination', arn, options)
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
