import { apiDestinationDecider } from '../../domain/aggregates/api-destination/decide.js'
import type { ApiDestination } from '../../domain/aggregates/api-destination/state.js'
import type { Connection } from '../../domain/aggregates/connection/state.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { createNamedResources } from './named-resources.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** The API destinations that exist now. */
export const createApiDestinations = (tables: Tables) => {
  const { apply, ...queries } = createNamedResources(
    tables,
    'apiDestinations',
    streams.apiDestination,
    apiDestinationDecider,
  )
  return projection({ name: 'api-destinations', on: { destination: apply }, ...queries })
}

export type ApiDestinations = ReturnType<typeof createApiDestinations>

/** Builds the response to creating or updating a destination. As on AWS, one whose connection is gone is active. */
export const apiDestinationReceipt = (destination: ApiDestination, connection: Connection | undefined) => ({
  ApiDestinationArn: destination.arn,
  ApiDestinationState: connection === undefined || connection.status === 'AUTHORIZED' ? 'ACTIVE' : 'INACTIVE',
  CreationTime: new Date(destination.createdMs),
  LastModifiedTime: new Date(destination.modifiedMs),
})

/** A row of ListApiDestinations. */
export const summarizeApiDestination = (destination: ApiDestination, connection: Connection | undefined) => ({
  ...apiDestinationReceipt(destination, connection),
  Name: destination.name,
  ConnectionArn: destination.connectionArn,
  InvocationEndpoint: destination.endpoint,
  HttpMethod: destination.method,
  InvocationRateLimitPerSecond: destination.ratePerSecond,
})

export const describeApiDestination = (destination: ApiDestination, connection: Connection | undefined) => ({
  ...summarizeApiDestination(destination, connection),
  Description: destination.description,
})
