import type { JsonDocument } from './document.js'
import { DocumentReader, type EventReader, RecordReader } from './event-reader.js'

export type FilterScope = 'DATA' | 'METADATA' | 'SYSTEM_METADATA'

/** A bus event as filters see it. Only the scopes in use are asked for; one that is undefined matches no filter. */
export interface FilterSubject {
  /** Undefined for an octet-stream event. */
  data(): JsonDocument | undefined
  /** Undefined for a PutEvents event. */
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
