/** `{{tasks.KEY.values.NAME}}`, as Lakeflow writes it. */
const REFERENCE = /\{\{\s*tasks\.([\w-]+)\.values\.(\w+)\s*\}\}/g;

/** A use of a value that an earlier task hands on. */
export interface ValueReference {
  task: string;
  name: string;
}

export function referencesIn(text: string): ValueReference[] {
  return [...text.matchAll(REFERENCE)].map(([, task = '', name = '']) => ({ task, name }));
}

/** Whether a text is one reference, and nothing else. */
export function isReference(text: string): boolean {
  return referencesIn(text).length === 1 && text.replace(REFERENCE, '').trim() === '';
}

/** Whether a text has something that is meant as a reference, and isn't written as one. */
export function hasMiswrittenReference(text: string): boolean {
  return /\{\{\s*tasks?\./.test(text.replace(REFERENCE, ''));
}

/** Puts each reference's value in its place. A value is taken as it is, and is never searched for further references. */
export function fillReferences(text: string, valueOf: (reference: ValueReference) => string): string {
  return text.replace(REFERENCE, (_, task: string, name: string) => valueOf({ task, name }));
}
