import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { type ParsedMail, simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

/** Takes POSTs on loopback until the test ends. `answer` gets each with its number, from 1. */
export async function startReceiver(
  answer: (response: ServerResponse, number: number) => unknown = (response) => response.end(),
) {
  const requests: { path?: string; headers: IncomingHttpHeaders; body: string; json: any }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) =>
      answer(response, requests.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body) })),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, requests };
}

export async function startMailServer() {
  const mails: ParsedMail[] = [];
  const server = new SMTPServer({
    allowInsecureAuth: true,
    disabledCommands: ['STARTTLS'],
    onAuth: ({ username, password }, _session, done) =>
      password === 'p@ss' ? done(null, { user: username }) : done(new Error('No')),
    onData: (stream, _session, done) =>
      void simpleParser(stream)
        .then((mail) => mails.push(mail))
        .then(() => done()),
  });
  const listener = server.listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => server.close());
  return { port: (listener.address() as any).port, mails };
}

/** Each is a line of JSON. */
export const logLines = (output: string) =>
  output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
