import { describe, RestrideError } from './error.js';
import { fieldsOf, type TensorLike } from './tensor.js';

/** `reference` is slow and plainly right. `gles-fragment` is WebGL 2. */
export type Backend = 'cpu' | 'reference' | 'gles-fragment';

export interface PlanOptions {
  /** `cpu` by default. */
  readonly backend?: Backend;
  /** For `gles-fragment`: whether a texel holds a 2 x 2 block, as by default, or one element. */
  readonly packed?: boolean;
}

export interface RunOptions {
  /** Where to write the result, which saves making new arrays. It may overlap an input. */
  readonly out?: TensorLike | readonly TensorLike[];
}

type Options = PlanOptions & RunOptions;

/** A misspelt option is refused, since ignoring it would change what runs. */
export function readOptions(given: unknown, known: readonly (keyof Options)[]): Options {
  const options = given === undefined ? {} : fieldsOf(given, 'options', `{ ${known.join(', ')} }`);
  for (const [name, value] of Object.entries(options)) {
    if (!(known as readonly string[]).includes(name)) {
      throw new RestrideError(
        'value',
        `there is no option ${describe(name)} here; there is: ${known.join(', ')}`,
      );
    }
    const type = name === 'backend' ? 'string' : name === 'packed' ? 'boolean' : undefined;
    if (type && value !== undefined && typeof value !== type) {
      throw new RestrideError(
        'type',
        `options: ${name} is ${describe(value)} but must be a ${type}`,
      );
    }
  }
  return options;
}
