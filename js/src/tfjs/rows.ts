// Joins and splits of long rows, which need no WebAssembly: each piece is one copy between arrays.
import { emptyArray, type TypedArray } from '../dtype.js';
import type { Operand, Output } from '../registry.js';
import { sizeOf } from '../tensor.js';

/** Each of `rows` rows of `whole` is a row of each part in turn. */
function exchange(whole: TypedArray, parts: readonly TypedArray[], rows: number, joins: boolean) {
  for (let row = 0, at = 0; row < rows; row++) {
    for (const part of parts) {
      const length = part.length / rows;
      const start = row * length;
      if (joins) whole.set(part.subarray(start, start + length) as never, at);
      else part.set(whole.subarray(at, at + length) as never, start);
      at += length;
    }
  }
}

/** There is one input or one output. */
export function moveRows(
  inputs: readonly [Operand, ...Operand[]],
  shapes: readonly number[][],
  rows: number,
): Output[] {
  const [{ type, data: first }] = inputs;
  const outputs = shapes.map(shape => ({ shape, data: emptyArray(type, sizeOf(shape)) }));
  const joined = inputs.length > 1 && outputs[0];
  if (joined)
    exchange(
      joined.data,
      inputs.map(({ data }) => data),
      rows,
      true,
    );
  else
    exchange(
      first,
      outputs.map(({ data }) => data),
      rows,
      false,
    );
  return outputs;
}
