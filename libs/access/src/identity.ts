/** The roles of tokens. Each role can do all that the roles before it can. */
export const ROLES = ['viewer', 'developer', 'operator', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** Whether one role can do all that another can. */
export function includesRole(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

/** What a token, or a group of people, may do and see. */
export interface Grant {
  role: Role;
  read_rows: boolean;
  /** The only tables and views whose rows may be read, as names or patterns. Null stands for all. */
  tables: string[] | null;
  /** Whether only rows that gates have passed may be read. */
  passed_only: boolean;
}

/** Whom a request stands for. */
export interface Identity extends Grant {
  name: string;
}
