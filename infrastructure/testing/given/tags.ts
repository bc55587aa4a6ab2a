import { TagResourceRequest, UntagResourceRequest, type Tags } from '../../../domain/aws/tags.js'
import { reading, type Draft } from './scenario.js'

const read = reading('InvalidInput')

export const tagOperations = (ResourceArn: string) => ({
  TagResource: (request: Draft<{ ResourceArn: string; Tags: Tags }>) =>
    read(TagResourceRequest, { ResourceArn }, request, ({ Tags }) => ({ type: 'Tag' as const, tags: Tags })),

  UntagResource: (request: Draft<{ ResourceArn: string; TagKeys: string[] }>) =>
    read(UntagResourceRequest, { ResourceArn }, request, ({ TagKeys }) => ({ type: 'Untag' as const, keys: TagKeys })),
})
