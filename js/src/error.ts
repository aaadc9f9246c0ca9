/** In the order of C's `rst_status`, from 1. */
// prettier-ignore
export const STATUSES = [
  'value', 'axis', 'index', 'type', 'syntax', 'limit', 'unsupported', 'memory', 'system',
] as const;

/** What kind of thing went wrong. Later versions may add kinds. */
export type Status = (typeof STATUSES)[number];

/** A call that throws one has written nothing to its outputs. */
export class RestrideError extends Error {
  override readonly name = 'RestrideError';

  constructor(
    readonly status: Status,
    message: string,
    /** In the expression, from 1; otherwise 0. */
    readonly line = 0,
    /** In that line, from 1 and in code points; otherwise 0. */
    readonly column = 0,
  ) {
    super(message);
  }
}

/** A value from the caller, for a message. */
export function describe(value: unknown): string {
  if (Array.isArray(value)) {
    const items = value.slice(0, 8).map(item => (Array.isArray(item) ? '[...]' : describe(item)));
    return `[${items.join(', ')}${value.length > 8 ? ', ...' : ''}]`;
  }
  if (typeof value === 'string') return `'${value.slice(0, 40)}'`;
  if (typeof value === 'bigint') return `${value}n`;
  if (value === null || !['object', 'function'].includes(typeof value)) return String(value);
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
}
