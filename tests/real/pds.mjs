// Run a PLC directory and a PDS on loopback. servers.py configures both through the environment.
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

// The packages are installed apart from this file, where a bare import would not look.
const { resolve } = createRequire(join(process.argv[2], 'package.json'))
const load = (name) => import(pathToFileURL(resolve(name)))

// Neither server has a setting for its address: left alone, they listen on every interface.
async function startOnLoopback(server) {
  const listen = server.app.listen.bind(server.app)
  server.app.listen = (port) => listen(port, '127.0.0.1')
  await server.start()
}

const { PlcServer, Database } = (await load('@did-plc/server')).default
const { PDS } = await load('@atproto/pds')

const port = Number(new URL(process.env.PDS_DID_PLC_URL).port)
await startOnLoopback(PlcServer.create({ db: Database.mock(), port }))

const pds = await PDS.fromEnv()
// It would look up a handle that is not its own in public DNS and on the web.
pds.ctx.idResolver.handle.resolve = async () => undefined
await startOnLoopback(pds)
