// The devices that `gles-fragment` runs on: one for each layout of textures, opened at first use.
import { GL_PACKED, GL_TEXTURE, GLES_IS_LOST, GLES_OPTIONS } from './abi.js';
import { core, memory } from './core.js';
import type { Address } from './memory.js';
import type { Scope } from './scope.js';
import { newestContext } from './webgl.js';

interface Device {
  gles: Address;
  context: WebGL2RenderingContext | undefined;
}

const devices = new Map<number, Device>();

/** Either the browser or a run may be the first to find that out. */
function isLost({ gles, context }: Device): boolean {
  return !!context?.isContextLost() || core.rst_gles_get(gles, GLES_IS_LOST) === 1n;
}

/** An `rst_gles`. One whose context was lost is replaced; its plans keep failing. */
export function deviceFor(packed: boolean, scope: Scope): Address {
  const kind = packed ? GL_PACKED : GL_TEXTURE;
  const known = devices.get(kind);
  if (known && !isLost(known)) return known.gles;
  core.rst_gles_close(known?.gles ?? 0);
  devices.delete(kind);

  // The other options are 0: the only device, and no job so small that it stays on the CPU.
  const options = scope.sized(GLES_OPTIONS);
  memory.setLong(options + GLES_OPTIONS.textureMemory, kind);
  const gles = scope.check(error => core.rst_gles_open(options, error));
  devices.set(kind, { gles, context: newestContext() });
  return gles;
}
