/** Reads a server's metrics. `of` gives the value of each metric that has those labels, among others. */
export const scrape = async ({ endpoint }, headers = {}) => {
  const response = await fetch(`${endpoint}/metrics`, { headers })
  const text = await response.text()
  const samples = [...text.matchAll(/^(\w+)\{(.*)\} (\S+)$/gm)].map(([, name, labels, value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, ...pair]) => pair)),
    value: Number(value),
  }))
  const of = (wanted) =>
    Object.fromEntries(
      samples
        .filter(({ labels }) => Object.entries(wanted).every(([name, value]) => labels[name] === value))
        .map(({ name, value }) => [name, value]),
    )
  return { response, text, of }
}

export const busLabelOf = (arn) => ({
  EventBus: arn.split('/').slice(1).join('/'),
  PublisherAccount: undefined,
  EventSource: undefined,
})
