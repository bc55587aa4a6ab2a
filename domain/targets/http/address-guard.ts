// Guards against server-side request forgery: whoever may create an API destination must not gain a way into the
// server's own network.
import ipaddr from 'ipaddr.js'

type Address = ipaddr.IPv4 | ipaddr.IPv6

const NEEDS_OPTION = 'needs a server started with --allow-local-targets'

/** Cloud metadata services hand out the machine's credentials. Most are link-local; these are not. */
const METADATA_SERVICES = [
  'fd00:ec2::254', // EC2
  'fd00:ec2::23', // EKS
  'fd20:ce::254', // Google Cloud
  '168.63.129.16', // Azure's host agent, at an address that looks public
  '100.100.100.200', // Alibaba Cloud
  '192.0.0.192', // Oracle Cloud
]

const NEVER_A_TARGET = ['linkLocal', 'multicast', 'broadcast']

/** IPv6 prefixes whose addresses embed an IPv4 address, with the byte at which it starts. */
const IPV4_EMBEDDINGS = (
  [
    ['::ffff:0:0/96', 12], // mapped
    ['::ffff:0:0:0/96', 12], // translated
    ['::/96', 12], // compatible
    ['64:ff9b::/96', 12], // NAT64
    ['2002::/16', 2], // 6to4
  ] as const
).map(([prefix, at]) => ({ prefix: ipaddr.IPv6.parseCIDR(prefix), at }))

const effectiveAddress = (address: Address): Address => {
  if (address instanceof ipaddr.IPv4 || address.range() === 'loopback') return address
  const embedding = IPV4_EMBEDDINGS.find(({ prefix }) => address.match(prefix))
  return embedding ? new ipaddr.IPv4(address.toByteArray().slice(embedding.at, embedding.at + 4)) : address
}

/** Returns why no connection may be made to an IP address, or `undefined` if one may. */
export const validateAddress = (text: string, allowLocalTargets: boolean): string | undefined => {
  if (!ipaddr.isValid(text)) return `${text} is not an IP address`
  const address = effectiveAddress(ipaddr.parse(text))
  const range = address.range()
  if (NEVER_A_TARGET.includes(range) || METADATA_SERVICES.includes(address.toString()))
    return `${text} is a link-local, multicast or metadata address, which not even --allow-local-targets permits`
  return range === 'unicast' || allowLocalTargets ? undefined : `${text} is not a public address, and ${NEEDS_OPTION}`
}

/** Returns why a URL's scheme may not be used, or `undefined` if it may. */
export const validateProtocol = (protocol: string, allowLocalTargets: boolean): string | undefined =>
  protocol === 'https:' || allowLocalTargets ? undefined : `plain HTTP ${NEEDS_OPTION}`
