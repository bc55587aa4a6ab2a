import type { Client as UndiciClient } from 'undici'

const SWEEP_INTERVAL_MS = 60_000

/**
 * Clients between two requests, by origin. The last one back goes out first, so few connections stay warm and the rest
 * time out. undici's own pool searches all of its clients for each request.
 */
export class IdleClients<Client extends UndiciClient> {
  readonly #byOrigin = new Map<string, Client[]>()
  readonly #sweeping = setInterval(() => this.#forgetDisconnected(), SWEEP_INTERVAL_MS).unref()
  size = 0

  take(origin: string): Client | undefined {
    const client = this.#byOrigin.get(origin)?.pop()
    if (client) this.size--
    return client
  }

  /** Of any origin. */
  takeAny(): Client | undefined {
    for (const [origin, clients] of this.#byOrigin) {
      if (clients.length > 0) return this.take(origin)
      this.#byOrigin.delete(origin)
    }
    return undefined
  }

  giveBack(origin: string, client: Client): void {
    this.size++
    const clients = this.#byOrigin.get(origin)
    if (clients) clients.push(client)
    else this.#byOrigin.set(origin, [client])
  }

  /** Gives up all of them. */
  close(): Client[] {
    clearInterval(this.#sweeping)
    const clients = [...this.#byOrigin.values()].flat()
    this.#byOrigin.clear()
    return clients
  }

  #forgetDisconnected(): void {
    for (const [origin, clients] of this.#byOrigin) {
      const connected = clients.filter(({ stats }) => stats.connected)
      this.size -= clients.length - connected.length
      if (connected.length > 0) this.#byOrigin.set(origin, connected)
      else this.#byOrigin.delete(origin)
    }
  }
}
