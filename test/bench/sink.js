// Answers 200 to everything. Given a count, it reports when it has had that many requests.
import { createServer } from 'node:http'

let [received, awaited] = [0, Infinity]
const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  request.resume().on('end', () => {
    response.end()
    if (++received === awaited) process.send(received)
  })
})
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}/`))
process.on('message', (count) => (awaited = count)).on('disconnect', () => process.exit())
