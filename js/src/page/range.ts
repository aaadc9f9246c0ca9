// The range of a tensor's values.
import { run, type Tensor, type TypedArray } from '../index.js';

export interface Range {
  /** Of the finite values. If there are none, `low` is above `high`. */
  low: number | bigint;
  high: number | bigint;
  /** NaNs and infinities. */
  others: number;
}

/** A loop that sees one kind of array is many times faster, so numbers pass through this one. */
const chunk = new Float64Array(1 << 12);

function rangeOfNumbers(data: Exclude<TypedArray, BigInt64Array | BigUint64Array>): Range {
  let [low, high, others] = [Infinity, -Infinity, 0];
  for (let start = 0; start < data.length; start += chunk.length) {
    const count = Math.min(chunk.length, data.length - start);
    chunk.set(data.subarray(start, start + count));
    for (let i = 0; i < count; i++) {
      const value = chunk[i] ?? NaN;
      if (!Number.isFinite(value)) {
        others++;
      } else {
        if (value < low) low = value;
        if (value > high) high = value;
      }
    }
  }
  return { low, high, others };
}

function rangeOfBigInts(data: Iterable<bigint>): Range {
  const range: Range = { low: Infinity, high: -Infinity, others: 0 };
  for (const value of data) {
    if (value < range.low) range.low = value;
    if (value > range.high) range.high = value;
  }
  return range;
}

/** Of any type but a complex one. */
export function rangeOf(x: Tensor): Range {
  const { data } = x.dtype.endsWith('float16') ? run("x.astype('float32')", { x }) : x;
  return data instanceof BigInt64Array || data instanceof BigUint64Array
    ? rangeOfBigInts(data)
    : rangeOfNumbers(data);
}

/** Integers in full, and other numbers to six digits. */
export function numberText(value: number | bigint): string {
  const isWhole = typeof value === 'bigint' || Number.isSafeInteger(value);
  return String(isWhole ? value : Number(value.toPrecision(6)));
}

export function rangeText({ low, high, others }: Range): string {
  if (low > high) return 'no finite values';
  const finite = `values from ${numberText(low)} to ${numberText(high)}`;
  return others ? `${finite}, and ${others} NaN or infinite` : finite;
}
