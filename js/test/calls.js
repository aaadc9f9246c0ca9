// Seeded random calls of each kernel that the plug-in replaces. Some are invalid.
import tf from '@tensorflow/tfjs-core';
import { range, sizeOf } from './chains.js';

function tensor(r, shape, dtype) {
  const Kind = { float32: Float32Array, int32: Int32Array, bool: Uint8Array }[dtype];
  const values = new Kind(sizeOf(shape)).map(() =>
    dtype === 'bool' ? r.word() & 1 : r.word() >> 8,
  );
  return tf.tensor(values, shape, dtype);
}

/** `x` makes a tensor, and `axis` may be negative. Each gives the inputs and the attributes. */
const CALLS = {
  Transpose({ r, x, shape }) {
    const kept = r.between(0, shape.length);
    return [{ x: x() }, { perm: [...range(kept), ...r.shuffled(range(shape.length).slice(kept))] }];
  },
  FlipLeftRight: ({ x, image }) => [{ image: x(image) }, {}],
  Reverse: ({ r, x, axis }) => [
    { x: x() },
    { dims: r.pick([axis, [axis], [axis, -1], [], undefined]) },
  ],
  Concat: ({ r, x, shape, axis }) => [
    range(r.between(1, 5)).map(() =>
      x(shape.with(axis, r.pick([0, 1, 3, shape.at(axis)])), r.word() % 30 ? undefined : 'int32'),
    ),
    { axis },
  ],
  Pack: ({ r, x, shape }) => [
    range(r.between(1, 5)).map(() => x()),
    { axis: r.between(-1, shape.length) },
  ],
  Unpack: ({ x, shape, axis }) => [{ value: x(shape.with(axis, shape.at(axis) % 11)) }, { axis }],
  SplitV({ r, x, shape, axis }) {
    const extent = 2 * shape.at(axis);
    const cut = r.between(0, extent);
    const how = r.pick([1, 2, 2, 3, [cut, -1], [-1, cut], [cut, 0, extent - cut], [cut, 1]]);
    return [{ x: x(shape.with(axis, extent)) }, { numOrSizeSplits: how, axis }];
  },
  Slice({ r, x, shape }) {
    const begin = shape
      .slice(0, r.between(1, shape.length))
      .map(extent => r.between(0, extent >> 1));
    const size = begin.map((start, i) =>
      r.pick([-1, 1, r.between(0, shape[i] - start), shape[i] >> 1]),
    );
    return [{ x: x() }, r.word() % 9 ? { begin, size } : { begin: 1, size: shape[0] }];
  },
  StridedSlice({ r, x, shape }) {
    const some = shape.slice(0, r.between(1, shape.length));
    const strides = some.map(() => r.pick([1, 1, 2, -1, -2, 3]));
    const bound = sign =>
      some.map((extent, i) =>
        r.pick([
          r.between(-extent - 1, extent + 1),
          sign * strides[i] > 0 ? extent - 1 : 0,
          sign * strides[i] > 0 ? -1 : 1,
        ]),
      );
    const mask = odds => (r.word() % odds ? 0 : r.between(0, 2 ** some.length - 1));
    return [
      { x: x() },
      {
        begin: bound(-1),
        end: bound(1),
        strides,
        beginMask: mask(2),
        endMask: mask(2),
        ellipsisMask: mask(6),
        newAxisMask: mask(4),
        shrinkAxisMask: strides.every(s => s === 1) ? mask(1) : 0,
      },
    ];
  },
  Tile: ({ r, x, shape }) => [
    { x: x() },
    { reps: shape.map(() => r.pick([1, 1, 1, 1, 2, 2, 3, 0])) },
  ],
  PadV2: ({ r, x, shape }) => [
    { x: x() },
    {
      paddings: shape.map(() => [r.pick([0, 0, 2]), r.pick([0, 0, 1])]),
      constantValue: r.pick([0, -0, 1, -2.7, NaN, 1e40, 2 ** 32 + 5, true]),
    },
  ],
  MirrorPad: ({ r, x, shape }) => [
    { x: x() },
    {
      paddings: shape.map(extent =>
        [0, 0].map(() => Math.min(r.pick([0, 0, 1, 3]), Math.max(extent - 1, 0))),
      ),
      mode: r.pick(['reflect', 'symmetric']),
    },
  ],
  DepthToSpace({ r, x, image }) {
    const blockSize = r.between(2, 3);
    const shape = image.with(3, blockSize ** 2 * r.between(1, 3));
    return [{ x: x(shape, 'float32') }, { blockSize, dataFormat: r.word() % 9 ? 'NHWC' : 'NCHW' }];
  },
  SpaceToBatchND({ r, x, image }) {
    const blockShape = range(r.between(1, 2)).map(() => r.between(1, 3));
    const paddings = blockShape.map((block, i) => [1, block - ((image[i + 1] + 1) % block)]);
    return [{ x: x(image) }, { blockShape, paddings }];
  },
  BatchToSpaceND({ r, x, image }) {
    const blockShape = range(r.between(1, 2)).map(() => r.between(1, 3));
    const crops = blockShape.map(() => [r.between(0, 1), r.between(0, 1)]);
    return [{ x: x(image.with(0, sizeOf(blockShape) * r.between(1, 2))) }, { blockShape, crops }];
  },
  GatherV2({ r, x, shape, axis }) {
    const batchDims = r.between(0, (axis + shape.length) % shape.length);
    const indexShape = [
      ...shape.slice(0, batchDims),
      ...range(r.between(0, 2)).map(() => r.between(1, 4)),
    ];
    const [low, high] = r.word() % 9 ? [0, Math.max(shape.at(axis) - 1, 0)] : [-1, shape.at(axis)];
    const indices = Int32Array.from(range(sizeOf(indexShape)), () => r.between(low, high));
    return [
      { x: x(), indices: tf.tensor(indices, indexShape, 'int32') },
      { axis, batchDims },
    ];
  },
};

export const KERNELS = Object.keys(CALLS);

/** Over about so many elements. */
export function randomCall(kernel, r, elements) {
  const shape = r.shape(r.between(1, 4), elements);
  if (r.word() % 25 === 0) shape[r.between(0, shape.length - 1)] = 0;
  const usual = r.pick(['float32', 'float32', 'int32', 'bool']);
  return CALLS[kernel]({
    r,
    shape,
    image: r.shape(4, elements),
    axis: r.between(-shape.length, shape.length - 1),
    x: (its = shape, dtype = usual) => tensor(r, its, dtype),
  });
}
