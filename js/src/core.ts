// Loads the C library. core/ has the other side of what is not in its public headers.
import { Memory, type Address } from './memory.js';
import { environment, readBytes } from './platform.js';
import { webglImports } from './webgl.js';

/** A struct that C passes or returns by value goes by its address; a result's comes first. */
interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  aligned_alloc(alignment: number, size: number): Address;
  free(memory: Address): void;
  allocated(): number;
  run_kernel(registry: Address, name: Address, call: Address, error: Address): number;
  rst_dtype_from_name(name: Address): bigint;
  rst_gles_close(gles: Address): void;
  rst_gles_get(gles: Address, property: number): bigint;
  rst_gles_open(options: Address, error: Address): Address;
  rst_graph_free(graph: Address): void;
  rst_graph_new(allocator: Address): Address;
  rst_input(graph: Address, name: Address, dtype: bigint, shape: Address): Address;
  rst_parse(results: Address, graph: Address, expression: Address): void;
  rst_plan_explain(plan: Address, text: Address, capacity: number): number;
  rst_plan_free(plan: Address): void;
  rst_plan_new(outputs: Address, count: bigint, options: Address, error: Address): Address;
  rst_plan_output(tensor: Address, plan: Address, index: bigint): void;
  rst_plan_run(plan: Address, inputs: Address, outputs: Address, error: Address): number;
  rst_registry_new(allocator: Address): Address;
  rst_version(): Address;
}

/** Set while a kernel runs: finds room for the output that an `rst_tensor` describes. */
export const hooks: { output?: (tensor: Address) => Address } = {};

const variables = ['RESTRIDE_ISA', 'RESTRIDE_GL_LIMITS'].map(name =>
  new TextEncoder().encode(`${name}=${environment[name] ?? ''}\0`),
);

// No import may throw: that would unwind the C code without letting it clean up.
const imports = {
  host: {
    number: (text: Address) => Number(memory.text(text)),
    output: (_context: Address, _index: bigint, tensor: Address) => hooks.output?.(tensor) ?? 0,
  },
  webgl: webglImports(() => memory),
  env: { emscripten_notify_memory_growth: () => undefined },
  wasi_snapshot_preview1: {
    environ_sizes_get(count: Address, size: Address) {
      memory.setWord(count, variables.length);
      memory.setWord(
        size,
        variables.reduce((sum, bytes) => sum + bytes.length, 0),
      );
      return 0;
    },
    environ_get(list: Address, text: Address) {
      variables.forEach((bytes, i) => {
        memory.setWord(list + 4 * i, text);
        memory.array(Uint8Array, text, bytes.length).set(bytes);
        text += bytes.length;
      });
      return 0;
    },
  },
};

const bytes = await readBytes(new URL('./restride.wasm', import.meta.url));
const { instance } = await WebAssembly.instantiate(bytes, imports);

export const core = instance.exports as unknown as Exports;
export const memory: Memory = new Memory(core.memory);
core._initialize();
