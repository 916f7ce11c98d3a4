import type { Job } from '@tidegate/definitions';
import { z } from 'zod';

/** It isn't strict, since `GET /jobs` has always accepted any query. */
export const jobFilterSchema = z.object({
  search: z.string().optional().describe('Only those with this in their name, description or tags.'),
  tag: z.string().optional().describe('Only those with this tag.'),
  paused: z.stringbool().optional().describe('Only those that are paused, or only the others.'),
});

export type JobFilter = z.output<typeof jobFilterSchema>;

/** A job with whether it is paused now. */
type ListedJob = Pick<Job, 'name' | 'description' | 'tags'> & { paused: boolean };

export function matchesJobFilter({ name, description, tags, paused }: ListedJob, filter: JobFilter): boolean {
  const text = [name, description ?? '', ...tags].join('\n').toLowerCase();
  const hasTag = filter.tag === undefined || tags.some((tag) => tag.toLowerCase() === filter.tag?.toLowerCase());
  return text.includes(filter.search?.toLowerCase() ?? '') && hasTag && paused === (filter.paused ?? paused);
}
