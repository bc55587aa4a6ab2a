import { parseArn } from '../../../domain/aws/arn.js'
import { requestFromJson, responseToJson } from '../../settings/api-json.js'
import { parseObject, readObject, type JsonObject } from '../../support/input/json.js'
import { createClient, regionOf, type ClientOptions } from '../client.js'
import { EXIT } from '../failures.js'
import { withArns } from '../names-for-arns.js'
import { print, warn, type OutputOptions } from '../terminal.js'

/** A resource can be reached only from its own region, so an ARN in the request says which is meant. */
const regionNamedIn = (request: JsonObject): string | undefined =>
  Object.entries(request)
    .map(([name, value]) =>
      /(Arn|ARN|BusName)$/.test(name) && typeof value === 'string' ? parseArn(value).region : '',
    )
    .find(Boolean)

/** Every operation that can fail in part counts its failures in this member, and answers with status 200. */
interface PartlyFailed {
  readonly FailedEntryCount?: number
}

export const call = async (operation: string, input: string, options: ClientOptions & OutputOptions): Promise<void> => {
  const given = input.startsWith('@') ? await readObject(input.slice(1)) : parseObject(input, 'The input')
  const json = await withArns(operation, given, { ...options, region: options.region ?? regionNamedIn(given) })
  const client = createClient(options.endpoint, options.region ?? regionNamedIn(json) ?? regionOf(options))
  const response = await client<PartlyFailed>(operation, requestFromJson(json))
  print(...responseToJson(response, options.json ? 0 : 2).split('\n'))
  if (!response.FailedEntryCount) return
  if (!options.json) warn(`${response.FailedEntryCount} of the entries failed. Each of those has an ErrorCode.`)
  process.exitCode = EXIT.failure
}
