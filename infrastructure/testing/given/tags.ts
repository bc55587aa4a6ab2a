import { TagResourceRequest, UntagResourceRequest, type Tags } from '../../../domain/aws/tags.js'
import { requestReader, type PartialRequest } from './scenario.js'

const read = requestReader('InvalidInput')

export const tagOperations = (ResourceArn: string) => ({
  TagResource: (request: PartialRequest<{ ResourceArn: string; Tags: Tags }>) =>
    read(TagResourceRequest, { ResourceArn }, request, ({ Tags }) => ({ type: 'Tag' as const, tags: Tags })),

  UntagResource: (request: PartialRequest<{ ResourceArn: string; TagKeys: string[] }>) =>
    read(UntagResourceRequest, { ResourceArn }, request, ({ TagKeys }) => ({ type: 'Untag' as const, keys: TagKeys })),
})
