/**
 * Importing this replaces the rearranging kernels of TensorFlow.js's `cpu` back end.
 * @module restride/tfjs
 */

// The stock kernels register themselves on import, which must not come after ours.
import '@tensorflow/tfjs-backend-cpu';
import {
  getKernel,
  registerKernel,
  unregisterKernel,
  type KernelConfig,
} from '@tensorflow/tfjs-core';
import { environment } from '../platform.js';
import { KERNELS } from './jobs.js';
import { attempt } from './kernel.js';

export interface Calls {
  /** That restride ran. */
  restride: number;
  /** That went to the kernel which it replaced. */
  stock: number;
}

const replaced = new Map<string, { stock: KernelConfig; ours: KernelConfig }>();
const counts = new Map(Object.keys(KERNELS).map(name => [name, { restride: 0, stock: 0 }]));

function replace(config: KernelConfig): void {
  unregisterKernel(config.kernelName, 'cpu'); // or registering would warn
  registerKernel(config);
}

/** Replaces the kernels again after `uninstall`. Otherwise it does nothing. */
export function install(): void {
  const always = environment.RESTRIDE_TFJS_ALWAYS === '1';
  for (const [name, kernel] of Object.entries(KERNELS)) {
    const stock = getKernel(name, 'cpu') as KernelConfig | undefined;
    const calls = counts.get(name);
    if (!stock || !calls || stock === replaced.get(name)?.ours) continue;
    const ours: KernelConfig = {
      ...stock,
      kernelFunc(args) {
        const results = attempt(name, kernel, args, always);
        calls[results ? 'restride' : 'stock']++;
        return results ?? stock.kernelFunc(args);
      },
    };
    replace(ours);
    replaced.set(name, { stock, ours });
  }
}

/** Puts back each kernel that was replaced, unless another has been registered since. */
export function uninstall(): void {
  for (const [name, { stock, ours }] of replaced) {
    if (getKernel(name, 'cpu') === ours) replace(stock);
  }
  replaced.clear();
}

/** For each kernel by name, where its calls have gone since the import. */
export function calls(): Record<string, Calls> {
  return Object.fromEntries(Array.from(counts, ([name, count]) => [name, { ...count }]));
}

install();
