// A worker, and a client that starts the workflows that its parent process asks for. Its argument is the server's address.
import { randomUUID } from 'node:crypto';
import process from 'node:process';
import { fileURLToPath, URL } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';

const [address, taskQueue] = [process.argv[2], 'bench'];
const worker = await Worker.create({
  taskQueue,
  connection: await NativeConnection.connect({ address }),
  workflowsPath: fileURLToPath(new URL('temporal.workflows.js', import.meta.url)),
  activities: { one: async () => 1 },
});
const client = new Client({ connection: await Connection.connect({ address }) });

process.on('message', async ({ workflow, size, count }) => {
  const start = () => client.workflow.execute(workflow, { taskQueue, workflowId: randomUUID(), args: [size] });
  process.send(await Promise.all(Array.from({ length: count }, start)));
});
process.send('ready');
await worker.run();
