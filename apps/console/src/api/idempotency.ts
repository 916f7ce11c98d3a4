import { useState } from 'react';

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

/**
 * Gives the header that makes a request safe to repeat. While the component lives, the same request gets the same key,
 * so the server acts once however often it is sent. A request that was changed is another intent, and gets another.
 */
export function useIdempotencyHeader() {
  const [keys] = useState(() => new Map<string, string>());
  return (request: object) => {
    const text = JSON.stringify(request);
    const key = keys.get(text) ?? newKey();
    keys.set(text, key);
    return { 'Idempotency-Key': key };
  };
}
