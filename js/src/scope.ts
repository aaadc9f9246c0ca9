// Arguments for C, which are freed together.
import { DIMS, ERROR, TENSOR } from './abi.js';
import { core, memory } from './core.js';
import { describe, RestrideError, STATUSES } from './error.js';
import type { Address } from './memory.js';

const CACHE_LINE = 64;

/** C's `PTRDIFF_MAX`. */
const LARGEST = 2 ** 31 - 1;

export class Scope {
  readonly #blocks: Address[] = [];

  static run<T>(body: (scope: Scope) => T): T {
    const scope = new Scope();
    try {
      return body(scope);
    } finally {
      for (const block of scope.#blocks) core.free(block);
    }
  }

  /** Undefined bytes from the start of a cache line, or 0 if there is no room. */
  tryBuffer(bytes: number): Address {
    const size = (Math.ceil(bytes / CACHE_LINE) || 1) * CACHE_LINE;
    const block = bytes <= LARGEST ? core.aligned_alloc(CACHE_LINE, size) >>> 0 : 0;
    this.#blocks.push(block);
    return block;
  }

  buffer(bytes: number): Address {
    const block = this.tryBuffer(bytes);
    if (block) return block;
    throw new RestrideError(
      'memory',
      `out of memory: could not allocate ${bytes} bytes; ` +
        "a run's inputs and outputs must fit WebAssembly's 4 GiB together",
    );
  }

  /** A copy of an array. */
  bytes(array: ArrayBufferView): Address {
    const block = this.buffer(array.byteLength);
    if (array.byteLength) memory.array(Uint8Array, block, array.byteLength).set(bytesOf(array));
    return block;
  }

  /** Zeroed structs. */
  structs({ bytes }: { bytes: number }, count = 1): Address {
    const block = this.buffer(bytes * count);
    memory.array(Uint8Array, block, bytes * count).fill(0);
    return block;
  }

  /** A struct that starts with its own size. */
  sized(struct: { bytes: number }): Address {
    const block = this.structs(struct);
    memory.setWord(block, struct.bytes);
    return block;
  }

  text(text: string): Address {
    if (text.includes('\0')) {
      throw new RestrideError('value', `${describe(text.replaceAll('\0', '\\0'))} has a NUL`);
    }
    const capacity = 3 * text.length + 1;
    const block = this.buffer(capacity);
    memory.setText(block, text, capacity);
    return block;
  }

  longs(values: readonly number[]): Address {
    const block = this.buffer(8 * values.length);
    values.forEach((value, i) => {
      memory.setLong(block + 8 * i, value);
    });
    return block;
  }

  setDims(at: Address, values: readonly number[]): void {
    memory.setWord(at + DIMS.values, this.longs(values));
    memory.setLong(at + DIMS.count, values.length);
  }

  setTensor(at: Address, dtype: bigint, shape: readonly number[], data: Address): void {
    memory.setWord(at + TENSOR.shape, this.longs(shape));
    memory.setWord(at + TENSOR.rank, shape.length);
    memory.setWord(at + TENSOR.data, data);
    memory.view.setBigInt64(at + TENSOR.dtype, dtype, true);
  }

  /** Calls a function that fills an `rst_error`, and throws what it reports. */
  check<T>(call: (error: Address) => T): T {
    const error = this.buffer(ERROR.bytes);
    const result = call(error);
    const status = memory.word(error + ERROR.status);
    if (!status) return result;
    throw new RestrideError(
      STATUSES[status - 1] ?? 'system',
      memory.text(error + ERROR.message),
      memory.word(error + ERROR.line),
      memory.word(error + ERROR.column),
    );
  }
}

export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** Of an `rst_tensor`. */
export function shapeAt(tensor: Address): number[] {
  const shape = memory.word(tensor + TENSOR.shape);
  return Array.from({ length: memory.word(tensor + TENSOR.rank) }, (_, i) =>
    Number(memory.long(shape + 8 * i)),
  );
}
