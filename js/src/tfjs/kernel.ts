// Runs a call in restride where that is right and worth it.
import type { MathBackendCPU } from '@tensorflow/tfjs-backend-cpu';
import type { KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import { emptyArray, typeNamed, typesOf, type TypedArray } from '../dtype.js';
import { RestrideError } from '../error.js';
import { runKernel, type Attribute, type Operand, type Output } from '../registry.js';
import { sizeOf } from '../tensor.js';
import type { Job, Kernel, Some } from './jobs.js';
import { moveRows } from './rows.js';

type Arguments = Parameters<KernelFunc>[0];
type TfjsBackend = Pick<MathBackendCPU, 'data' | 'makeTensorInfo'>;

/** What a call to the module takes, in nanoseconds: once, and for each of the others. */
const COST = { call: 16_000, tensor: 1500, elementIn: 0.5, fill: 4 };

/** The bytes from which a piece of a row is better copied where it is. */
const LONG_PIECE = 1024;

/** A bool is a byte there, which may hold any value. */
const TYPES = new Map([
  ['float32', typeNamed('float32')],
  ['int32', typeNamed('int32')],
  ['bool', typeNamed('uint8')],
]);

function isFilled<T>(items: readonly (T | undefined)[]): items is Some<T> {
  return items.length > 0 && !items.includes(undefined);
}

function jobOf(kernel: Kernel, attrs: object, infos: Some<TensorInfo>, always: boolean) {
  const elements = infos.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  const isWorthIt = ({ visits = elements, fills = 0, shapes }: Job) => {
    const tensors = infos.length + (shapes?.length ?? 1);
    const cost = COST.call + tensors * COST.tensor + elements * COST.elementIn + fills * COST.fill;
    return always || visits * kernel.nanoseconds > cost;
  };
  if (!kernel.grows && !isWorthIt({})) return undefined; // tiny, so soon settled
  try {
    const job = kernel.job(attrs as never, infos);
    return job && isWorthIt(job) ? job : undefined;
  } catch {
    return undefined; // an invalid call, which the stock kernel will refuse in its own words
  }
}

function operandOf(name: string, info: TensorInfo, backend: TfjsBackend): Operand | undefined {
  const { dataId, dtype, shape } = info;
  const type = TYPES.get(dtype);
  if (!type) return undefined;
  const size = sizeOf(shape);
  const data = size ? (backend.data.get(dataId).values as TypedArray) : emptyArray(type, 0);
  // Some stock kernels leave another kind of array than the tensor's type says.
  return typesOf(data).includes(type) && data.length === size
    ? { name, type, shape, data }
    : undefined;
}

/** Nothing if a number in one is not whole. */
function attributesOf(given: object): Record<string, Attribute> | undefined {
  const attributes: Record<string, Attribute> = {};
  for (const [name, value] of Object.entries(given) as [string, Attribute | null | undefined][]) {
    if (value === undefined || value === null) continue;
    const list = Array.isArray(value) ? (value as number[][]).flat() : undefined;
    const isPlain = typeof value === 'string' || (typeof value === 'object' && 'real' in value);
    if (!isPlain && !(list ?? [value]).every(Number.isSafeInteger)) return undefined;
    attributes[name] = list ?? value;
  }
  return attributes;
}

function perform(name: string, job: Job, attrs: object, inputs: Some<Operand>, always: boolean) {
  const bytes = inputs.reduce((sum, { data }) => sum + data.byteLength, 0);
  const batchRank = bytes ? (job.batchRank ?? 0) : 0;
  const tensorCount = inputs.length + (job.shapes?.length ?? 1);
  const rows = sizeOf(inputs[0].shape.slice(0, batchRank));
  if (!always && job.shapes && bytes >= rows * (tensorCount - 1) * LONG_PIECE) {
    return moveRows(inputs, job.shapes, rows);
  }
  const attributes = attributesOf(job.attributes ?? attrs);
  return attributes && runKernel({ kernel: name, inputs, attributes, batchRank, tensorCount });
}

/** The results, or nothing if the call is for the kernel that was replaced. */
export function attempt(name: string, kernel: Kernel, args: Arguments, always: boolean) {
  const { attrs = {} } = args;
  const infos: readonly (TensorInfo | undefined)[] = Object.values(args.inputs);
  if (!isFilled(infos)) return undefined;
  const job = jobOf(kernel, attrs, infos, always);
  if (!job) return undefined;

  const backend = args.backend as TfjsBackend;
  const names = Array.isArray(args.inputs) ? [] : Object.keys(args.inputs);
  const inputs = infos.map((info, i) => operandOf(names[i] ?? '', info, backend));
  let outputs: Output[] | undefined;
  try {
    outputs = isFilled(inputs) ? perform(name, job, attrs, inputs, always) : undefined;
  } catch (error) {
    // The call is invalid, or too large for the module.
    if (!(error instanceof RestrideError)) throw error;
  }
  const results = outputs?.map(({ shape, data }) =>
    backend.makeTensorInfo(shape, infos[0].dtype, data as Float32Array),
  );
  return kernel.givesList ? results : results?.[0];
}
