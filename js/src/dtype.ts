// Element types, and the typed arrays that hold them.
import { core } from './core.js';
import { undefinedBytes } from './platform.js';
import { Scope } from './scope.js';

/** The first type of each array is the one that it has by default. */
// prettier-ignore
const ARRAYS = {
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float32: Float32Array, float64: Float64Array,
  bool: Uint8Array, float16: Uint16Array, bfloat16: Uint16Array,
  complex64: Float32Array, complex128: Float64Array,
  float8_e4m3fn: Uint8Array, float8_e5m2: Uint8Array, float8_e4m3fnuz: Uint8Array,
  float8_e5m2fnuz: Uint8Array, float8_e8m0fnu: Uint8Array, float8_e4m3b11fnuz: Uint8Array,
  float8_e4m3: Uint8Array, float8_e3m4: Uint8Array,
};

/** NumPy's name for an element type. */
export type DType = keyof typeof ARRAYS;

/** What results are made of. */
export type TypedArray = InstanceType<(typeof ARRAYS)[DType]>;

export interface ElementType {
  name: DType;
  /** C's `rst_dtype`. */
  code: bigint;
  bytes: number;
  Array: {
    new (buffer: ArrayBuffer, offset?: number, length?: number): TypedArray;
    name: string;
    BYTES_PER_ELEMENT: number;
  };
}

export const TYPES = Object.entries(ARRAYS).map(([name, Array]) => {
  const code = Scope.run(scope => core.rst_dtype_from_name(scope.text(name)));
  return { name, code, bytes: Number(code >> 32n), Array } as ElementType;
});

export function typeNamed(name: unknown): ElementType | undefined {
  return TYPES.find(type => type.name === name);
}

/** The types that a value can hold. It goes by name, since an array may be of another realm. */
export function typesOf(data: unknown): ElementType[] {
  const kind = ArrayBuffer.isView(data) && ((data as TypedArray)[Symbol.toStringTag] as string);
  if (kind === 'Float16Array') return TYPES.filter(type => type.name === 'float16');
  return TYPES.filter(
    type => type.Array.name === (kind === 'Uint8ClampedArray' ? 'Uint8Array' : kind),
  );
}

/** Room for elements that the caller will write. */
export function emptyArray(type: ElementType, elements: number): TypedArray {
  return new type.Array(undefinedBytes(elements * type.bytes));
}
