// Tensors as callers give and get them.
import {
  TYPES,
  typeNamed,
  typesOf,
  type DType,
  type ElementType,
  type TypedArray,
} from './dtype.js';
import { describe, RestrideError } from './error.js';

/** A type and a shape, which is all that a plan needs to know. */
export interface Layout {
  readonly dtype: DType;
  readonly shape: readonly number[];
}

/** A result: elements in C order. */
export interface Tensor extends Layout {
  readonly data: TypedArray;
}

/** A tensor from the caller. */
export interface TensorLike {
  /** Any typed array, with the elements in C order. */
  readonly data: ArrayBufferView;
  /** By default the plan's; or where there is none yet, one axis. */
  readonly shape?: readonly number[];
  /** By default the plan's; or where there is none yet, that of `data`. */
  readonly dtype?: DType;
}

/** A layout that has been checked. */
export interface Slot {
  type: ElementType;
  shape: readonly number[];
}

export function sizeOf(shape: readonly number[]): number {
  return shape.includes(0) ? 0 : shape.reduce((product, extent) => product * extent, 1);
}

export function bytesIn({ type, shape }: Slot): number {
  return sizeOf(shape) * type.bytes;
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((extent, i) => extent === b[i]);
}

/** A plain object, as opposed to an array of any kind. */
export function fieldsOf(value: unknown, who: string, example: string): Record<string, unknown> {
  if (Object.prototype.toString.call(value) === '[object Object]') {
    return value as Record<string, unknown>;
  }
  throw new RestrideError(
    'type',
    `${who} must be an object such as ${example}, not ${describe(value)}`,
  );
}

function readShape(shape: unknown, who: string): number[] {
  const extents = Array.isArray(shape) ? Array.from<unknown>(shape) : [undefined];
  if (extents.every(extent => Number.isSafeInteger(extent) && (extent as number) >= 0)) {
    return extents as number[];
  }
  throw new RestrideError(
    'value',
    `${who}: shape is ${describe(shape)} but must be an array of whole numbers`,
  );
}

function readType(dtype: unknown, who: string): ElementType {
  const type = typeNamed(dtype);
  if (type) return type;
  throw new RestrideError(
    'type',
    `${who}: dtype is ${describe(dtype)} but must be one of ` +
      TYPES.map(({ name }) => name).join(', '),
  );
}

function readArray(data: unknown, who: string): [ArrayBufferView, ElementType] {
  const [usual] = typesOf(data);
  if (usual) return [data as ArrayBufferView, usual];
  throw new RestrideError('type', `${who}: data is ${describe(data)} but must be a typed array`);
}

/** Of a `Layout` or a `TensorLike`. */
export function readSlot(given: unknown, who: string): Slot {
  const { data, shape, dtype } = fieldsOf(given, who, '{ data, shape }');
  if (data === undefined) return { type: readType(dtype, who), shape: readShape(shape, who) };
  const [array, usual] = readArray(data, who);
  const type = dtype === undefined ? usual : readType(dtype, who);
  const length = Math.floor(array.byteLength / type.bytes);
  return { type, shape: shape === undefined ? [length] : readShape(shape, who) };
}

/** The array of a `TensorLike`, which must fill `slot`. */
export function readData(given: unknown, slot: Slot, who: string): ArrayBufferView {
  const { data, shape, dtype } = fieldsOf(given, who, '{ data, shape }');
  const { type } = slot;
  const [array] = readArray(data, who);
  if (dtype !== undefined && readType(dtype, who) !== type) {
    throw new RestrideError(
      'type',
      `${who} has dtype ${describe(dtype)} but must have '${type.name}'`,
    );
  }
  if (!typesOf(array).includes(type)) {
    throw new RestrideError(
      'type',
      `${who}: data is ${describe(array)} but ${type.name} is held in ${type.Array.name}s`,
    );
  }
  if (shape !== undefined && !sameShape(readShape(shape, who), slot.shape)) {
    throw new RestrideError(
      'value',
      `${who} has shape ${describe(shape)} but must have ${describe(slot.shape)}`,
    );
  }
  if (array.byteLength !== bytesIn(slot)) {
    const unit = type.Array.BYTES_PER_ELEMENT;
    throw new RestrideError(
      'value',
      `${who}: data has length ${array.byteLength / unit} but ` +
        `${type.name} of shape ${describe(slot.shape)} needs ${bytesIn(slot) / unit}`,
    );
  }
  return array;
}

export function checkApart(outputs: readonly ArrayBufferView[]): void {
  const ends = new Map<ArrayBufferLike, { end: number; index: number }>();
  const rising = [...outputs.entries()]
    .filter(([, array]) => array.byteLength)
    .sort(([, a], [, b]) => a.byteOffset - b.byteOffset);
  for (const [index, { buffer, byteOffset, byteLength }] of rising) {
    const last = ends.get(buffer);
    if (last && last.end > byteOffset) {
      throw new RestrideError('value', `out[${last.index}] and out[${index}] overlap`);
    }
    ends.set(buffer, { end: byteOffset + byteLength, index });
  }
}
