// The module's memory. Growing it empties every view, so views are asked for anew at each use.

export type Address = number;

const decoder = new TextDecoder();
const encoder = new TextEncoder();

/** Addresses above 2 GiB come out of the module as negative numbers; these take either form. */
export class Memory {
  #view: DataView<ArrayBuffer>;
  #bytes: Uint8Array<ArrayBuffer>;

  constructor(private readonly memory: WebAssembly.Memory) {
    this.#view = new DataView(memory.buffer);
    this.#bytes = new Uint8Array(memory.buffer);
  }

  get view(): DataView<ArrayBuffer> {
    if (this.#bytes.length === 0) {
      this.#view = new DataView(this.memory.buffer);
      this.#bytes = new Uint8Array(this.memory.buffer);
    }
    return this.#view;
  }

  /** Valid until the next call into the module. */
  array<T>(
    Kind: new (buffer: ArrayBuffer, offset: number, length: number) => T,
    at: Address,
    length: number,
  ): T {
    return new Kind(this.view.buffer, at >>> 0, length);
  }

  word(at: Address): number {
    return this.view.getUint32(at >>> 0, true);
  }

  setWord(at: Address, value: number): void {
    this.view.setUint32(at >>> 0, value, true);
  }

  long(at: Address): bigint {
    return this.view.getBigInt64(at >>> 0, true);
  }

  /** Of a safe integer. */
  setLong(at: Address, value: number): void {
    this.setWord(at, value);
    this.setWord(at + 4, Math.floor(value / 2 ** 32));
  }

  /** Up to its NUL. */
  text(at: Address): string {
    const rest = new Uint8Array(this.view.buffer, at >>> 0);
    return decoder.decode(rest.subarray(0, rest.indexOf(0)));
  }

  /** Keeps what fits in `capacity` bytes, with a NUL. */
  setText(at: Address, text: string, capacity: number): void {
    const room = this.array(Uint8Array, at, capacity);
    room[encoder.encodeInto(text, room.subarray(0, -1)).written] = 0;
  }
}
