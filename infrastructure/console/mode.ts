/** The kind of server behind the page: one that takes any caller, one with access keys, or a read-only ledger. */
export type Mode = 'open' | 'sign-in' | 'read-only'

export const PERMISSION_PATH = '/console/permission'

export type Permission = 'read' | 'write'
