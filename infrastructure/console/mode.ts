/** What the page is served by: a bus that takes any caller, one with access keys, or a ledger with no bus. */
export type Mode = 'open' | 'sign-in' | 'read-only'

export const PERMISSION_PATH = '/console/permission'

export type Permission = 'read' | 'write'
