// The OpenGL ES functions that src/gles/driver/web/webgl.c imports, on WebGL 2. GL names its objects by
// numbers and passes pointers, where WebGL has objects and arrays.
import type { Address, Memory } from './memory.js';

type Gl = WebGL2RenderingContext;
type Name = number;

const GL_CONTEXT_LOST = 0x0507;

/** Functions that take only numbers, and so need no translation. */
// prettier-ignore
const PLAIN = [
  'activeTexture', 'colorMask', 'disable', 'drawArrays', 'flush', 'pixelStorei', 'texParameteri',
  'texStorage2D', 'texStorage3D', 'viewport',
] as const;

/** Every object of every context by its name, which is never 0 and is not reused. */
const objects = new Map<Name, { object: object; context: Gl; owner?: Name }>();
let lastName = 0;

let gl: Gl; // the core binds a context before any other call
let newest: Gl | undefined;

export function newestContext(): Gl | undefined {
  return newest;
}

function createContext(): Gl | null {
  const attributes: WebGLContextAttributes = { alpha: false, antialias: false, depth: false };
  if (typeof document !== 'undefined') {
    const canvas = document.createElement('canvas');
    canvas.width = canvas.height = 1;
    return canvas.getContext('webgl2', attributes);
  }
  return typeof OffscreenCanvas === 'undefined'
    ? null
    : new OffscreenCanvas(1, 1).getContext('webgl2', attributes);
}

function add(object: object | null, owner?: Name): Name {
  if (!object) return 0;
  objects.set(++lastName, { object, context: gl, owner });
  return lastName;
}

function find(name: Name): object | null {
  return objects.get(name)?.object ?? null;
}

function remove(name: Name): object | null {
  const object = find(name);
  objects.delete(name);
  return object;
}

/** WebGL throws if these are given null, which a lost context may make. */
function using<T>(name: Name, use: (object: object) => T): T | undefined {
  const object = find(name);
  return object ? use(object) : undefined;
}

function contextImports() {
  return {
    ContextNew(): Name {
      newest = createContext() ?? undefined;
      return newest ? add((gl = newest)) : 0;
    },
    ContextBind(name: Name) {
      gl = (find(name) as Gl | null) ?? gl;
    },
    ContextFree(name: Name) {
      const context = find(name) as Gl;
      for (const [other, entry] of objects) if (entry.context === context) objects.delete(other);
      context.getExtension('WEBGL_lose_context')?.loseContext();
    },
  };
}

function objectImports(memory: () => Memory) {
  const generate = (create: () => object | null) => (count: number, names: Address) => {
    for (let i = 0; i < count; i++) memory().setWord(names + 4 * i, add(create()));
  };
  return {
    GenFramebuffers: generate(() => gl.createFramebuffer()),
    GenSamplers: generate(() => gl.createSampler()),
    GenTextures: generate(() => gl.createTexture()),
    GenVertexArrays: generate(() => gl.createVertexArray()),
    DeleteTextures(count: number, names: Address) {
      for (let i = 0; i < count; i++) gl.deleteTexture(remove(memory().word(names + 4 * i)));
    },
    BindBuffer(target: GLenum, name: Name) {
      gl.bindBuffer(target, find(name));
    },
    BindFramebuffer(target: GLenum, name: Name) {
      gl.bindFramebuffer(target, find(name));
    },
    BindSampler(unit: number, name: Name) {
      gl.bindSampler(unit, find(name));
    },
    BindTexture(target: GLenum, name: Name) {
      gl.bindTexture(target, find(name));
    },
    BindVertexArray(name: Name) {
      gl.bindVertexArray(find(name));
    },
    SamplerParameteri(name: Name, what: GLenum, value: number) {
      using(name, sampler => {
        gl.samplerParameteri(sampler, what, value);
      });
    },
    FramebufferTexture2D(target: GLenum, point: GLenum, kind: GLenum, name: Name, level: number) {
      gl.framebufferTexture2D(target, point, kind, find(name), level);
    },
    FramebufferTextureLayer(
      target: GLenum,
      point: GLenum,
      name: Name,
      level: number,
      layer: number,
    ) {
      gl.framebufferTextureLayer(target, point, find(name), level, layer);
    },
  };
}

function programImports(memory: () => Memory) {
  const status =
    (get: (object: object, what: GLenum) => unknown) =>
    (name: Name, what: GLenum, result: Address) => {
      memory().setWord(result, Number(using(name, object => get(object, what)) ?? 0));
    };
  const log =
    (get: (object: object) => string | null) =>
    (name: Name, capacity: number, _length: Address, text: Address) => {
      memory().setText(text, using(name, get) ?? '', capacity);
    };
  return {
    CreateShader: (stage: GLenum) => add(gl.createShader(stage)),
    CreateProgram: () => add(gl.createProgram()),
    DeleteShader(name: Name) {
      gl.deleteShader(remove(name));
    },
    DeleteProgram(name: Name) {
      gl.deleteProgram(remove(name));
      for (const [location, { owner }] of objects) if (owner === name) objects.delete(location);
    },
    ShaderSource(name: Name, _one: number, sources: Address) {
      using(name, shader => {
        gl.shaderSource(shader, memory().text(memory().word(sources)));
      });
    },
    CompileShader(name: Name) {
      using(name, shader => {
        gl.compileShader(shader);
      });
    },
    AttachShader(name: Name, part: Name) {
      using(name, program => {
        using(part, shader => {
          gl.attachShader(program, shader);
        });
      });
    },
    LinkProgram(name: Name) {
      using(name, program => {
        gl.linkProgram(program);
      });
    },
    UseProgram(name: Name) {
      gl.useProgram(find(name));
    },
    GetShaderiv: status((shader, what) => gl.getShaderParameter(shader, what)),
    GetProgramiv: status((program, what) => gl.getProgramParameter(program, what)),
    GetShaderInfoLog: log(shader => gl.getShaderInfoLog(shader)),
    GetProgramInfoLog: log(program => gl.getProgramInfoLog(program)),
    GetUniformLocation(name: Name, uniform: Address) {
      const location = using(name, program =>
        gl.getUniformLocation(program, memory().text(uniform)),
      );
      return add(location ?? null, name) || -1;
    },
    Uniform1i(location: Name, value: number) {
      gl.uniform1i(find(location), value);
    },
    Uniform4uiv(location: Name, count: number, values: Address) {
      gl.uniform4uiv(find(location), memory().array(Uint32Array, values, 4 * count));
    },
  };
}

function pixelImports(memory: () => Memory) {
  /** A view of just these: browsers refuse one of 2 GiB, as the whole memory may be. */
  const texels = (at: Address, count: number, format: GLenum, type: GLenum) => {
    const channels = format === gl.RED_INTEGER ? 1 : format === gl.RG_INTEGER ? 2 : 4;
    return memory().array<ArrayBufferView>(
      type === gl.UNSIGNED_BYTE
        ? Uint8Array
        : type === gl.UNSIGNED_SHORT
          ? Uint16Array
          : Uint32Array,
      at,
      count * channels,
    );
  };
  return {
    TexSubImage2D(
      target: GLenum,
      level: number,
      x: number,
      y: number,
      width: number,
      height: number,
      format: GLenum,
      type: GLenum,
      at: Address,
    ) {
      gl.texSubImage2D(
        target,
        level,
        x,
        y,
        width,
        height,
        format,
        type,
        texels(at, width * height, format, type),
      );
    },
    TexSubImage3D(
      target: GLenum,
      level: number,
      x: number,
      y: number,
      z: number,
      width: number,
      height: number,
      depth: number,
      format: GLenum,
      type: GLenum,
      at: Address,
    ) {
      gl.texSubImage3D(
        target,
        level,
        x,
        y,
        z,
        width,
        height,
        depth,
        format,
        type,
        texels(at, width * height * depth, format, type),
      );
    },
    ClearBufferuiv(buffer: GLenum, index: number, values: Address) {
      gl.clearBufferuiv(buffer, index, memory().array(Uint32Array, values, 4));
    },
    ReadPixels(
      x: number,
      y: number,
      width: number,
      height: number,
      format: GLenum,
      type: GLenum,
      at: Address,
    ) {
      gl.readPixels(x, y, width, height, format, type, texels(at, width * height, format, type));
    },
  };
}

function queryImports(memory: () => Memory) {
  return {
    GetError() {
      const flag = gl.getError(); // which may be how the browser learns of a loss
      return gl.isContextLost() ? GL_CONTEXT_LOST : flag;
    },
    GetIntegerv(what: GLenum, result: Address) {
      const value = gl.getParameter(what) as Int32Array | number | null;
      const values = value instanceof Int32Array ? value : [value ?? 0];
      memory().array(Int32Array, result, values.length).set(values);
    },
    Renderer(text: Address, capacity: number) {
      const what = gl.getExtension('WEBGL_debug_renderer_info')?.UNMASKED_RENDERER_WEBGL;
      memory().setText(text, String(gl.getParameter(what ?? gl.RENDERER)), capacity);
    },
  };
}

/** `memory` is asked for late, since the module that has it needs these first. */
export function webglImports(memory: () => Memory): WebAssembly.ModuleImports {
  const plain = PLAIN.map(
    name =>
      [
        name.charAt(0).toUpperCase() + name.slice(1),
        (...numbers: number[]) => {
          (gl[name] as (...numbers: number[]) => void)(...numbers);
        },
      ] as const,
  );
  return {
    ...Object.fromEntries(plain),
    ...contextImports(),
    ...objectImports(memory),
    ...programImports(memory),
    ...pixelImports(memory),
    ...queryImports(memory),
  };
}
