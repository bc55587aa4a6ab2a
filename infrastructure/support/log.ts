/** The server's own log. A pino logger is one. */
export type Log = Readonly<Record<'info' | 'warn' | 'error', (details: object, message: string) => void>>
