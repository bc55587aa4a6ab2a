import { classicBusDecider, type ClassicBusCommand } from '../../../domain/aggregates/classic-bus/decide.js'
import {
  CreateClassicBusRequest,
  DeleteClassicBusRequest,
  PutPermissionRequest,
  RemovePermissionRequest,
  UpdateClassicBusRequest,
} from '../../../domain/aggregates/classic-bus/requests.js'
import { DEFAULT_CLASSIC_RETENTION_DAYS, type ClassicBus } from '../../../domain/aggregates/classic-bus/state.js'
import { describeClassicBus } from '../../../projections/resources/classic-buses.js'
import { BUS_ID } from './defaults.js'
import { HOME, requestReader, scenariosOf, type PartialRequest, type FactsOf, type StepContext } from './scenario.js'
import { classicTagOperations } from './tags.js'

const read = requestReader('Validation')

type Now<Type> = StepContext<ClassicBus, FactsOf<ClassicBusCommand, Type>>

const Name = 'orders'

const operations = {
  CreateEventBus: (draft: PartialRequest<CreateClassicBusRequest>, { facts }: Now<'Create'>) =>
    read(CreateClassicBusRequest, { Name }, draft, (request): ClassicBusCommand => {
      const defaults = { home: HOME, id: BUS_ID, retentionDays: DEFAULT_CLASSIC_RETENTION_DAYS }
      return { type: 'Create', request, ...defaults, quotas: {}, busesOwned: 0, ...facts }
    }),

  UpdateEventBus: (draft: PartialRequest<Omit<CreateClassicBusRequest, 'Tags' | 'EventSourceName'>>) =>
    read(UpdateClassicBusRequest, {}, draft, ({ Name, ...settings }): ClassicBusCommand => ({
      type: 'Update',
      settings,
    })),

  DeleteEventBus: (draft: { readonly Name?: string }, { facts }: Now<'Delete'>) =>
    read(DeleteClassicBusRequest, { Name }, draft, (): ClassicBusCommand => {
      return { type: 'Delete', hasRules: false, ...facts }
    }),

  PutPermission: (draft: PartialRequest<PutPermissionRequest>, { facts }: Now<'PutPermission'>) =>
    read(PutPermissionRequest, {}, draft, (request): ClassicBusCommand => {
      return { type: 'PutPermission', request, quotas: {}, ...facts }
    }),

  RemovePermission: (draft: PartialRequest<RemovePermissionRequest>) =>
    read(RemovePermissionRequest, {}, draft, (request): ClassicBusCommand => ({ type: 'RemovePermission', request })),

  ...classicTagOperations,
}

/** The history of one classic bus, which has no rules unless a step's facts say so. */
export const givenClassicBus = scenariosOf({ operations, decider: classicBusDecider, describe: describeClassicBus })
