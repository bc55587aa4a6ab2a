// The shapes of the event source's requests. The decider checks their meaning afterwards, against the event source and
// its bus.
import type * as t from 'io-ts'
import { arnShape, BusArn, PARTITION, REGION, RoleArn } from '../../aws/arn.js'
import { Account, Description, EVENT_SOURCE_KINDS, LIST_MEMBERS, Name } from '../../aws/members.js'
import { integer, list, oneOf, refined, sensitive, structure, text, type Members } from '../../aws/shape.js'
import { ClientToken } from '../../aws/client-token.js'
import { PutEventsEntry } from '../../publishing/requests.js'
import { ENTRIES_MAX } from '../../publishing/sequence.js'
import { LogConfiguration, QueueArn } from '../subscriber/requests.js'
import { Tags } from '../../aws/tags.js'

const union = <Variants extends Members>(variants: Variants) =>
  refined(structure({}, variants), (given) =>
    Object.keys(given).length === 1 ? undefined : `have exactly one of ${Object.keys(variants).join(', ')}`,
  )

const EventSourceArn = arnShape(EVENT_SOURCE_KINDS)
const PARTNER_NAME = 'aws\\.partner(/[A-Za-z0-9._-]+){2,}'
const KmsKey = text({ max: 2048, pattern: '[A-Za-z0-9_/:-]*' })
const HeaderName = text({ min: 1, max: 128, pattern: "[!#$%&'*+.^_`|~0-9A-Za-z-]+" })
const Marker = text({ min: 1, max: 64 })
const Password = sensitive(text({ min: 6, max: 512 }))
/** Its size in bytes depends on its encoding, and is checked with that. */
const SigningKey = sensitive(text({ min: 1, max: 1024 }))

const HmacAuth = structure(
  {
    Algorithm: oneOf('SHA1', 'SHA256'),
    Encoding: oneOf('BASE64', 'HEX'),
    SignatureHttpHeader: HeaderName,
    SignedMessageComposition: oneOf('BODY', 'TIMESTAMP_DOT_BODY', 'MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY'),
  },
  {
    SignaturePrefix: Marker,
    Delimiter: Marker,
    TimestampHttpHeader: HeaderName,
    TimestampPrefix: Marker,
    TimestampToleranceInSeconds: integer({ min: 1, max: 900 }),
    MessageIdHttpHeader: HeaderName,
    SecretValue: SigningKey,
    SecretEncoding: oneOf('RAW', 'BASE64'),
  },
)
export type HmacAuth = t.TypeOf<typeof HmacAuth>

const Auth = union({
  StaticTokenAuthConfiguration: structure({ TokenHttpHeader: HeaderName }, { SecretValue: Password }),
  BasicHttpAuthConfiguration: structure({}, { Username: sensitive(text({ min: 1, max: 512 })), Password }),
  HmacAuthConfiguration: HmacAuth,
})
export type Auth = t.TypeOf<typeof Auth>

const WebhookConfiguration = structure(
  { AuthConfiguration: Auth, RoleArn },
  {
    KmsKeyIdentifier: KmsKey,
    MetadataHttpHeaders: list(HeaderName, { max: 20 }),
    DeduplicationConfiguration: structure({ DeduplicationType: oneOf('CONTENT_BASED') }),
    LogConfiguration,
  },
)
export type WebhookConfiguration = t.TypeOf<typeof WebhookConfiguration>

const FORWARDING_MEMBERS = {
  Pattern: sensitive(text({ max: 3753 })),
  OnFailureConfiguration: structure({}, { Arn: QueueArn }),
}

export const Configuration = union({
  AwsServiceEventsConfiguration: structure(
    { AwsService: text({ max: 256, pattern: 'aws\\.[a-z0-9-]+' }) },
    FORWARDING_MEMBERS,
  ),
  PartnerEventsConfiguration: structure(
    {
      PartnerEventSourceArn: text({
        max: 1600,
        pattern: `arn:${PARTITION}:events:${REGION}:([0-9]{12})?:event-source/${PARTNER_NAME}`,
      }),
    },
    { ...FORWARDING_MEMBERS, PartnerBusKmsKeyIdentifier: KmsKey },
  ),
  WebhookEventsConfiguration: WebhookConfiguration,
})
export type Configuration = t.TypeOf<typeof Configuration>

export const CreateEventSourceRequest = structure(
  { Name, EventBusArn: BusArn, Configuration },
  { Description, Tags, ClientToken },
)
export type CreateEventSourceRequest = t.TypeOf<typeof CreateEventSourceRequest>

export const UpdateEventSourceRequest = structure({ EventSourceArn }, { Configuration, Description })
export type UpdateEventSourceRequest = t.TypeOf<typeof UpdateEventSourceRequest>

/** DescribeEventSource, DeleteEventSource and RevealWebhookCredential. */
export const EventSourceRequest = structure({ EventSourceArn })

export const ListEventSourcesRequest = structure({}, { ...LIST_MEMBERS, EventBusArn: BusArn })
export type ListEventSourcesRequest = t.TypeOf<typeof ListEventSourcesRequest>

const Credential = union({ StaticTokenSecretValue: Password, BasicHttpPassword: Password, HmacSecretValue: SigningKey })
export type Credential = t.TypeOf<typeof Credential>

export const RotateCredentialsRequest = structure({ EventSourceArn }, { Credential, ClientToken })
export type RotateCredentialsRequest = t.TypeOf<typeof RotateCredentialsRequest>

// These two stand in for AWS's services and partners. The account is the caller's own unless it is given.
export const OfferPartnerSourceRequest = structure(
  { Name: text({ max: 256, pattern: PARTNER_NAME }) },
  { AccountId: Account },
)

export const FeedRequest = structure(
  { Entries: list(PutEventsEntry, { min: 1, max: ENTRIES_MAX }) },
  { AccountId: Account },
)
export type FeedRequest = t.TypeOf<typeof FeedRequest>
