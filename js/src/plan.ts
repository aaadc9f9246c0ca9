// Plans: an expression over inputs of fixed types and shapes, to be run many times.
import { DIMS, OPTIONS, RESULTS, TENSOR } from './abi.js';
import { core, memory } from './core.js';
import { deviceFor } from './device.js';
import { emptyArray, TYPES } from './dtype.js';
import { describe, RestrideError } from './error.js';
import type { Address } from './memory.js';
import { readOptions, type PlanOptions, type RunOptions } from './options.js';
import { bytesOf, Scope, shapeAt } from './scope.js';
import {
  bytesIn,
  checkApart,
  fieldsOf,
  readData,
  readSlot,
  sizeOf,
  type Layout,
  type Slot,
  type Tensor,
  type TensorLike,
} from './tensor.js';

/** One tensor, or an array of them where the expression gives a list or a tuple. */
export type Result = Tensor | Tensor[];

export interface Plan<R extends Result = Tensor> {
  readonly inputs: Readonly<Record<string, Layout>>;
  readonly outputs: readonly Layout[];

  /** The inputs must have the planned names, types and shapes. */
  run(inputs: Readonly<Record<string, TensorLike>>, options?: RunOptions): R;

  /** For people: passes, kernels or shaders, bytes moved. The wording may change. */
  explain(): string;

  /** Gives the plan's memory back now. Otherwise that happens when it is collected. */
  free(): void;
}

const forgotten = new FinalizationRegistry<Address>(handle => {
  core.rst_plan_free(handle);
});

function layoutOf({ type, shape }: Slot): Layout {
  return Object.freeze({ dtype: type.name, shape: Object.freeze([...shape]) });
}

function readOutput(handle: Address, index: number, tensor: Address): Slot {
  core.rst_plan_output(tensor, handle, BigInt(index));
  const code = memory.long(tensor + TENSOR.dtype);
  const type = TYPES.find(known => known.code === code);
  if (type) return { type, shape: shapeAt(tensor) };
  throw new RestrideError(
    'type',
    `output ${index} has a byte order that no typed array has; ` +
      'use byteswap() on the native type instead',
  );
}

/** Fills an array of `rst_tensor`s. */
function tensorsAt(places: readonly (Slot & { data: Address })[], scope: Scope): Address {
  const tensors = scope.structs(TENSOR, places.length);
  places.forEach(({ type, shape, data }, i) => {
    scope.setTensor(tensors + i * TENSOR.bytes, type.code, shape, data);
  });
  return tensors;
}

export class CorePlan<R extends Result> implements Plan<R> {
  readonly inputs: Readonly<Record<string, Layout>>;
  readonly outputs: readonly Layout[];
  readonly #inputs = new Map<string, Slot>();
  readonly #outputs: Slot[] = [];
  #isSequence = false;
  #handle: Address = 0;

  constructor(expression: unknown, inputs: unknown, options: PlanOptions) {
    if (typeof expression !== 'string') {
      throw new RestrideError(
        'type',
        `the expression must be a string, not ${describe(expression)}`,
      );
    }
    const named = fieldsOf(inputs, 'inputs', '{ x: { data, shape } }');
    for (const [name, given] of Object.entries(named)) {
      this.#inputs.set(name, readSlot(given, `input '${name}'`));
    }
    const graph = core.rst_graph_new(0);
    try {
      Scope.run(scope => {
        this.#make(graph, expression, options, scope);
      });
    } catch (error) {
      this.free();
      throw error;
    } finally {
      core.rst_graph_free(graph);
    }
    forgotten.register(this, this.#handle, this);
    this.inputs = Object.freeze(
      Object.fromEntries(Array.from(this.#inputs, ([name, slot]) => [name, layoutOf(slot)])),
    );
    this.outputs = Object.freeze(this.#outputs.map(layoutOf));
  }

  #make(graph: Address, expression: string, { backend, packed }: PlanOptions, scope: Scope): void {
    const dims = scope.structs(DIMS);
    for (const [name, { type, shape }] of this.#inputs) {
      scope.setDims(dims, shape);
      core.rst_input(graph, scope.text(name), type.code, dims);
    }
    const results = scope.structs(RESULTS);
    core.rst_parse(results, graph, scope.text(expression));
    const values = memory.word(results + RESULTS.values);
    const count = memory.word(results + RESULTS.count);
    this.#isSequence = memory.word(results + RESULTS.isSequence) !== 0;

    const options = scope.sized(OPTIONS);
    memory.setWord(options + OPTIONS.backend, scope.text(backend ?? 'cpu'));
    if (backend === 'gles-fragment')
      memory.setWord(options + OPTIONS.gles, deviceFor(packed ?? true, scope));
    this.#handle = scope.check(error => core.rst_plan_new(values, BigInt(count), options, error));

    const tensor = scope.structs(TENSOR);
    for (let i = 0; i < count; i++) this.#outputs.push(readOutput(this.#handle, i, tensor));
  }

  #living(): Address {
    if (this.#handle) return this.#handle;
    throw new RestrideError('value', 'the plan has been freed');
  }

  #readInputs(inputs: unknown): (Slot & { array: ArrayBufferView })[] {
    const given = fieldsOf(inputs, 'inputs', '{ x: { data } }');
    const names = Object.keys(given);
    if (names.length !== this.#inputs.size || !names.every(name => this.#inputs.has(name))) {
      throw new RestrideError(
        'value',
        `the inputs are ${describe(names)} but must be ${describe([...this.#inputs.keys()])}`,
      );
    }
    return Array.from(this.#inputs, ([name, slot]) => ({
      ...slot,
      array: readData(given[name], slot, `input '${name}'`),
    }));
  }

  #readOut(out: unknown): ArrayBufferView[] {
    const count = this.#outputs.length;
    if (this.#isSequence && !(Array.isArray(out) && out.length === count)) {
      throw new RestrideError('value', `out is ${describe(out)} but must be an array of ${count}`);
    }
    const arrays = this.#outputs.map((slot, i) =>
      this.#isSequence
        ? readData((out as unknown[])[i], slot, `out[${i}]`)
        : readData(out, slot, 'out'),
    );
    checkApart(arrays);
    return arrays;
  }

  run(inputs: unknown, options?: RunOptions): R {
    const sources = this.#readInputs(inputs);
    const { out } = readOptions(options, ['out']);
    const targets = out === undefined ? [] : this.#readOut(out);
    const handle = this.#living();
    const tensors = Scope.run(scope => {
      const from = sources.map(slot => ({ ...slot, data: scope.bytes(slot.array) }));
      const to = this.#outputs.map(slot => ({ ...slot, data: scope.buffer(bytesIn(slot)) }));
      scope.check(error =>
        core.rst_plan_run(handle, tensorsAt(from, scope), tensorsAt(to, scope), error),
      );
      return to.map((place, i) => deliver(place, targets[i]));
    });
    return (this.#isSequence ? tensors : tensors[0]) as R;
  }

  explain(): string {
    const handle = this.#living();
    return Scope.run(scope => {
      const capacity = core.rst_plan_explain(handle, 0, 0) + 1;
      const text = scope.buffer(capacity);
      core.rst_plan_explain(handle, text, capacity);
      return memory.text(text);
    });
  }

  free(): void {
    forgotten.unregister(this);
    core.rst_plan_free(this.#handle);
    this.#handle = 0;
  }
}

/** Copies an output out of the module, into `target` or a new array. */
function deliver(place: Slot & { data: Address }, target: ArrayBufferView | undefined): Tensor {
  const { type, shape } = place;
  const data = target ?? emptyArray(type, sizeOf(shape));
  if (data.byteLength) bytesOf(data).set(memory.array(Uint8Array, place.data, data.byteLength));
  return { data: data as Tensor['data'], shape: [...shape], dtype: type.name };
}
