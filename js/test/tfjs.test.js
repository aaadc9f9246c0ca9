// The plug-in, against the kernels that it replaces.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { beforeEach, test } from 'node:test';
import '@tensorflow/tfjs-backend-cpu';
import tf from '@tensorflow/tfjs-core';
import { KERNELS, randomCall } from './calls.js';
import { bytesOf, Random, range } from './chains.js';

const SCALE = Number(process.env.TEST_SCALE ?? 1);
const kernelsOf = backend => KERNELS.map(name => tf.getKernel(name, backend));

tf.env().set('IS_TEST', true); // which makes the engine look for leaks after each kernel
for (const kernelName of KERNELS)
  tf.registerKernel({ kernelName, backendName: 'webgl', kernelFunc() {} });
const stock = kernelsOf('cpu');
const webgl = kernelsOf('webgl');
const { calls, install, uninstall } = await import('restride/tfjs');
const imported = kernelsOf('cpu');
const { memoryUsage } = await import('restride');

tf.tidy(() => void tf.transpose(tf.zeros([100, 100]))); // the first call keeps a little

function reinstall(always) {
  uninstall();
  process.env.RESTRIDE_TFJS_ALWAYS = always ? '1' : '';
  install();
}

beforeEach(() => reinstall(false));

/** Which way the one call of a kernel that `body` makes goes. */
function routeOf(kernel, body) {
  const before = calls()[kernel];
  tf.tidy(() => void body());
  const after = calls()[kernel];
  assert.equal(after.restride + after.stock, before.restride + before.stock + 1);
  return after.restride > before.restride ? 'restride' : 'stock';
}

function outcome(kernel, inputs, attrs) {
  try {
    const results = tf.engine().runKernel(kernel, inputs, structuredClone(attrs));
    const buffers = Object.values(inputs).map(input => input.dataSync().buffer);
    const describe = y => ({
      shape: y.shape,
      dtype: y.dtype,
      bytes: bytesOf(y.dataSync()),
      shares: y.size > 0 && buffers.includes(y.dataSync().buffer),
    });
    return Array.isArray(results) ? results.map(describe) : describe(results);
  } catch (error) {
    return error.message;
  }
}

function checkCall(kernel, inputs, attrs, always) {
  uninstall();
  const wanted = outcome(kernel, inputs, attrs);
  reinstall(always);
  const shapes = Object.values(inputs).map(({ dtype, shape }) => `${dtype} [${shape}]`);
  assert.deepEqual(
    outcome(kernel, inputs, attrs),
    wanted,
    `${kernel} ${shapes} ${JSON.stringify(attrs)}`,
  );
}

test('the import replaces every kernel of cpu and none of webgl, and that can be undone', () => {
  assert.deepEqual(Object.keys(calls()).sort(), KERNELS.toSorted());
  assert.ok(imported.every((config, i) => config.kernelFunc !== stock[i].kernelFunc));
  assert.ok(kernelsOf('webgl').every((config, i) => config === webgl[i]));
  install();
  uninstall();
  assert.ok(kernelsOf('cpu').every((config, i) => config === stock[i]));
});

test('undoing leaves a later replacement alone', () => {
  const later = { ...stock[0] };
  tf.registerKernel(later);
  uninstall();
  assert.equal(kernelsOf('cpu')[0], later);
  tf.registerKernel(stock[0]);
});

test('it may come first, and TensorFlow.js may be required', () => {
  const program = `import('restride/tfjs').then(({ calls }) => {
    const tf = require('@tensorflow/tfjs-core');
    require('@tensorflow/tfjs-backend-cpu');
    tf.transpose(tf.zeros([300, 300]));
    console.log(calls().Transpose.restride);
  })`;
  const cwd = new URL('..', import.meta.url);
  assert.equal(
    execFileSync(process.execPath, ['-e', program], { cwd, stdio: 'pipe' }).toString(),
    '1\n',
  );
});

for (const kernel of KERNELS) {
  test(`${kernel} gives the stock kernel's bytes, sharing and errors`, () => {
    const { used } = memoryUsage();
    for (const [count, elements, always] of [
      [150, 50, true],
      [25, 10_000, false],
    ]) {
      const before = calls()[kernel].restride;
      for (const seed of range(count * SCALE)) {
        tf.tidy(() => checkCall(kernel, ...randomCall(kernel, new Random(seed), elements), always));
      }
      assert.ok(calls()[kernel].restride > before + (always ? count / 8 : 0), `always: ${always}`);
    }
    assert.deepEqual([tf.memory().numTensors, memoryUsage().used], [0, used]);
  });
}

test('a strided slice that drops an axis is right, where the stock kernel is not', () => {
  tf.tidy(() => {
    const x = tf.reshape(tf.range(0, 24), [2, 3, 4]);
    const y = tf.stridedSlice(x, [1, 1, 1], [2, 3, 4], [1, 1, 2], 0, 0, 0, 0, 0b010);
    assert.deepEqual(y.arraySync(), [[17, 19]]);
  });
});

test('large batches go in slabs, and long rows by plain copies', () => {
  const counting = shape =>
    tf.reshape(tf.range(0, tf.util.sizeFromShape(shape), 1, 'int32'), shape);
  for (const always of [true, false]) {
    tf.tidy(() => {
      const x = counting([7, 53, 101, 8]);
      const wide = counting([5, 3, 700]);
      for (const [kernel, inputs, attrs] of [
        ['Transpose', { x }, { perm: [0, 1, 3, 2] }],
        ['FlipLeftRight', { image: x }, {}],
        ['Concat', [x, counting([7, 53, 101, 0]), counting([7, 53, 101, 3])], { axis: -1 }],
        ['Pack', [x, x], { axis: 2 }],
        ['Tile', { x }, { reps: [1, 1, 2, 1] }],
        [
          'MirrorPad',
          { x },
          {
            paddings: [
              [0, 0],
              [1, 2],
              [0, 0],
              [0, 0],
            ],
            mode: 'reflect',
          },
        ],
        ['Unpack', { value: wide }, { axis: 1 }],
        ['SplitV', { x: wide }, { numOrSizeSplits: [2, 0, 1], axis: 1 }],
      ]) {
        const before = calls()[kernel].restride;
        checkCall(kernel, inputs, attrs, always);
        assert.equal(calls()[kernel].restride, before + 1);
      }
      const parts = tf.split(x, [1, 7], 3);
      uninstall();
      assert.deepEqual(tf.concat(parts, 3).dataSync(), x.dataSync());
      install();
    });
  }
});

test('size and speed choose the route, unless they are switched off', () => {
  const table = tf.zeros([2000, 500]);
  const routes = () => [
    routeOf('Transpose', () => tf.transpose(table)),
    routeOf('Transpose', () => tf.transpose(tf.zeros([4, 4]))),
    routeOf('GatherV2', () => tf.gather(table, [1, 2])),
    routeOf('Slice', () => tf.slice(table, [0, 0], [10, 10])),
    routeOf('Concat', () => tf.concat([table, table], 0)),
    routeOf('PadV2', () => tf.pad(tf.zeros([2000]), [[0, 500_000]])),
    routeOf('Tile', () => tf.tile(tf.zeros([2]), [50_000])),
  ];
  assert.deepEqual(routes(), ['restride', 'stock', 'stock', 'stock', 'stock', 'stock', 'restride']);
  reinstall(true);
  assert.deepEqual(routes(), range(7).fill('restride'));
  table.dispose();
});

test('strings, complex numbers and contiguous slices always go to the stock kernel', () => {
  reinstall(true);
  assert.equal(
    routeOf('Tile', () => tf.tile(tf.tensor(['a', 'b']), [2])),
    'stock',
  );
  assert.equal(
    routeOf('Concat', () => tf.concat([tf.complex([1], [2]), tf.complex([3], [4])])),
    'stock',
  );
  const x = tf.zeros([300, 300]);
  const shares = y => assert.equal(y.dataSync().buffer, x.dataSync().buffer);
  assert.equal(
    routeOf('Slice', () => shares(tf.slice(x, 100, 100))),
    'stock',
  );
  assert.equal(
    routeOf('SplitV', () => tf.split(x, 3).forEach(shares)),
    'stock',
  );
  x.dispose();
});

test('tidy and the count of bytes see the results', () => {
  const before = tf.memory();
  const kept = tf.tidy(() => tf.split(tf.transpose(tf.ones([200, 300])), 2, 1)[0]);
  const { numTensors, numBytes } = tf.memory();
  assert.deepEqual([numTensors, numBytes], [before.numTensors + 1, before.numBytes + 120_000]);
  kept.dispose();
  assert.deepEqual(tf.memory(), before);
});
