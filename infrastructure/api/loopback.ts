import ipaddr from 'ipaddr.js'

/** Takes a name, an address, or an IPv6 address in brackets. No other name is trusted to stay on this machine. */
export const isLoopback = (host: string): boolean => {
  const bare = host.toLowerCase().replace(/^\[(.*)\]$/, '$1')
  if (bare === 'localhost' || bare.endsWith('.localhost')) return true
  return ipaddr.isValid(bare) && ipaddr.process(bare).range() === 'loopback'
}
