import type { Client } from 'undici'

const SWEEP_INTERVAL_MS = 60_000

/**
 * Clients between two requests, by origin. The last one back goes out first, so few connections stay warm and the rest
 * time out. undici's own pool searches all of its clients for each request.
 */
export class IdleClients {
  readonly #byOrigin = new Map<string, Client[]>()
  readonly #sweeping = setInterval(() => this.#forgetDisconnected(), SWEEP_INTERVAL_MS).unref()

  take(origin: string): Client | undefined {
    return this.#byOrigin.get(origin)?.pop()
  }

  giveBack(origin: string, client: Client): void {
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
      if (connected.length > 0) this.#byOrigin.set(origin, connected)
      else this.#byOrigin.delete(origin)
    }
  }
}
