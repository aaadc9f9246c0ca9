// Seeded random jobs, and comparing back ends on them. Node and the browser both load this.

// prettier-ignore
export const ARRAYS = {
  bool: Uint8Array, int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  float16: Uint16Array, bfloat16: Uint16Array, float32: Float32Array, float64: Float64Array,
  complex64: Float32Array, complex128: Float64Array,
};
export const DTYPES = Object.keys(ARRAYS);
export const REALS = DTYPES.filter(dtype => !dtype.startsWith('complex'));

export const sizeOf = shape => shape.reduce((a, b) => a * b, 1);
export const range = count => Array.from({ length: count }, (_, i) => i);
export const bytesOf = data => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

export class Random {
  constructor(seed) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  word() {
    let x = (this.state = (this.state + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x ^ (x >>> 16)) >>> 0;
  }

  /** From `low` to `high`, both included. */
  between(low, high) {
    return low + (this.word() % (high - low + 1));
  }

  pick(items) {
    return items[this.word() % items.length];
  }

  shuffled(items) {
    return items
      .map(item => [this.word(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  }

  shape(rank, elements) {
    const shape = [];
    for (let left = elements; shape.length < rank; left /= shape.at(-1)) {
      const fair = left ** (1 / (rank - shape.length));
      shape.push(
        Math.max(
          1,
          this.pick([
            this.between(1, 9),
            this.between(1, Math.ceil(2 * fair)),
            Math.round(fair),
            2 ** Math.round(Math.log2(fair)),
          ]),
        ),
      );
    }
    return this.shuffled(shape);
  }

  /** Of random bits. */
  tensor(dtype, shape) {
    const data = new ARRAYS[dtype](sizeOf(shape) * (dtype.startsWith('complex') ? 2 : 1));
    const words = new Uint32Array(Math.ceil(data.byteLength / 4)).map(() => this.word());
    bytesOf(data).set(new Uint8Array(words.buffer, 0, data.byteLength));
    return { data: dtype === 'bool' ? data.map(byte => byte & 1) : data, shape, dtype };
  }
}

/** Each gives the text of one operation on `x`, which has that shape. */
const MOVES = [
  (r, x, shape) => `transpose(${x}, [${r.shuffled(range(shape.length))}])`,
  (r, x, shape) => `transpose(${x}, [${r.shuffled(range(shape.length))}])`,
  (r, x, shape, axis) => `flip(${x}, ${axis})`,
  (r, x, shape, axis) => `roll(${x}, ${r.between(-9, 9)}, ${axis})`,
  (r, x, shape, axis) =>
    `${x}[${':,'.repeat(axis)}${r.between(0, shape[axis] - 1)}::${r.pick([1, 2, 3, -1, -2])}]`,
  (r, x, shape, axis) => `repeat(${x}, ${r.between(2, 3)}, ${axis})`,
  (r, x, shape, axis) => `concatenate([${x}, flip(${x})], ${axis})`,
  (r, x) => `stack([${range(r.between(2, 9)).map(i => (i % 2 ? x : `flip(${x}, 0)`))}], -1)`,
  (r, x, shape, axis) =>
    `take(${x}, [${range(r.between(1, 20)).map(() => r.between(0, shape[axis] - 1))}], ${axis})`,
  (r, x, shape) =>
    `pad(${x}, [${shape.map(() => `(${r.between(0, 2)}, ${r.between(0, 1)})`)}], ` +
    `'${r.pick(['constant', 'edge', 'reflect', 'symmetric', 'wrap'])}')`,
  (r, x, shape) => `${x}.reshape([${r.shuffled(shape)}])`,
];

/** They make no NaN, whose payload would be free. */
function steps(r, x, shape) {
  const each = `array([${range(shape.at(-1)).map(() => r.between(1, 99) / 8)}], 'float32')`;
  let text = `${x}.astype('float32')`;
  for (let left = r.between(0, 3); left--;) {
    const constant = shape.at(-1) < 40 && r.word() % 2 ? each : r.between(1, 999) / 10;
    text = r.pick([
      `(${text} ${r.pick([...'+-*/'])} ${constant})`,
      `(${text} / ${constant})`,
      `rint(${text})`,
      `clip(${text}, -50, 100)`,
    ]);
  }
  return `${text}.astype('${r.pick(['float32', 'float32', 'float16', 'uint8', 'int8', 'int32'])}')`;
}

/** A chain of operations over about so many elements. */
export function randomJob({ plan }, seed, elements) {
  const r = new Random(seed);
  const hasSteps = r.word() % 3 === 0;
  const dtype = r.pick(hasSteps ? ['uint8', 'uint8', 'int16', 'int32'] : DTYPES);
  const inputs = { x: r.tensor(dtype, r.shape(r.between(1, 5), elements)) };
  let expression = 'x';
  let { shape } = inputs.x;
  for (let left = r.between(1, 3); left-- && sizeOf(shape) < 4 * elements;) {
    expression = r.pick(MOVES)(r, expression, shape, r.between(0, shape.length - 1));
    const planned = plan(expression, inputs, { backend: 'reference' });
    [{ shape }] = planned.outputs;
    planned.free();
  }
  if (hasSteps) expression = steps(r, expression, shape);
  if (r.word() % 4 === 0) expression = `array_split(${expression}, ${r.between(2, 9)}, -1)`;
  return { expression, inputs };
}

/** Throws unless both options give the same bytes. Returns how many those are. */
export function compare(
  { run },
  { expression, inputs },
  options,
  oracle = { backend: 'reference' },
) {
  const [got, wanted] = [options, oracle].map(each => [run(expression, inputs, each)].flat());
  let count = 0;
  wanted.forEach((tensor, i) => {
    const [a, b] = [bytesOf(got[i].data), bytesOf(tensor.data)];
    let at = 0;
    while (at < b.length && a[at] === b[at]) at++;
    if (at < b.length || a.length !== b.length) {
      const layouts = Object.values(inputs).map(({ dtype, shape }) => `${dtype} [${shape}]`);
      throw new Error(`${expression} on ${layouts}: output ${i} differs at byte ${at}`);
    }
    count += b.length;
  });
  return count;
}
