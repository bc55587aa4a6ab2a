import { isAt, plainText, type Endpoint } from '../api/endpoint.js'
import { PERMISSION_PATH, type Permission } from './mode.js'

/** Tells the page what its access key may do, so that it offers nothing that would be refused. */
export const consolePermission: Endpoint = {
  takes: isAt(PERMISSION_PATH),
  needsCaller: true,
  bodyBytesMax: 0,
  answer: (_, { readOnly }) => plainText(200, (readOnly ? 'read' : 'write') satisfies Permission),
}
