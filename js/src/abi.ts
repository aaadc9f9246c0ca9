// The structs of the public C headers, as wasm32 lays them out. They never change, or start with
// their size. core/exports.c checks the sizes.

export const ERROR = { bytes: 512, status: 0, line: 4, column: 8, message: 12 };
export const DIMS = { bytes: 16, values: 0, count: 8 };
export const TENSOR = { bytes: 40, data: 0, dtype: 8, rank: 16, shape: 24 };
export const RESULTS = { bytes: 12, values: 0, count: 4, isSequence: 8 };
export const OPTIONS = { bytes: 40, backend: 4, gles: 32 };

export const GLES_OPTIONS = { bytes: 48, textureMemory: 32 };
export const GL_TEXTURE = 2;
export const GL_PACKED = 3;
export const GLES_IS_LOST = 6;

export const NAMED_TENSOR = { bytes: 48, name: 0, tensor: 8 };
export const ATTRIBUTE = {
  bytes: 48,
  name: 0,
  kind: 4,
  integer: 8,
  integers: 16,
  real: 32,
  text: 40,
};
export const KINDS = { integer: 1, integers: 2, real: 3, text: 4 };
export const CALL = { bytes: 48, inputs: 4, inputCount: 8, attributes: 16, attributeCount: 24 };
