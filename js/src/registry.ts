// Calls to the C library's registry of named kernels.
import { ATTRIBUTE, CALL, KINDS, NAMED_TENSOR } from './abi.js';
import { core, hooks, memory } from './core.js';
import { emptyArray, type ElementType, type TypedArray } from './dtype.js';
import type { Address } from './memory.js';
import { Scope, shapeAt } from './scope.js';
import { bytesIn, sizeOf, type Slot } from './tensor.js';

/** Numbers are whole unless they are marked, and a list of pairs is flat. */
export type Attribute = number | readonly number[] | string | { real: number };

export interface Operand extends Slot {
  name: string;
  data: TypedArray;
}

export interface KernelCall {
  kernel: string;
  /** Every output has the type of the first. */
  inputs: readonly [Operand, ...Operand[]];
  attributes: Readonly<Record<string, Attribute>>;
  /** How many leading axes all tensors share, and the kernel leaves alone. */
  batchRank: number;
  /** Inputs and outputs. */
  tensorCount: number;
}

export interface Output {
  shape: number[];
  data: TypedArray;
}

/** The inputs of a slab, and its outputs, stay in the cache between the copies and the kernel. */
const SLAB_BYTES = 1 << 20;

/** Each tensor has at least this much in a slab, since each slab is planned anew. */
const TENSOR_BYTES = 32 << 10;

const registry = core.rst_registry_new(0);

function setAttribute(at: Address, name: string, value: Attribute, scope: Scope): void {
  memory.setWord(at + ATTRIBUTE.name, scope.text(name));
  if (typeof value === 'number') {
    memory.setWord(at + ATTRIBUTE.kind, KINDS.integer);
    memory.setLong(at + ATTRIBUTE.integer, value);
  } else if (typeof value === 'string') {
    memory.setWord(at + ATTRIBUTE.kind, KINDS.text);
    memory.setWord(at + ATTRIBUTE.text, scope.text(value));
  } else if ('real' in value) {
    memory.setWord(at + ATTRIBUTE.kind, KINDS.real);
    memory.view.setFloat64(at + ATTRIBUTE.real, value.real, true);
  } else {
    memory.setWord(at + ATTRIBUTE.kind, KINDS.integers);
    scope.setDims(at + ATTRIBUTE.integers, value);
  }
}

/** An `rst_call` over buffers in the module, each for some items of the batch. */
class Slab {
  readonly inputs: Address[];
  readonly outputs: { shape: number[]; data: Address }[] = [];
  readonly #call: Address;
  readonly #name: Address;

  constructor(
    call: KernelCall,
    items: number,
    private readonly scope: Scope,
  ) {
    const tensors = scope.structs(NAMED_TENSOR, call.inputs.length);
    this.inputs = call.inputs.map(({ name, type, shape: whole }, i) => {
      const shape = whole.map((extent, axis) =>
        axis >= call.batchRank ? extent : axis ? 1 : items,
      );
      const at = tensors + i * NAMED_TENSOR.bytes;
      const data = scope.buffer(bytesIn({ type, shape }));
      if (name) memory.setWord(at + NAMED_TENSOR.name, scope.text(name));
      scope.setTensor(at + NAMED_TENSOR.tensor, type.code, shape, data);
      return data;
    });
    const entries = Object.entries(call.attributes);
    const attributes = scope.structs(ATTRIBUTE, entries.length);
    entries.forEach(([name, value], i) => {
      setAttribute(attributes + i * ATTRIBUTE.bytes, name, value, scope);
    });
    this.#name = scope.text(call.kernel);
    this.#call = scope.sized(CALL);
    memory.setWord(this.#call + CALL.inputs, tensors);
    memory.setLong(this.#call + CALL.inputCount, call.inputs.length);
    memory.setWord(this.#call + CALL.attributes, attributes);
    memory.setLong(this.#call + CALL.attributeCount, entries.length);
  }

  /** The first run finds the outputs' shapes. */
  run(type: ElementType): void {
    let index = 0;
    hooks.output = tensor => {
      if (index === this.outputs.length) {
        const shape = shapeAt(tensor);
        this.outputs.push({ shape, data: this.scope.tryBuffer(bytesIn({ type, shape })) });
      }
      return this.outputs[index++]?.data ?? 0;
    };
    try {
      this.scope.check(error => core.run_kernel(registry, this.#name, this.#call, error));
    } finally {
      hooks.output = undefined;
    }
  }
}

/**
 * Copies in, runs and copies out: a large batch in slabs of equal size, of which the last moves
 * back to fit.
 */
export function runKernel(call: KernelCall): Output[] {
  const [{ type, shape }] = call.inputs;
  const batch = shape.slice(0, call.batchRank);
  const total = sizeOf(batch);
  const bytes = call.inputs.reduce((sum, input) => sum + bytesIn(input), 0);
  const wanted = Math.ceil(bytes / Math.max(SLAB_BYTES, call.tensorCount * TENSOR_BYTES));
  const items = Math.ceil(total / Math.max(wanted, 1));

  return Scope.run(scope => {
    const slab = new Slab(call, items, scope);
    const results: Output[] = [];
    for (let next = 0; next < total; next += items) {
      const first = Math.min(next, total - items);
      call.inputs.forEach(({ type: { Array }, data }, i) => {
        const length = data.length / total;
        const part = data.subarray(first * length, (first + items) * length);
        memory.array(Array, slab.inputs[i] ?? 0, part.length).set(part as never);
      });
      slab.run(type);
      slab.outputs.forEach((output, i) => {
        const part = memory.array(type.Array, output.data, sizeOf(output.shape));
        const length = part.length / items;
        const result = (results[i] ??= {
          shape: [...batch, ...output.shape.slice(batch.length)],
          data: emptyArray(type, total * length),
        });
        result.data.set(part as never, first * length);
      });
    }
    return results;
  });
}
