/** The finer points of each command, which `COMMAND --help` prints after the options. */
export const NOTES: Readonly<Record<string, string>> = {
  demo: `
It starts a server and a receiver on free loopback ports. Each run leaves its
ledger in a new folder: .ledgerbus-demo/1, /2 and so on.

JSON: ledger, received.`,

  apply: `
Applying again sends only what has changed. A rule, target, subscriber, pipe or
policy that has left its stack is deleted, and any other resource stays. Nothing
is sent to a template's API destination until the server routes or allows it.

JSON: dryRun, stacks, resources (kind, name, stack, logicalId, and from a server
arn and action), skipped, warnings.`,

  subscribe: `
What it makes is named after the URL's host and a hash of its origin and path,
and is deleted again if a step is refused. To subscribe a URL to one bus twice,
give a --name.

A connection must have credentials, so each request carries a random key in
x-ledgerbus-key. A user and password in the URL are sent as Basic authentication
instead. To set your own, call UpdateConnection.

The --name of an existing subscriber replaces its secrets, also for events that
wait, unless another subscriber shares the destination. --replace-secrets
replaces them for every subscriber of the destination, and needs --name only if
the bus has several of that endpoint.

A new bus keeps undelivered events unless you give --retention without
--keep-undelivered. On a bus that exists, only a shorter period ends that
keeping. Deleting history that a replay has yet to read also needs --force.
Another account's subscribers are not counted.

JSON: subscriberArn, eventBusArn, apiDestinationArn, retries, maxAgeSeconds,
retentionDays, retriesEveryStatus, keepsUndelivered, ratePerSecond, created,
changed, filterChanged, sharedWith, and signingSecret if --sign made one.`,

  update: `
A field is named as history and diff name it: RetryPolicy.MaxRetryAttempts,
FilterConfiguration.Filters[METADATA].Pattern, Targets[ID].InputPath. A value is
text if the field is, and otherwise JSON, and an object is merged. A rule and
its targets take separate updates. It never asks a question, and only --dry-run
works with --ledger.

JSON: subscriberArn, operation, dryRun, applied, changes, etag, whatIf.`,

  unsubscribe: `
The destination and the connection go too, if subscribe made them and nothing
else uses them. The bus always stays.

JSON: subscriberArn, dryRun, removed, kept (each with a reason), abandoned,
undelivered.`,

  replay: `
For a subscriber it makes a copy that has a period, so the target gets every
matching event, even one that it has had. --since is at least five minutes ago.
For an archive, the period is of the events' own time.

JSON: name, and subscriberArn or replayArn.`,

  rotate: `
It applies to every subscriber of the destination, and starts signing if the
destination was unsigned. An earlier overlap goes on, but no longer than this.

JSON: apiDestinationArn, signingSecret, overlapEndsAt.`,

  receive: `
It is safe to repeat, and with another secret it rotates. Without a secret it
makes one for GitHub. The other providers make theirs, some only once they have
the URL, so run it without one first if you need to.

JSON: eventSourceArn, eventBusArn, url, created, secretChanged, awaitsSecret,
and secret if it made one.`,

  publish: `
The input is JSON Lines, in which blank lines are skipped, or one JSON array, or
one object over several lines. It is UTF-8, with or without a byte order mark,
and line ends inside a value become LF. Events go by PutRawEvents unless you
give --source, in requests as large as the API allows. Input that trickles in is
sent as it comes.

Publishing stops after a request in which anything failed, and on SIGINT or
SIGTERM. It warns of the subscribers that your access key may see when it ends,
and without --json also every 10 seconds.

JSON: published, failed, up to 100 failures (line, problem, item), through (the
last event published), unconfirmed (the count, from and through of a request
that got no answer), and error when no one event is to blame. Events after the
stop are in neither count.`,

  pause: `
It is safe to repeat. It says how long events can wait, when the change takes
effect, and who made it first if somebody else did.

JSON: subscriberArn, state, changed, takesEffectAt, waiting.`,

  resume: `
It is safe to repeat. It says when the change takes effect, and who made it
first if somebody else did.

JSON: subscriberArn, state, changed, takesEffectAt.`,

  call: `
A timestamp is ISO 8601 or epoch seconds, and comes back as ISO 8601. The Data
of PutRawEvents is Base64, and a null member is an absent one. Without --region,
a request that holds an ARN goes to that ARN's region. Unknown members are
refused because the command sends "Prefer: handling=strict".`,

  log: `
It goes on past an unreadable record, and then exits with 1. So does --follow
when its server stops.`,

  events: `
A PutEvents event is printed as its source, type and detail, and --json has its
whole envelope. With --json the summary is printed only if nothing was found,
there is a next page or a record is damaged.

--contains also undoes JSON's escapes, and looks in the group, the deduplication
id, the source and the detail type. It tries the event id only for 8 characters
or more, and the sequence number and generated ids for 20.

An event that has just left the retention period is still found for up to an
hour. Older ones that are kept as undelivered come first. --after takes a
sequence number even when that event has aged out.

A bus's name means the last bus that had it. A subscriber's name means each of
that name that the event concerned, and the row has the fitting verdict that
most needs attention.

--follow ends at --limit, or with the first event after --until. With --verdict
it stays with an open delivery until that has a wanted verdict or ends, which
holds back later rows. With --subscriber alone it shows the verdict on arrival,
which is often "waiting".`,

  explain: `
Without --all or --json, only the three subscribers that most need attention get
a timeline. The exit status is 1 if the event is unknown or has aged out.`,

  history: `
It lists calls oldest first, even those that changed nothing, and refusals even
under a name that nothing has had. --by also takes "import".`,

  show: `
A time before the creation is refused, and one in the future is taken as now.
The backlog and counts are absent for a time whose deliveries have aged out.`,

  diff: `
A field that was changed and changed back is not listed. It fails if the
resource existed at neither time.`,

  redrive: `
--end, --code and --id may be repeated. --id chooses an event even if it was
skipped or the filters reject it. Only --dry-run works with --ledger.

With --missed, --since and --until are times of publishing, and an event must
match the filters even if --id names it. For a rule, each target counts apart.`,

  dismiss: `
--end, --code and --id may be repeated. Only --dry-run works with --ledger.`,

  erase: `
It cannot be undone, so try --dry-run first. It also searches the bus's archives,
and follows forwarded and replayed copies. If anything is left in the ledger, it
says what, and exits with status 1. Only --dry-run works with --ledger.`,

  verify: `
It reads as far as the ledger went when it was asked. What it could not check,
such as a law that needs a test's observations, is listed as unchecked.`,

  rebuild: `
For a URL, it rebuilds the projections that nodes keep on this machine. The old
file stays until the new one is whole. It needs no secrets key, and refuses a
location with no ledger.

JSON: position, streams, folders.`,

  export: `
It writes the ledger as it stood when the export began. The file appears only
when it is whole.

JSON: file, records, bytes, digest.`,

  import: `
A bundle needs an empty ledger, or a folder whose ledger holds only a server's
starts and stops. Servers and commands refuse a store's ledger until its import
ends. After an interruption, the same bundle carries on where it stopped.

Evidence from AWS may be any number of files, in any order and layout, for a new
or existing ledger. Events may be bare, the output of "aws sqs receive-message",
single SQS messages or bodies, or a Lambda event's Records. Do not reformat bare
events, which may round large integers. After a fault, which is given with its
file and line, nothing is imported.

JSON: kind "bundle", with records, digest, and the connections, webhooks and
signedDestinations that need secrets. Or kind "evidence", with warnings,
subscribers (name, arn, busArn, and an outcome of stored, unchanged or outdated)
and events (bus, busArn, stored, duplicates, and those of them that are
elsewhere, on another bus).`,

  simulate: `
--jobs does not change the answer. The exit status is 1 if a run fails, or if
2,000 runs or more never reach one of the situations that it counts, since
nothing was then checked of that.

JSON: ok, runs, failures (a count), failed (each seed and its check), examples,
situations, neverReached.`,
}
