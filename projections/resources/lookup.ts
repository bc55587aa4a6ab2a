// The ways of finding a resource that several projections share: by its ARN, and in a listing that is ordered by name.
import { parseResourceArn } from '../../domain/aws/arn.js'
import type { AccountRegion } from '../../domain/event-sourcing/streams.js'
import type { Table } from '../tables/tables.js'

/** Finds the resource with that ARN whoever owns it, in a table keyed by id. One in another region is not found. */
export const findInRegion = <Resource extends { readonly arn: string }>(
  resources: Table<string, Resource>,
  arn: string,
  region: string,
): Resource | undefined => {
  const named = parseResourceArn(arn)
  const resource = resources.get(named.id)
  return resource?.arn === arn && named.region === region ? resource : undefined
}

export const ownerListing = ({ account, region }: AccountRegion): string => `owner/${account}:${region}/`

export const busListing = (busId: string): string => `bus/${busId}/`

/** A space sorts before every character of a name, so a listing's keys are in order of name and then of id. */
export const listingKey = (listing: string, { name, id }: { readonly name: string; readonly id: string }): string =>
  `${listing}${name} ${id}`
