// Respells the attributes of Terraform's AWS provider as the API's members. Most differ only in case and underscores.
import type { AnyShape } from '../../aws/shape.js'
import { at, entriesOf, isInDoubt, isNull, itemsOf, mappingOf, nodeOf, textOf, withMembers } from '../node.js'
import type { Draft, Node } from '../node.js'
import { itemShapeIn, membersIn } from '../shapes.js'

/** The members whose names do not follow from the attribute's. Each applies only where the API has it. */
const IRREGULAR = new Map(
  Object.entries({
    name: 'ArchiveName',
    target_id: 'Id',
    input_paths: 'InputPathsMap',
    appsync_target: 'AppSyncParameters',
    batch_target: 'BatchParameters',
    ecs_target: 'EcsParameters',
    http_target: 'HttpParameters',
    kinesis_target: 'KinesisParameters',
    redshift_target: 'RedshiftDataParameters',
    sagemaker_pipeline_target: 'SageMakerPipelineParameters',
    sqs_target: 'SqsParameters',
    secrets_manager_arn: 'SecretManagerArn',
    ordered_placement_strategy: 'PlacementStrategy',
    placement_constraint: 'PlacementConstraints',
    api_key: 'ApiKeyAuthParameters',
    basic: 'BasicAuthParameters',
    oauth: 'OAuthParameters',
    key: 'ApiKeyName',
    value: 'ApiKeyValue',
    header: 'HeaderParameters',
    query_string: 'QueryStringParameters',
    body: 'BodyParameters',
    filter: 'Filters',
  }),
)

/** The blocks that a pipe passes on as they are have no shape here, so their irregular names and kinds are listed. */
const UNSHAPED = new Map([
  ['aws_vpc_configuration', 'awsvpcConfiguration'],
  ['container_override', 'ContainerOverrides'],
  ['enable_ecs_managed_tags', 'EnableECSManagedTags'],
  ['environment_file', 'EnvironmentFiles'],
  ['inference_accelerator_override', 'InferenceAcceleratorOverrides'],
  ['pipeline_parameter', 'PipelineParameterList'],
  ['placement_constraint', 'PlacementConstraints'],
  ['resource_requirement', 'ResourceRequirements'],
])
const SINGLE_BLOCK = /_(configuration|properties|storage)$|^(overrides|container_overrides|retry_strategy)$/

/** What the provider adds, or uses only for itself. */
const NOT_SENT = /^(id|region|name_prefix|force_destroy|secret_arn|tags_all|timeouts|resource_association_arn)$/

/** A state holds 0 for a number in a block that was not set. The API takes 0 for none of these. */
const NEVER_ZERO =
  /^(maximum_(event|record)_age_in_seconds|batch_size|parallelization_factor|task_count|size|attempts)$/

const pascalCase = (attribute: string): string =>
  attribute.replace(/(?:^|_)(.)/g, (_, first: string) => first.toUpperCase())

const memberFor = (attribute: string, shape: AnyShape | undefined): string => {
  const known = membersIn(shape)
  if (!known) return UNSHAPED.get(attribute) ?? pascalCase(attribute)
  const plain = attribute.replaceAll('_', '').toLowerCase()
  const names = Object.keys(known)
  return (
    names.find((name) => name.toLowerCase() === plain) ??
    names.find((name) => name === IRREGULAR.get(attribute)) ??
    pascalCase(attribute)
  )
}

const isEmpty = (node: Node): boolean =>
  node.kind === 'scalar'
    ? isNull(node) || (node.text === '' && !isInDoubt(node))
    : itemsOf(node).length + entriesOf(node).size === 0

/** Returns the value as the API has it, or `undefined` if Terraform means that it is absent. */
export const inApiSpelling = (node: Node, shape: AnyShape | undefined, attribute = ''): Node | undefined => {
  if (isEmpty(node) || (textOf(node) === '0' && NEVER_ZERO.test(attribute))) return undefined
  if (node.kind === 'scalar') return node
  const itemShape = itemShapeIn(shape)
  if (node.kind === 'list') {
    // A block is a list even where there can be only one.
    if (shape ? !itemShape : SINGLE_BLOCK.test(attribute)) return inApiSpelling(node.items[0]!, shape)
    return nodeOf(
      node.items.map((item) => inApiSpelling(item, itemShape)),
      node.line,
    )
  }
  if (attribute === 'tags' && (itemShape || !shape))
    return nodeOf(
      [...node.entries].map(([Key, Value]) => ({ Key, Value })),
      node.line,
    )
  // The keys of a map are the user's own.
  if (shape?.parts ? 'mapOf' in shape.parts : attribute === 'parameters') return node
  const members = [...node.entries]
    .filter(([key]) => !NOT_SENT.test(key))
    .flatMap(([key, value]) => {
      const member = memberFor(key, shape)
      const spelled = inApiSpelling(value, membersIn(shape)?.[member], key)
      return spelled ? [[member, spelled] as const] : []
    })
  return members.length > 0 ? mappingOf(members, node.line) : undefined
}

/** Sets attributes, whose names are in lower case. */
export const withAttributes = (node: Node, attributes: Readonly<Record<string, Draft>>): Node =>
  withMembers(node, new Map(Object.entries(attributes)))

const block = (attributes: Readonly<Record<string, Draft>>): Draft => new Map(Object.entries(attributes))

/** Gives a target's blocks the nesting that the API has, where the provider has flattened it. */
export const nestedAsInApi = (target: Node): Node => {
  const [batch] = itemsOf(at(target, 'batch_target'))
  const [ecs] = itemsOf(at(target, 'ecs_target'))
  const [network] = itemsOf(at(ecs, 'network_configuration'))
  const assign_public_ip = textOf(at(network, 'assign_public_ip')) === 'true' ? 'ENABLED' : 'DISABLED'
  return withAttributes(target, {
    run_command_targets: undefined,
    run_command_parameters: block({ run_command_targets: at(target, 'run_command_targets') }),
    ...(batch && {
      batch_target: withAttributes(batch, {
        array_size: undefined,
        job_attempts: undefined,
        array_properties: block({ size: at(batch, 'array_size') }),
        retry_strategy: block({ attempts: at(batch, 'job_attempts') }),
      }),
    }),
    ...(ecs &&
      network && {
        ecs_target: withAttributes(ecs, {
          network_configuration: block({ awsvpc_configuration: withAttributes(network, { assign_public_ip }) }),
        }),
      }),
  })
}
