// The groups `core` and `layout` of the project's workloads, in float32, as calls to TensorFlow.js.
import { readFileSync } from 'node:fs';
import tf from '@tensorflow/tfjs-core';

const FUNCTIONS = {
  transpose: tf.transpose,
  flip: (x, axis) => (x.rank === 4 && axis === 2 ? tf.image.flipLeftRight(x) : tf.reverse(x, axis)),
  concatenate: tf.concat,
  split: tf.split,
  split_sizes: tf.split,
};

/** These expressions are JavaScript too, once their tuples are arrays. */
function compile(expression, names) {
  const body = `return ${expression.replace(/\((\d[\d, ]*)\)/g, '[$1]')}`;
  const call = new Function(...Object.keys(FUNCTIONS), ...names, body);
  return inputs => tf.tidy(() => [call(...Object.values(FUNCTIONS), ...inputs)].flat());
}

/** Numbers that repeat after a prime count, so that no misplaced element goes unseen. */
export function valuesFor(shape, seed) {
  const values = new Float32Array(tf.util.sizeFromShape(shape));
  for (let i = 0; i < values.length; i++) values[i] = (i + 7919 * seed) % 16777213;
  return values;
}

export function readWorkloads(file = new URL('../../bench/workloads.json', import.meta.url)) {
  return JSON.parse(readFileSync(file, 'utf8'))
    .filter(({ group }) => group === 'core' || group === 'layout')
    .map(({ name, expr, inputs }) => ({
      name,
      shapes: Object.values(inputs).map(({ shape }) => shape),
      call: compile(expr, Object.keys(inputs)),
    }));
}
