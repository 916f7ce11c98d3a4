import { navigate, usePathname, useSearch } from 'wouter/use-browser-location';

// The router decodes the address once by itself, and URLSearchParams would decode it a second time, which loses text
// such as "%card%". These hooks give it the address escaped once more, so that pages get it as it is in the browser.

const escaped = (text: string) => text.replaceAll('%', '%25');

export const useEncodedPath = (): [string, typeof navigate] => [escaped(usePathname()), navigate];

export const useEncodedSearch = () => escaped(useSearch());

/** The name that a part of the path stands for. A part that is badly encoded stands for itself. */
export function decodePart(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
