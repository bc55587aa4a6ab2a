import {
  ClassicTagRequest,
  ClassicUntagRequest,
  TagResourceRequest,
  tagsFrom,
  UntagResourceRequest,
  type Tags,
} from '../../../domain/aws/tags.js'
import { DEFAULT_BUS_ARN } from './defaults.js'
import { requestReader, type PartialRequest } from './scenario.js'

const read = requestReader('InvalidInput')

export const tagOperations = (ResourceArn: string) => ({
  TagResource: (request: PartialRequest<{ ResourceArn: string; Tags: Tags }>) =>
    read(TagResourceRequest, { ResourceArn }, request, ({ Tags }) => ({ type: 'Tag' as const, tags: Tags })),

  UntagResource: (request: PartialRequest<{ ResourceArn: string; TagKeys: string[] }>) =>
    read(UntagResourceRequest, { ResourceArn }, request, ({ TagKeys }) => ({ type: 'Untag' as const, keys: TagKeys })),
})

const readClassic = requestReader('Validation')

/** A history is about one resource, so the ARN only has to be there. */
const ANY = { ResourceARN: DEFAULT_BUS_ARN }

export const classicTagOperations = {
  TagResource: (request: PartialRequest<{ ResourceARN: string; Tags: { Key: string; Value: string }[] }>) =>
    readClassic(ClassicTagRequest, ANY, request, ({ Tags }) => ({ type: 'Tag' as const, tags: tagsFrom(Tags) })),

  UntagResource: (request: PartialRequest<{ ResourceARN: string; TagKeys: string[] }>) =>
    readClassic(ClassicUntagRequest, ANY, request, ({ TagKeys }) => ({ type: 'Untag' as const, keys: TagKeys })),
}
