// The services that a story's `queue` may be, and the parameters that a subscriber may give each kind of target.
import type { TargetParameters } from '../../../domain/targets/parameter-blocks.js'
import type { ParameterStyle, Service, Stage, TargetName } from './story.js'
import { LOCAL_ACCOUNT } from '../../settings/access.js'

export const arnOf = (service: string, resource: string): string =>
  `arn:aws:${service}:us-east-1:${LOCAL_ACCOUNT}:${resource}`

interface TargetKind {
  /** `value` is a literal or an expression. Without one, it gives only what the target requires. */
  parameters(value: string | undefined): TargetParameters
  readonly isRawOnly?: true
  readonly takesNoBatches?: true
  /** Its expressions see the list of a batch's events. */
  readonly seesBatch?: true
}

/** Some of these names are ones that a connection, a signature or HTTP itself takes over. */
const http = (value: string | undefined, hasWildcard = false): TargetParameters => ({
  ...((value ?? hasWildcard) && {
    HttpParameters: {
      ...(hasWildcard && { PathParameterValues: [value ?? 'all'] }),
      ...(value && {
        HeaderParameters: { 'x-tier': value, 'X-Shared': value, 'Webhook-Id': value, 'x-key': value, Range: value },
        QueryStringParameters: { tier: value, shared: value },
      }),
    },
  }),
})

const optional =
  (make: (value: string) => TargetParameters): TargetKind['parameters'] =>
  (value) =>
    value === undefined ? {} : make(value)

const attributes = (StringValue: string) => ({ MessageAttributes: { tier: { DataType: 'String', StringValue } } })

export const SERVICES: Readonly<Record<Service, TargetKind & { readonly arn: string }>> = {
  sqs: { arn: arnOf('sqs', 'queue'), parameters: optional((value) => ({ SqsParameters: attributes(value) })) },
  sns: { arn: arnOf('sns', 'topic'), parameters: optional((Subject) => ({ SnsParameters: { Subject } })) },
  lambda: {
    arn: arnOf('lambda', 'function:pack'),
    seesBatch: true,
    parameters: optional((TenantId) => ({ LambdaParameters: { TenantId } })),
  },
  'step-functions': {
    arn: arnOf('states', 'stateMachine:pack'),
    seesBatch: true,
    parameters: optional((Name) => ({ StepFunctionsParameters: { Name } })),
  },
  kinesis: {
    arn: arnOf('kinesis', 'stream/all'),
    parameters: (PartitionKey = 'all') => ({ KinesisParameters: { PartitionKey } }),
  },
  firehose: { arn: arnOf('firehose', 'deliverystream/all'), parameters: () => ({}) },
  msk: {
    arn: arnOf('kafka', 'cluster/all/1'),
    parameters: (PartitionKey) => ({ MskParameters: { TopicName: 'all', Connectivity: 'PUBLIC', PartitionKey } }),
  },
  'api-gateway': {
    arn: arnOf('execute-api', 'api1/live/POST/orders/*'),
    takesNoBatches: true,
    parameters: (value) => http(value, true),
  },
  'classic-bus': { arn: arnOf('events', 'event-bus/default'), isRawOnly: true, parameters: () => ({}) },
  universal: {
    arn: 'arn:aws:events:::aws-sdk:sqs:sendMessage',
    isRawOnly: true,
    parameters: () => ({ UniversalTargetParameters: { Input: '{% { "events": [$events.Data] } %}' } }),
  },
}

export const serviceOf = ({ service = 'sqs' }: Stage) => SERVICES[service]

export const kindOf = (target: TargetName, stage: Stage): TargetKind => {
  if (target === 'queue') return serviceOf(stage)
  if (target === 'audit') return { parameters: optional((tier) => ({ EventBusV2Parameters: { Metadata: { tier } } })) }
  return { takesNoBatches: true, parameters: (value) => http(value, target === 'hook' && stage.hookHasWildcard) }
}

/** The mark tells one update's parameters from another's. */
export const parametersOf = (kind: TargetKind, style: ParameterStyle | undefined, mark: number): TargetParameters => {
  const eventKind = `$events${kind.seesBatch ? '[0]' : ''}.Data.kind`
  const values = {
    literal: `mark ${mark}`,
    computed: `{% ${eventKind} & "-${mark}" %}`,
    // A number is no value for any parameter, and two dots are no segment of a path.
    faulty: `{% ${eventKind} = "refund" ? ${mark % 2 === 0 ? '0' : '".."'} : "mark-${mark}" %}`,
  }
  return kind.parameters(style && values[style])
}
