import type { HttpOutcome, HttpRequest } from '../../../../domain/targets/http/exchange.js'

/** The delivery that a request is for. */
export interface DeliveryRef {
  /** A pipe gives none, because no other subscription has its events. */
  readonly subscriptionId?: string
  readonly subscriberArn: string
  /** The target's `Id`, if `subscriberArn` is a rule's. */
  readonly targetId?: string
  readonly targetArn: string
  readonly eventIds: readonly string[]
}

/** The port through which destinations and token endpoints are called. */
export interface HttpTransport {
  /**
   * Sends one request and follows no redirect. Every network failure becomes an outcome, no later than the deadline. A
   * request for a token has no `deliveryRef`.
   */
  exchange(request: HttpRequest, body: Uint8Array | undefined, deliveryRef?: DeliveryRef): Promise<HttpOutcome>
  /** Abandons the exchanges in progress. */
  close(): Promise<void>
}
