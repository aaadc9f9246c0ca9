/**
 * Rearranges tensors at the speed of a copy, bit for bit as NumPy does.
 * @module restride
 */
import { core, memory } from './core.js';
import { readOptions, type PlanOptions, type RunOptions } from './options.js';
import { CorePlan, type Plan, type Result } from './plan.js';
import type { Layout, Tensor, TensorLike } from './tensor.js';

export type { DType, TypedArray } from './dtype.js';
export { RestrideError, type Status } from './error.js';
export type { Backend, PlanOptions, RunOptions } from './options.js';
export type { Plan, Result } from './plan.js';
export type { Layout, Tensor, TensorLike } from './tensor.js';

/** The library's version, such as `'0.1.0'`. */
export const version: string = memory.text(core.rst_version());

/**
 * Plans a NumPy expression over named inputs, of which only the types and shapes are read.
 * Where it gives a list, say so for the types: `plan<Tensor[]>('split(x, 2)', { x })`.
 */
export function plan<R extends Result = Tensor>(
  expression: string,
  inputs: Readonly<Record<string, Layout | TensorLike>>,
  options?: PlanOptions,
): Plan<NoInfer<R>> {
  return new CorePlan<R>(expression, inputs, readOptions(options, ['backend', 'packed']));
}

/** Plans an expression, runs it once, and frees the plan. */
export function run<R extends Result = Tensor>(
  expression: string,
  inputs: Readonly<Record<string, TensorLike>>,
  options?: PlanOptions & RunOptions,
): NoInfer<R> {
  const { out, ...rest } = readOptions(options, ['backend', 'packed', 'out']);
  const once = new CorePlan<R>(expression, inputs, rest);
  try {
    return once.run(inputs, { out });
  } finally {
    once.free();
  }
}

/** The bytes of WebAssembly's memory that are in use, and that it has grown to. */
export function memoryUsage(): { used: number; reserved: number } {
  return { used: core.allocated() >>> 0, reserved: memory.view.byteLength };
}
