import type { JsonDocument } from '../support/json/document.js'
import { DocumentReader, RecordReader, type EventReader } from './reading/event-reader.js'

export const SCOPES = ['DATA', 'METADATA', 'SYSTEM_METADATA'] as const
export type FilterScope = (typeof SCOPES)[number]

/** A bus event as filters see it. Only the scopes in use are read, and an `undefined` one matches no filter. */
export interface FilterSubject {
  /** Returns `undefined` for an octet-stream event. */
  data(): JsonDocument | undefined
  /** Returns `undefined` for a PutEvents event. */
  metadata(): Readonly<Record<string, string>> | undefined
  systemMetadata(): Readonly<Record<string, string>>
}

export function openScope(subject: FilterSubject, scope: FilterScope): EventReader | undefined {
  switch (scope) {
    case 'DATA': {
      const document = subject.data()
      return document && new DocumentReader(document)
    }
    case 'METADATA': {
      const metadata = subject.metadata()
      return metadata && new RecordReader(metadata)
    }
    case 'SYSTEM_METADATA':
      return new RecordReader(subject.systemMetadata())
  }
}

/** Holds one reader for each scope, which is opened when first needed and shared by every filter. */
export class Readers {
  private data: EventReader | undefined
  private metadata: EventReader | undefined
  private systemMetadata: EventReader | undefined

  constructor(private readonly subject: FilterSubject) {}

  of(scope: FilterScope): EventReader | undefined {
    switch (scope) {
      case 'DATA':
        return (this.data ??= openScope(this.subject, scope))
      case 'METADATA':
        return (this.metadata ??= openScope(this.subject, scope))
      case 'SYSTEM_METADATA':
        return (this.systemMetadata ??= openScope(this.subject, scope))
    }
  }

  /** Only the data was parsed, so only it can need correcting. */
  correct(): boolean {
    return this.data?.correct() ?? false
  }
}
