// A stand-in for KurrentDB on loopback, which the real client talks to through its own service definitions.
import { EventEmitter, once } from 'node:events'
import { promisify } from 'node:util'
import { Server, ServerCredentials, status } from '@grpc/grpc-js'
import { Database } from './database.js'
import * as wire from './messages.js'
import { readAll, readStream, startIn, subscribeToAll } from './reads.js'

const { StreamsService } = wire.generated('streams_grpc_pb')
const { ServerFeaturesService } = wire.generated('serverfeatures_grpc_pb')
const { SupportedMethod, SupportedMethods } = wire.generated('serverfeatures_pb')
const { DeleteResp, TombstoneResp } = wire.generated('streams_pb')

/** What goes wrong with one append. */
export interface Fault {
  /** The first append to a stream that matches suffers it. */
  readonly on?: RegExp
  /** Whether the events are written all the same. */
  readonly written?: boolean
  /** `hang-up` ends the call cleanly and with no answer. A promise delays the true answer. */
  readonly answer: 'silence' | 'hang-up' | 'busy' | 'timeout' | 'unavailable' | Promise<unknown>
}

export interface Settings {
  /** Whether ServerFeatures lists BatchAppend. */
  batchAppend?: boolean
  /** Servers before 22.10 give no positions when a stream is read. */
  hasPositions?: boolean
  /** Servers up to 23.10 begin a subscription after the first event at or after its position, whichever that is. */
  skipsOne?: boolean
  tls?: { key: string; cert: string }
  /** `USER:PASSWORD`, which every call must then bring. */
  login?: string
}

export class Double extends EventEmitter {
  database = new Database()
  readonly faults: Fault[] = []
  /** Takes calls and answers none. */
  isFrozen = false
  /** How far the server's clock is ahead of the client's. */
  aheadMs = 0
  /** Makes this a follower, which refuses calls that require the leader. */
  leader: Double | undefined
  /** Every append that came, whatever became of it. */
  readonly appends: { path: 'batch' | 'plain'; stream: string; ids: string[] }[] = []
  /** Every read that came, with the number of messages sent in answer so far. */
  readonly reads: { kind: 'stream' | 'all' | 'subscription'; from?: number; sent: number; call }[] = []
  port = 0
  #server: Server | undefined

  constructor(readonly settings: Settings = {}) {
    super()
  }

  get url() {
    return `esdb://127.0.0.1:${this.port}?tls=false`
  }

  get subscriptions() {
    return this.reads.filter(({ kind, call }) => kind === 'subscription' && !call.cancelled && call.writable)
  }

  /** After a `stop`, on the same port and with the same events. */
  async start() {
    const server = (this.#server = new Server({ 'grpc.max_receive_message_length': -1 }))
    server.addService(ServerFeaturesService, { getSupportedMethods: (_, answer) => answer(null, this.#features()) })
    server.addService(StreamsService, {
      read: this.#guarded((call) => this.#read(call)),
      append: this.#guarded((call, answer) => this.#plainAppend(call, answer)),
      batchAppend: this.#guarded((call) => this.#batchAppend(call)),
      delete: this.#guarded((call, answer) => this.#delete(call, answer, 'softDelete', new DeleteResp())),
      tombstone: this.#guarded((call, answer) => this.#delete(call, answer, 'tombstone', new TombstoneResp())),
    })
    const { tls } = this.settings
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ private_key: Buffer.from(tls.key), cert_chain: Buffer.from(tls.cert) }])
      : ServerCredentials.createInsecure()
    this.port = await promisify(server.bindAsync.bind(server))(`127.0.0.1:${this.port}`, credentials)
    return this
  }

  stop() {
    this.#server?.forceShutdown()
  }

  /** Resolves once that holds, which is checked whenever a read begins, ends or must wait. */
  async until(holds: () => unknown) {
    while (!holds()) await once(this, 'change')
  }

  #features() {
    const names = [
      'read',
      'append',
      'delete',
      'tombstone',
      ...(this.settings.batchAppend === false ? [] : ['batchappend']),
    ]
    const service = 'event_store.client.streams.streams'
    const methods = names.map((name) => new SupportedMethod().setServiceName(service).setMethodName(name))
    return new SupportedMethods().setEventStoreServerVersion('24.10.0').setMethodsList(methods)
  }

  #guarded(handle) {
    return (call, answer) => {
      const fail = answer ?? ((failure) => call.emit('error', failure))
      const header = (name: string) => call.metadata.get(name)[0]
      const { login } = this.settings
      if (this.isFrozen) return
      if (login && header('authorization') !== `Basic ${Buffer.from(login).toString('base64')}`)
        return fail(wire.failure(status.UNAUTHENTICATED, 'Unauthenticated'))
      if (this.leader && header('requires-leader')) {
        const leader = { 'leader-endpoint-host': '127.0.0.1', 'leader-endpoint-port': String(this.leader.port) }
        return fail(wire.failure(status.NOT_FOUND, 'Leader info available', { exception: 'not-leader', ...leader }))
      }
      handle(call, answer)
    }
  }

  async #read(call) {
    const options = call.request.getOptions()
    const kind = options.hasStream() ? 'stream' : options.hasSubscription() ? 'subscription' : 'all'
    const read: Double['reads'][number] = { kind, sent: 0, call }
    this.reads.push(read)
    const { database } = this
    const cancelled = new AbortController()
    call.on('cancelled', () => (cancelled.abort(), this.emit('change')))
    try {
      if (kind !== 'stream') read.from = startIn(database, options)
      const responses = {
        stream: () => readStream(database, options, this.settings.hasPositions ?? true),
        all: () => readAll(database, options),
        subscription: () => subscribeToAll(database, options, cancelled.signal, this.settings.skipsOne ?? true),
      }[kind]()
      for await (const response of responses) {
        if (call.cancelled || !call.writable) return
        read.sent++
        const hasRoom = call.write(response)
        this.emit('change')
        if (!hasRoom) await once(call, 'drain', cancelled)
      }
      call.end()
    } catch (failure) {
      if (!call.cancelled && call.writable) call.emit('error', failure)
    }
  }

  /** Resolves with what to answer, if anything. */
  async #append(path: 'batch' | 'plain', options, messages) {
    const stream = wire.nameIn(options)
    const events = messages.map(wire.proposedIn)
    this.appends.push({ path, stream, ids: events.map(({ id }) => id) })
    this.emit('change')
    if (this.isFrozen) return { kind: 'silence' }
    if (path === 'batch' && options.getDeadline().toDate() < Date.now() + this.aheadMs) return { kind: 'timeout' }
    const write = () => this.database.append(stream, wire.expectedIn(options), events)
    const index = this.faults.findIndex(({ on = /./ }) => on.test(stream))
    if (index < 0) {
      const result = write()
      // The real server does not always know the position of a repeat.
      return result.kind === 'appended' && result.isRepeat ? { ...result, position: undefined } : result
    }
    const [{ written, answer }] = this.faults.splice(index, 1)
    if (typeof answer !== 'string') return answer.then(write)
    if (written) write()
    return { kind: answer }
  }

  #plainAppend(call, answer) {
    const requests = []
    call.on('data', (request) => requests.push(request))
    call.on('end', async () => {
      if (call.cancelled) return
      const [header, ...rest] = requests
      const messages = rest.map((request) => request.getProposedMessage())
      const result = await this.#append('plain', header.getOptions(), messages)
      if (result.kind === 'silence') return
      answer(...wire.appendAnswer(wire.nameIn(header.getOptions()), result, this.database.maxAppendSize))
    })
  }

  #batchAppend(call) {
    const unfinished = new Map()
    call.on('data', async (request) => {
      const id = request.getCorrelationId().getString()
      const frames = [...(unfinished.get(id) ?? []), request]
      unfinished.set(id, frames)
      if (!request.getIsFinal()) return
      unfinished.delete(id)
      const options = frames[0].getOptions()
      const messages = frames.flatMap((frame) => frame.getProposedMessagesList())
      const result = await this.#append('batch', options, messages)
      if (result.kind === 'silence' || !call.writable) return
      if (result.kind === 'hang-up') return call.end()
      if (result.kind === 'unavailable') return call.emit('error', wire.failure(status.UNAVAILABLE, 'Shutting down'))
      call.write(
        wire.batchAnswer(request.getCorrelationId(), wire.nameIn(options), result, this.database.maxAppendSize),
      )
    })
  }

  #delete(call, answer, how: 'softDelete' | 'tombstone', response) {
    const stream = wire.nameIn(call.request.getOptions())
    if (this.database.isTombstoned(stream)) return answer(wire.streamDeleted(stream))
    this.database[how](stream)
    answer(null, response)
  }
}
