// What differs between Node and a browser. Nothing is imported, so a bundler has nothing to resolve.

interface Modules {
  fs: { readFileSync(file: URL): Uint8Array<ArrayBuffer> };
  buffer: { Buffer: { allocUnsafeSlow(bytes: number): Uint8Array<ArrayBuffer> } };
}

interface Process {
  env?: Record<string, string | undefined>;
  getBuiltinModule?: <Name extends keyof Modules>(name: Name) => Modules[Name];
}

const { process } = globalThis as { process?: Process };
const node = process?.getBuiltinModule && {
  fs: process.getBuiltinModule('fs'),
  buffer: process.getBuiltinModule('buffer'),
};

/** The environment's variables. A browser has none. */
export const environment = process?.env ?? {};

export async function readBytes(url: URL): Promise<BufferSource> {
  if (url.protocol === 'file:' && node) return node.fs.readFileSync(url);
  const response = await fetch(url);
  if (!response.ok) {
    throw new Error(`restride: could not load ${url.href}: status ${response.status}`);
  }
  return response.arrayBuffer();
}

/** For a caller that writes every byte. Node can skip zeroing them. */
export function undefinedBytes(count: number): ArrayBuffer {
  return node ? node.buffer.Buffer.allocUnsafeSlow(count).buffer : new ArrayBuffer(count);
}
