// What each kernel's call comes to. TensorFlow.js's own helpers read the attributes, so a call means
// here what it means there.
import { backend_util, slice_util, util } from '@tensorflow/tfjs-core';
import type * as tf from '@tensorflow/tfjs-core';
import type { Attribute } from '../registry.js';
import { sameShape, sizeOf } from '../tensor.js';

export type Some<T> = readonly [T, ...T[]];

export interface Job {
  /** The attributes for the registry, where they are not the call's own. */
  attributes?: Record<string, Attribute>;
  /** How many leading axes the kernel leaves alone. */
  batchRank?: number;
  /** How many elements the stock kernel visits, if not those of the inputs. */
  visits?: number;
  /** How many more the result has, which it gets at next to no cost. */
  fills?: number;
  /** Of the outputs of a join or a split. */
  shapes?: number[][];
}

export interface Kernel {
  /** What the stock kernel takes for each element that it visits, on the low side. */
  nanoseconds: number;
  /** Whether a job may have more `visits` than its inputs have elements. */
  grows?: true;
  givesList?: true;
  /**
   * Nothing if the result is not restride's to make, because the stock kernel shares its input's
   * storage or has its own idea of the call. It may throw as that kernel does.
   */
  job(attrs: never, inputs: Some<tf.TensorInfo>): Job | undefined;
}

/** How many from the start pass a test. */
function leading<T>(items: readonly T[], test: (item: T, index: number) => boolean): number {
  const failed = items.findIndex((item, i) => !test(item, i));
  return failed < 0 ? items.length : failed;
}

function axisOf(axis: number, shape: number[]): number {
  const [along] = util.parseAxisParam([axis], shape);
  return along ?? 0;
}

function paddedSize(shape: readonly number[], paddings: readonly [number, number][]): number {
  return sizeOf(paddings.map(([before, after], i) => before + (shape[i] ?? 0) + after));
}

function unpadded(paddings: readonly [number, number][]): number {
  return leading(paddings, ([before, after]) => !before && !after);
}

/** Parts are shared if there is one row, or if one is the whole. */
function parted({ shape }: tf.TensorInfo, axis: number, extents: number[][]): Job | undefined {
  const batch = shape.slice(0, axis);
  const shapes = extents.map(extent => [...batch, ...extent, ...shape.slice(axis + 1)]);
  const isShared = sizeOf(batch) === 1 || shapes.some(part => sizeOf(part) === sizeOf(shape));
  return isShared ? undefined : { batchRank: axis, shapes };
}

/** Mixed types are cast there by JavaScript's rules, and a lone part is shared. */
function joined(parts: Some<tf.TensorInfo>, axis: number, shape: number[]): Job | undefined {
  if (parts.some(({ dtype }) => dtype !== parts[0].dtype)) return undefined;
  if (parts.filter(part => sizeOf(part.shape)).length < 2) return undefined;
  // With one row, the stock kernel copies each part at once.
  return {
    batchRank: axis,
    shapes: [shape],
    visits: sizeOf(shape.slice(0, axis)) > 1 ? undefined : 0,
  };
}

export const KERNELS: Record<string, Kernel> = {
  Transpose: {
    nanoseconds: 20,
    job: ({ perm }: tf.TransposeAttrs) => ({ batchRank: leading(perm, (axis, i) => axis === i) }),
  },

  FlipLeftRight: { nanoseconds: 2.5, job: () => ({ batchRank: 2 }) },

  Reverse: {
    nanoseconds: 40,
    job({ dims }: tf.ReverseAttrs, [{ shape }]) {
      const axes = util.parseAxisParam(dims, shape);
      return shape.length
        ? { attributes: { dims: axes }, batchRank: Math.min(shape.length, ...axes) }
        : undefined;
    },
  },

  Concat: {
    nanoseconds: 2,
    job({ axis }: tf.ConcatAttrs, parts) {
      const along = axisOf(axis, parts[0].shape);
      const shapes = parts.map(({ shape }) => shape);
      backend_util.assertParamsConsistent(shapes, along);
      return joined(parts, along, backend_util.computeOutShape(shapes, along));
    },
  },

  Pack: {
    nanoseconds: 2,
    job({ axis }: tf.PackAttrs, parts) {
      const shape = [...parts[0].shape];
      const along = axisOf(axis, [...shape, 1]);
      if (!parts.every(part => sameShape(part.shape, shape))) return undefined;
      shape.splice(along, 0, parts.length);
      return joined(parts, along, shape);
    },
  },

  SplitV: {
    nanoseconds: 100,
    givesList: true,
    job({ numOrSizeSplits: how, axis }: tf.SplitVAttrs, [x]) {
      const along = axisOf(axis, x.shape);
      const sizes = backend_util.prepareSplitSize(
        x,
        typeof how === 'number' ? how : [...how],
        along,
      );
      if (!sizes.every(size => Number.isInteger(size) && size >= 0)) return undefined;
      const job = parted(
        x,
        along,
        sizes.map(size => [size]),
      );
      return job && { ...job, attributes: { numOrSizeSplits: sizes, axis } };
    },
  },

  Unpack: {
    nanoseconds: 100,
    givesList: true,
    job({ axis }: tf.UnpackAttrs, [x]) {
      const along = axisOf(axis, x.shape);
      return parted(x, along, new Array<number[]>(x.shape[along] ?? 0).fill([]));
    },
  },

  Slice: {
    nanoseconds: 40,
    job(attrs: tf.SliceAttrs, [x]) {
      const [begin = [], size = []] = slice_util.parseSliceParams(x, attrs.begin, attrs.size);
      return slice_util.isSliceContinous(x.shape, begin, size)
        ? undefined
        : { attributes: { begin, size }, visits: sizeOf(size) };
    },
  },

  StridedSlice: {
    nanoseconds: 40,
    grows: true,
    job(attrs: tf.StridedSliceAttrs, [{ shape }]) {
      const { isIdentity, sliceDim0, isSimpleSlice, finalShape, begin, end, strides } =
        slice_util.sliceInfo(
          shape,
          attrs.begin,
          attrs.end,
          attrs.strides,
          attrs.beginMask,
          attrs.endMask,
          attrs.ellipsisMask,
          attrs.newAxisMask,
          attrs.shrinkAxisMask,
        );
      const isBox = sliceDim0 || isSimpleSlice;
      const isShared =
        isIdentity ||
        (isBox &&
          slice_util.isSliceContinous(
            shape,
            begin,
            slice_util.computeOutShape(begin, end, strides),
          ));
      if (isShared || !sizeOf(finalShape)) return undefined;
      // The stock kernel picks wrong elements when it drops an axis of anything but a box.
      return { visits: !isBox && attrs.shrinkAxisMask ? Infinity : sizeOf(finalShape) };
    },
  },

  Tile: {
    nanoseconds: 20,
    grows: true,
    job: ({ reps }: tf.TileAttrs, [{ shape }]) => ({
      batchRank: leading(reps, count => count === 1),
      visits: sizeOf(shape) * sizeOf(reps),
    }),
  },

  PadV2: {
    nanoseconds: 20,
    job({ paddings, constantValue }: tf.PadV2Attrs, [x]) {
      // As the stock kernel's array takes it, which is left at +0 for either zero.
      const value = util.getTypedArrayFromDType(x.dtype as tf.NumericDataType, 1);
      if (constantValue !== 0) value[0] = constantValue;
      const attributes = { paddings: paddings.flat(), constantValue: { real: value[0] ?? 0 } };
      const fills = paddedSize(x.shape, paddings) - sizeOf(x.shape);
      return { attributes, batchRank: unpadded(paddings), fills };
    },
  },

  MirrorPad: {
    nanoseconds: 20,
    grows: true,
    job: ({ paddings }: tf.MirrorPadAttrs, [{ shape }]) => ({
      batchRank: unpadded(paddings),
      visits: paddedSize(shape, paddings),
    }),
  },

  DepthToSpace: {
    nanoseconds: 2.5,
    job: ({ dataFormat }: tf.DepthToSpaceAttrs) =>
      dataFormat === 'NHWC' ? { batchRank: 1 } : undefined,
  },

  SpaceToBatchND: { nanoseconds: 40, job: () => ({}) },

  BatchToSpaceND: { nanoseconds: 20, job: () => ({}) },

  GatherV2: {
    nanoseconds: 20,
    grows: true,
    job({ axis, batchDims }: Partial<tf.GatherV2Attrs>, [x, indices]) {
      if (!indices) return undefined;
      const { outputShape } = backend_util.segment_util.collectGatherOpShapeInfo(
        x,
        indices,
        axisOf(axis ?? NaN, x.shape),
        batchDims ?? 0,
      );
      return sizeOf(outputShape) ? { visits: sizeOf(outputShape) } : undefined;
    },
  },
};
