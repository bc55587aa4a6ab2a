import { expect, test } from 'vitest'
import { requestFromJson, responseToJson } from '../../../infrastructure/settings/api-json.js'

const startingAt = (StartingPoint) =>
  requestFromJson({ PointInTimeConfiguration: { StartingPoint } }).PointInTimeConfiguration.StartingPoint

test.each([
  ['2023-11-14T22:13:20.5Z', 1_700_000_000_500],
  ['2023-11-14T23:13:20+01:00', 1_700_000_000_000],
  ['2023-11-14 22:13:20', 1_700_000_000_000],
  ['1970-01-02', 86_400_000],
  [1_700_000_000.123, 1_700_000_000_123],
  ['1700000000', 1_700_000_000_000],
])('%j is a time', (given, epochMs) => {
  expect(startingAt(given)).toEqual(new Date(epochMs))
})

test.each(['01/02/2024', '2024-02-30', '2024-02-01T25:00', 'March 1', '', true])('%j is not a time', (given) => {
  expect(() => startingAt(given)).toThrow('PointInTimeConfiguration.StartingPoint must be a time')
})

test('Data is Base64, and anything else is refused rather than mangled', () => {
  expect(requestFromJson({ Entries: [{ Data: 'e30=' }] })).toEqual({ Entries: [{ Data: Buffer.from('{}') }] })
  expect(() => requestFromJson({ Entries: [{}, { Data: '{"a":1}' }] })).toThrow('Entries[1].Data must be Base64')
})

test("a user's own keys are not mistaken for members", () => {
  const request = { Tags: { Time: '1', Data: 'e30=' }, Entries: [{ Metadata: { Time: 'noon' } }] }
  expect(requestFromJson(request)).toEqual(request)
})

test('times from both APIs are shown alike', () => {
  const shown = responseToJson({ CreationTime: 1.5, LastModifiedTime: new Date(1500), Limit: 1.5 }, 0)
  expect(JSON.parse(shown)).toEqual({
    CreationTime: '1970-01-01T00:00:01.500Z',
    LastModifiedTime: '1970-01-01T00:00:01.500Z',
    Limit: 1.5,
  })
})
