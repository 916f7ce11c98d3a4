// Stands in for a shop's API, so that the example runs anywhere: tsx stand-in-api.ts [PORT]
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

const PAGE_SIZE = 2;
const ORDERS = [
  { id: 1, customer: 'north', amount: 10 },
  { id: 2, customer: 'north', amount: 90 },
  { id: 3, customer: 'south', amount: 20 },
  { id: 4, customer: 'south', amount: 20 },
  { id: 5, customer: 'west', amount: 5 },
];

const server = createServer((request, response) => {
  const after = Number(new URL(request.url ?? '/', 'http://localhost').searchParams.get('after'));
  response.end(JSON.stringify(ORDERS.filter(({ id }) => id > after).slice(0, PAGE_SIZE)));
});
server.listen(Number(process.argv[2] ?? 8123), '127.0.0.1', () => {
  console.log(`Serving http://127.0.0.1:${(server.address() as AddressInfo).port}/orders`);
});
