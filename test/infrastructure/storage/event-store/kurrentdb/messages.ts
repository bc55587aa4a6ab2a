// Between the double's events and the client's own generated messages.
import { createRequire } from 'node:module'
import { Metadata, status } from '@grpc/grpc-js'
import type { Event, Expected, Proposed } from './database.js'

const require = createRequire(import.meta.resolve('@eventstore/db-client'))
export const generated = (name: string) => require(`../generated/${name}`)
const { AppendResp, BatchAppendResp, ReadResp } = generated('streams_pb')
const shared = generated('shared_pb')
const { Status } = generated('status_pb')
const { Any } = require('google-protobuf/google/protobuf/any_pb')
const { Empty } = require('google-protobuf/google/protobuf/empty_pb')

export const nameIn = (options): string => Buffer.from(options.getStreamIdentifier().getStreamName()).toString()
export const identifierOf = (stream: string) => new shared.StreamIdentifier().setStreamName(Buffer.from(stream))

export const expectedIn = (options): Expected => {
  if (options.hasAny()) return 'any'
  if (options.hasNoStream()) return 'no_stream'
  if (options.hasStreamExists()) return 'stream_exists'
  return Number(options.getRevision?.() ?? options.getStreamPosition())
}

export const proposedIn = (message): Proposed => ({
  id: message.getId().getString(),
  type: message.getMetadataMap().get('type'),
  contentType: message.getMetadataMap().get('content-type'),
  data: message.getData_asU8(),
  metadata: message.getCustomMetadata_asU8(),
})

export const failure = (code: status, details: string, trailers: Record<string, string> = {}) => {
  const metadata = new Metadata()
  for (const [name, value] of Object.entries(trailers)) metadata.set(name, value)
  return { code, details, metadata }
}

export const streamDeleted = (stream: string) =>
  failure(status.FAILED_PRECONDITION, 'Deleted', { exception: 'stream-deleted', 'stream-name': stream })

export const at = (message, position: number | bigint) =>
  message.setCommitPosition(String(position)).setPreparePosition(String(position))

export const eventResponse = (event: Event, position: number | bigint = event.position) => {
  const recorded = at(new ReadResp.ReadEvent.RecordedEvent(), position)
    .setId(new shared.UUID().setString(event.id))
    .setStreamIdentifier(identifierOf(event.stream))
    .setStreamRevision(String(event.revision))
    .setData(event.data)
    .setCustomMetadata(event.metadata)
  recorded.getMetadataMap().set('type', event.type).set('content-type', event.contentType).set('created', '0')
  return new ReadResp().setEvent(new ReadResp.ReadEvent().setEvent(recorded).setCommitPosition(String(position)))
}

const successOf = (Success, Position, { revision, position }) => {
  const success = new Success().setCurrentRevision(String(revision))
  return position === undefined ? success : success.setPosition(at(new Position(), position))
}

/** The arguments of a plain append's callback. */
export const appendAnswer = (stream: string, result, maxAppendSize: number) => {
  switch (result.kind) {
    case 'appended':
      return [null, new AppendResp().setSuccess(successOf(AppendResp.Success, AppendResp.Position, result))]
    case 'conflict': {
      const wrong = new AppendResp.WrongExpectedVersion()
      if (result.current < 0) wrong.setCurrentNoStream(new shared.Empty())
      else wrong.setCurrentRevision(String(result.current))
      return [null, new AppendResp().setWrongExpectedVersion(wrong)]
    }
    case 'deleted':
      return [streamDeleted(stream)]
    case 'too-large': {
      const trailers = { exception: 'maximum-append-size-exceeded', 'maximum-append-size': String(maxAppendSize) }
      return [failure(status.INVALID_ARGUMENT, 'Too large', trailers)]
    }
    case 'timeout':
      return [failure(status.ABORTED, 'Operation timed out')]
    default:
      return [failure(status.UNAVAILABLE, 'Server Is Too Busy')]
  }
}

const batchError = (result, maxAppendSize: number) => {
  switch (result.kind) {
    case 'conflict': {
      const wrong = new shared.WrongExpectedVersion()
      if (result.current < 0) return ['WrongExpectedVersion', wrong.setCurrentNoStream(new Empty())]
      return ['WrongExpectedVersion', wrong.setCurrentStreamRevision(String(result.current))]
    }
    case 'deleted':
      return ['StreamDeleted', new shared.StreamDeleted()]
    case 'too-large':
      return ['MaximumAppendSizeExceeded', new shared.MaximumAppendSizeExceeded().setMaxappendsize(maxAppendSize)]
    case 'timeout':
      return ['Timeout', new shared.Timeout()]
    default:
      return ['Unknown', new shared.Unknown()]
  }
}

export const batchAnswer = (correlationId, stream: string, result, maxAppendSize: number) => {
  const answer = new BatchAppendResp().setCorrelationId(correlationId).setStreamIdentifier(identifierOf(stream))
  if (result.kind === 'appended')
    return answer.setSuccess(successOf(BatchAppendResp.Success, shared.AllStreamPosition, result))
  const [name, message] = batchError(result, maxAppendSize)
  const details = new Any()
  details.pack(message.serializeBinary(), `event_store.client.${name}`)
  return answer.setError(new Status().setMessage(name).setDetails(details))
}
