// UpdatePipe keeps what it is not given. A block that it is given replaces the stored one whole, and a member that is
// sent empty is removed.
import { present } from '../../aws/classic-api.js'
import { targetRowOf } from '../../pipes/targets.js'
import type { PipeSettings, SourceParameters, UpdatePipeRequest } from './requests.js'

const unlessEmpty = <Block extends object>(block: Block): Block | undefined => {
  const kept = present(block) as Block
  return Object.keys(kept).length > 0 ? kept : undefined
}

const withoutEmptyTemplate = <Block extends { readonly InputTemplate?: string }>(block: Block | undefined) =>
  block && unlessEmpty({ ...block, InputTemplate: block.InputTemplate || undefined })

/** Leaves out the members that are empty, which is how a request says "none". */
export const withoutEmptyMembers = (settings: PipeSettings): PipeSettings => {
  const { Description, SourceParameters, Enrichment, EnrichmentParameters, TargetParameters } = settings
  const FilterCriteria = SourceParameters?.FilterCriteria?.Filters?.length ? SourceParameters.FilterCriteria : undefined
  return present({
    ...settings,
    Description: Description || undefined,
    SourceParameters: unlessEmpty({ ...SourceParameters, FilterCriteria }),
    Enrichment: Enrichment || undefined,
    EnrichmentParameters: Enrichment ? withoutEmptyTemplate(EnrichmentParameters) : undefined,
    TargetParameters: withoutEmptyTemplate(TargetParameters),
    KmsKeyIdentifier: settings.KmsKeyIdentifier || undefined,
  }) as PipeSettings
}

/** An update cannot name the starting position, so a stream's new block takes it from the stored one. */
const mergeSource = (stored: SourceParameters = {}, supplied: UpdatePipeRequest['SourceParameters'] = {}) => {
  const { StartingPosition, StartingPositionTimestamp } = {
    ...stored.KinesisStreamParameters,
    ...stored.DynamoDBStreamParameters,
  }
  const merged = { ...stored, ...supplied }
  for (const name of ['KinesisStreamParameters', 'DynamoDBStreamParameters'] as const)
    if (supplied[name]) merged[name] = present({ ...supplied[name], StartingPosition, StartingPositionTimestamp })
  return merged as SourceParameters
}

/** Keeps the template, and the stored block only if `arn` is of a type that takes it. */
const keptFor = <Block extends object>(arn: string, stored: Block | undefined): Partial<Block> =>
  Object.fromEntries(
    Object.entries(stored ?? {}).filter(([name]) => name === 'InputTemplate' || name === targetRowOf(arn).block),
  ) as Partial<Block>

export const mergeSettings = (
  stored: PipeSettings,
  supplied: Omit<UpdatePipeRequest, 'Name' | 'DesiredState'>,
): PipeSettings => {
  const { Target = stored.Target, Enrichment = stored.Enrichment ?? '' } = supplied
  return withoutEmptyMembers({
    ...stored,
    ...supplied,
    SourceParameters: mergeSource(stored.SourceParameters, supplied.SourceParameters),
    EnrichmentParameters: { ...keptFor(Enrichment, stored.EnrichmentParameters), ...supplied.EnrichmentParameters },
    TargetParameters: { ...keptFor(Target, stored.TargetParameters), ...supplied.TargetParameters },
  })
}
