// Races the plug-in against the stock `cpu` and `wasm` back ends, through TensorFlow.js's functions.
//
//   npm run bench [-- --only PATTERN] [--workloads FILE]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { install, uninstall } from 'restride/tfjs';
import { readWorkloads, valuesFor } from './workloads.js';

const ROUNDS = 5;
/** A sample has several calls, so that it pays for collecting their garbage. */
const SAMPLE = { calls: 3, milliseconds: 40 };
/** A contender with a call this slow, in milliseconds, gets no second. */
const SLOW = 300;

const { values: options } = parseArgs({
  options: { only: { type: 'string', default: '' }, workloads: { type: 'string' } },
});

const BACKENDS = {
  stock: () => (uninstall(), tf.setBackend('cpu')),
  restride: () => (install(), tf.setBackend('cpu')),
  wasm: () => tf.setBackend('wasm'),
};

function sample(call) {
  const start = performance.now();
  let calls = 0;
  for (; calls < SAMPLE.calls || performance.now() - start < SAMPLE.milliseconds; calls++) call();
  return (performance.now() - start) / calls;
}

function isEqual(a, b) {
  const bytes = array => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
  return a.length === b.length && a.every((array, i) => bytes(array).equals(bytes(b[i])));
}

/** Each back end holds the inputs beforehand and keeps its results, so `wasm` copies nothing. */
async function race({ name, shapes, call }) {
  const arrays = shapes.map(valuesFor);
  const contenders = {
    copy: { enter() {}, call: () => arrays.map(array => new Float32Array(array)) },
  };
  const times = { copy: Infinity };
  const held = [];
  let expected;
  for (const [who, enter] of Object.entries(BACKENDS)) {
    await enter();
    const inputs = arrays.map((array, i) => tf.tensor(array, shapes[i]));
    held.push(inputs);
    const start = performance.now();
    const results = call(inputs);
    times[who] = performance.now() - start;
    const got = results.map(result => result.dataSync());
    tf.dispose(results);
    if (!isEqual(got, (expected ??= got))) throw new Error(`${name}: ${who} differs from stock`);
    if (who === 'stock' && times[who] > SLOW) continue;
    contenders[who] = { enter, call: () => tf.dispose(call(inputs)) };
    times[who] = Infinity;
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const [who, contender] of Object.entries(contenders)) {
      if (round > 1 && times[who] > SLOW / SAMPLE.calls) continue;
      await contender.enter();
      times[who] = Math.min(times[who], sample(contender.call));
    }
  }
  tf.dispose(held);
  return times;
}

const mean = ratios => Math.exp(ratios.reduce((sum, x) => sum + Math.log(x), 0) / ratios.length);
const figure = x => (x >= 100 ? x.toFixed(0) : x.toPrecision(3));
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

tf.enableProdMode();
console.log(
  `${cpus()[0]?.model}, Node ${process.versions.node}, TensorFlow.js ${tf.version_core}\n`,
);
row(
  'workload',
  'restride, ms',
  'new copy, ms',
  '`cpu`, ms',
  '`wasm`, ms',
  'times `cpu`',
  'times `wasm`',
);
console.log(`|---|${'--:|'.repeat(6)}`);
const rows = [];
for (const workload of readWorkloads(options.workloads)) {
  if (!new RegExp(options.only).test(workload.name)) continue;
  const { restride, copy, stock, wasm } = await race(workload);
  rows.push([restride, copy, stock, wasm, stock / restride, wasm / restride]);
  row(workload.name, ...rows.at(-1).map(figure));
}
if (!rows.length) throw new Error(`no workload matches '${options.only}'`);
row(
  'geometric mean',
  ...rows[0].map((_, column) => figure(mean(rows.map(cells => cells[column])))),
);
console.log(
  `\nSlower than stock cpu: ${rows.filter(([ours, , stock]) => ours > stock).length} of ${rows.length}`,
);
