import type { Schemas } from '../../api/client';
import { Notice } from '../../components/states';

export const NOT_USED = 'Not used by any dataset';

/** Names the tags that do nothing. One that resembles a tag in use is probably a slip, and gets a warning. */
export function UnusedTags({ tags }: { tags: Schemas['Rule']['unused_tags'] }) {
  return tags.map(({ tag, did_you_mean }) => (
    <Notice key={tag} tone={did_you_mean === null ? 'quiet' : 'warn'}>
      No dataset takes the tag "{tag}".{did_you_mean !== null && ` Did you mean "${did_you_mean}"?`}
    </Notice>
  ));
}
