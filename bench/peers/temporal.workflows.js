import { proxyActivities } from '@temporalio/workflow';

const { one } = proxyActivities({ startToCloseTimeout: '1 minute' });

// Each gives the number of activities that it has run.

export async function chain(length) {
  let done = 0;
  while (done < length) done += await one();
  return done;
}

export async function fan(width) {
  const done = await Promise.all(Array.from({ length: width }, () => one()));
  return done.length + (await one());
}
